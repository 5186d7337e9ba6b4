"""Loopback addresses for pods, in place of a pod network and its DNS."""

import ipaddress
import random
import re
import threading

from ..objects import Object


class Network:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._addresses: dict[str, str] = {}
        # A range of its own, so that workers of two sandboxes can listen on the same port.
        self._base = ipaddress.IPv4Address(f"127.{random.SystemRandom().randrange(1, 240)}.0.1")

    def address_of(self, pod: Object) -> str:
        spec, metadata = pod["spec"], pod["metadata"]
        hostname = spec.get("hostname", metadata["name"])
        return self.resolve(hostname, spec.get("subdomain", ""), metadata["namespace"])

    def resolve(self, hostname: str, subdomain: str, namespace: str) -> str:
        """A name has its address from its first mention, even before its pod exists."""
        with self._lock:
            fresh = str(self._base + len(self._addresses))
            return self._addresses.setdefault(f"{hostname}.{subdomain}.{namespace}", fresh)

    def translate(self, text: str, pod: Object) -> str:
        """Replaces the DNS names of the pod and of its indexed peers with their addresses."""
        spec, namespace = pod["spec"], pod["metadata"]["namespace"]
        if "subdomain" not in spec:
            return text
        own = re.escape(spec.get("hostname", pod["metadata"]["name"]))
        name = (
            rf"(?<![\w.-])({own}|[a-z0-9-]+-\d+)\.{re.escape(spec['subdomain'])}"
            rf"(?:\.{namespace}(?:\.svc(?:\.cluster\.local)?)?)?(?![\w-]|\.\w)"
        )
        return re.sub(name, lambda m: self.resolve(m[1], spec["subdomain"], namespace), text)
