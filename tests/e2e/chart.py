"""Helm and the chart."""

import os
import subprocess

from sandbox import REPOSITORY, load, wait_until
from sandbox.workspace import program

CHART = REPOSITORY / "deploy" / "chart"
HOME = "slicegate-system"
ACCOUNT = f"system:serviceaccount:{HOME}:slicegate"
TOKEN_SECONDS = 24 * 3600


def helm(sandbox, *arguments, check=True):
    """Works on the sandbox, and leaves the user's own settings and clusters alone."""
    folder = sandbox.workspace.folder
    env = {"HOME": folder, "KUBECONFIG": sandbox.kubeconfig, "PATH": os.environ["PATH"]}
    command = [program("helm"), f"--namespace={HOME}", *arguments]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0 or not check, result.stderr
    return result


def render(sandbox, *arguments):
    """The chart's objects, by kind and name."""
    text = helm(sandbox, "template", "slicegate", CHART, *arguments).stdout
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in load(text)}


def may(api, user, verb, resource, namespace=None):
    """`resource` reads as for kubectl: tpuslicejobs.slicegate.dev/status."""
    kind, _, subresource = resource.partition("/")
    plural, _, group = kind.partition(".")
    asked = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "spec": {"user": user, "resourceAttributes": asked | {"namespace": namespace}},
    }
    return api.create(review)["status"]["allowed"]


def bind(api, role, subject, kind="ClusterRoleBinding"):
    name = f"{role}-{subject['name']}"
    return api.create(
        {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": kind,
            "metadata": {"name": name},
            "roleRef": {"kind": "ClusterRole", "name": role},
            "subjects": [subject],
        }
    )


def install_for_good(sandbox):
    """Installs the chart so that it outlasts every reset. Returns its ServiceAccount's access."""
    api = sandbox.api.within(HOME)
    options = ["--create-namespace", "--skip-crds", "--set=checkCRDs=false"]
    options.append("--set=controller.readLogs=true")
    helm(sandbox, "install", "slicegate", CHART, *options)

    # Each test keeps its Lease in a namespace of its own, so the chart's Role must hold in all.
    role = api.get("roles", "slicegate")
    metadata = {"name": "slicegate-anywhere", "labels": role["metadata"]["labels"]}
    api.create(role | {"kind": "ClusterRole", "metadata": metadata})
    subject = api.get("rolebindings", "slicegate")["subjects"][0]
    bind(api, metadata["name"], subject)
    wait_until(lambda: may(api, ACCOUNT, "create", "leases.coordination.k8s.io"), "the binding")

    sandbox.keep("namespaces", HOME)
    for kind in ("clusterroles", "clusterrolebindings"):
        for obj in api.list(kind):
            if obj["metadata"]["name"].startswith("slicegate-"):
                sandbox.keep(kind, obj["metadata"]["name"])
    return sandbox.service_account(HOME, "slicegate", TOKEN_SECONDS)
