"""The requests that the API server has answered, from its own metrics."""

import re
from collections import Counter

from sandbox import Client

_SAMPLE = re.compile(r"^apiserver_request_total\{(.*)\} (\S+)$", re.MULTILINE)
_LABEL = re.compile(r'(\w+)="([^"]*)"')


def count_requests(api: Client) -> Counter[str]:
    """From all clients, under names such as `PATCH pods/status 200`."""
    page = api.transport.send("GET", "/metrics", accept="text/plain").data.decode()
    counts: Counter[str] = Counter()
    for label_text, value in _SAMPLE.findall(page):
        labels = dict(_LABEL.findall(label_text))
        if labels["resource"]:
            resource = "/".join(filter(None, [labels["resource"], labels["subresource"]]))
            dry_run = " (dry run)" if labels["dry_run"] else ""
            counts[f"{labels['verb']} {resource}{dry_run} {labels['code']}"] += int(float(value))
    return counts
