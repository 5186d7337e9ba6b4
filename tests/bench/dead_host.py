"""Times the recovery from a host that dies unannounced, with and without its Lease."""

import time

from sandbox import Access, Object, Sandbox, dig, phase
from sandbox.heartbeats import heartbeats

_API = "slicegate.dev/v1alpha1"
_TIMEOUT = 180.0
_PEER_NOTICES_SECONDS = 2


def _object(api_version: str, kind: str, name: str, **fields: object) -> Object:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def _access(sandbox: Sandbox, reads_leases: bool) -> Access:
    """To everything, or to everything but Leases."""
    groups = [
        "",
        "apps",
        "batch",
        "policy",
        "scheduling.k8s.io",
        "jobset.x-k8s.io",
        "slicegate.dev",
    ]
    rule = {"apiGroups": ["*"] if reads_leases else groups, "resources": ["*"], "verbs": ["*"]}
    rbac = "rbac.authorization.k8s.io/v1"
    subject = {"kind": "ServiceAccount", "name": "default", "namespace": "default"}
    sandbox.api.create(_object(rbac, "ClusterRole", "bench", rules=[rule]))
    role = {"kind": "ClusterRole", "name": "bench"}
    sandbox.api.create(
        _object(rbac, "ClusterRoleBinding", "bench", roleRef=role, subjects=[subject])
    )
    return sandbox.service_account("default", "default")


def measure(sandbox: Sandbox, reads_leases: bool) -> tuple[float, Object]:
    api = sandbox.api
    for name in "ab":
        sandbox.fleet.add_pool(name, "v5e", "2x4")
    kubeconfig = sandbox.write_kubeconfig(_access(sandbox, reads_leases))
    controller = sandbox.controller("--leader-elect=false", kubeconfig=kubeconfig)
    controller.start()
    queue = {"unlimited": True, "namespaceSelector": {}}
    api.create(_object(_API, "TpuQueue", "default", spec=queue))
    template = {"spec": {"containers": [{"name": "train", "image": "example.com/train:1"}]}}
    spec = {"accelerator": "v5e", "topology": "2x4", "template": template}
    api.create(_object(_API, "TpuSliceJob", "job", spec=spec))
    api.wait("tsj", "job", lambda job: phase(job) == "Running")
    victim, peer = api.list("pods")
    with heartbeats(sandbox.control_plane, sandbox.fleet) as beats:
        (host,) = sandbox.fleet.hosts(victim["spec"]["nodeName"])
        time.sleep(10)  # for the node lifecycle controller to have seen every host
        beats.renew(host)
        start = time.monotonic()
        sandbox.faults.silence(host, noticed=False)
        time.sleep(_PEER_NOTICES_SECONDS)
        sandbox.fleet.exit_pod(peer, 1)
        job = api.wait(
            "tsj",
            "job",
            lambda j: phase(j) == "Running" and j["status"]["attempt"] > 1,
            timeout=_TIMEOUT,
        )
        seconds = time.monotonic() - start
    sandbox.reset()
    return seconds, job


def main() -> None:
    with Sandbox() as sandbox:
        for reads_leases in (False, True):
            seconds, job = measure(sandbox, reads_leases)
            first = dig(job, "status", "history")[0]
            title, attempt = "With" if reads_leases else "Without", job["status"]["attempt"]
            print(f"{title} Leases: attempt {attempt} runs after {seconds:.1f} s")
            print(f"  {first['cause']}: {first['message']}")


if __name__ == "__main__":
    main()
