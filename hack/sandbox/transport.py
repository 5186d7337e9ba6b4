"""HTTP to the API server, and discovery of what it serves."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlencode

import urllib3

from .credentials import Access
from .errors import ApiError
from .objects import Object
from .workspace import LOOPBACK

JSON = "application/json"
Query = Mapping[str, object]

_DISCOVERY = f"{JSON};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"
_TIMEOUT = urllib3.Timeout(connect=5, read=70)
_ENDLESS = urllib3.Timeout(connect=5, read=None)
# A throttled request was not carried out, so any verb may be repeated.
_RETRY_THROTTLED = urllib3.Retry(
    connect=0, read=0, other=0, status_forcelist=[429], allowed_methods=None, raise_on_status=False
)


@dataclass(frozen=True)
class Resource:
    group: str
    version: str
    plural: str
    kind: str
    namespaced: bool

    def path(self, namespace: str | None, name: str = "", subresource: str = "") -> str:
        root = f"/apis/{self.group}/{self.version}" if self.group else f"/api/{self.version}"
        scope = f"namespaces/{namespace}" if self.namespaced and namespace else ""
        return "/".join(filter(None, [root, scope, self.plural, name, subresource]))


class Transport:
    def __init__(self, access: Access) -> None:
        self._pool = urllib3.HTTPSConnectionPool(
            LOOPBACK, access.port, maxsize=32, ssl_context=access.tls_context()
        )
        self._headers = {"User-Agent": "slicegate-sandbox"}
        if isinstance(access.identity, str):
            self._headers["Authorization"] = f"Bearer {access.identity}"
        self._resources: dict[str, Resource] = {}

    def send(
        self,
        method: str,
        path: str,
        body: Object | list[Object] | None = None,
        *,
        query: Query | None = None,
        content_type: str = JSON,
        accept: str = "*/*",
        stream: bool = False,
    ) -> urllib3.BaseHTTPResponse:
        if given := {key: value for key, value in (query or {}).items() if value is not None}:
            path += "?" + urlencode(given)
        try:
            response = self._pool.urlopen(
                method,
                path,
                body=None if body is None else json.dumps(body).encode(),
                headers=self._headers | {"Content-Type": content_type, "Accept": accept},
                retries=_RETRY_THROTTLED,
                timeout=_ENDLESS if stream else _TIMEOUT,
                preload_content=not stream,
            )
        except urllib3.exceptions.HTTPError as error:
            raise ApiError(0, "Unreachable", f"{method} {path}: {error}") from None
        if response.status >= 400:
            raise _refusal(response)
        return response

    def resource(self, kind: str) -> Resource:
        """Takes what kubectl takes: `pods`, `Pod`, `po`, `jobs.batch`."""
        key = kind.lower()
        if key not in self._resources:
            self.discover()
        if key not in self._resources:
            raise ApiError(404, "UnknownKind", f"the server has no resource called {kind!r}")
        return self._resources[key]

    def discover(self) -> set[Resource]:
        found: dict[str, Resource] = {}
        for root in ("/api", "/apis"):
            for group in self.send("GET", root, accept=_DISCOVERY).json()["items"]:
                for version in group["versions"]:
                    for entry in version.get("resources", []):
                        _index(found, group["metadata"].get("name", ""), version["version"], entry)
        self._resources = found
        return set(found.values())

    def close(self) -> None:
        self._pool.close()


def _index(found: dict[str, Resource], group: str, version: str, entry: Object) -> None:
    kind = (entry.get("responseKind") or {}).get("kind", "")
    resource = Resource(group, version, entry["resource"], kind, entry["scope"] == "Namespaced")
    for alias in (resource.plural, kind.lower(), *entry.get("shortNames", [])):
        for key in (alias, f"{alias}.{group}", f"{alias}.{version}.{group}"):
            found.setdefault(key, resource)


def _refusal(response: urllib3.BaseHTTPResponse) -> ApiError:
    try:
        status = response.json()
        return ApiError(response.status, status.get("reason", "Refused"), status["message"])
    except (ValueError, KeyError):
        return ApiError(response.status, "Refused", response.data.decode(errors="replace"))
