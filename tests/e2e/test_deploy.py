"""The chart, the plain manifest, the image's files and `make install`."""

import hashlib
import json
import re
import subprocess
import tarfile

import pytest
from chart import ACCOUNT, CHART, HOME, bind, helm, may, render
from kit import add_slices, job, start, status, wait_running
from test_controller import documented_rules

from sandbox import REPOSITORY, Sandbox, load, wait_until
from sandbox.controller import controller_binary
from sandbox.workspace import program

MANIFEST = REPOSITORY / "deploy" / "slicegate.yaml"
JOBS = "tpuslicejobs.slicegate.dev"
QUEUES = "tpuqueues.slicegate.dev"


def run(*command, **options):
    result = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def version():
    return run(controller_binary(), "--version").split()[1]


def pod_spec(deployment):
    return deployment["spec"]["template"]["spec"]


def flags(deployment):
    return dict(flag.split("=", 1) for flag in pod_spec(deployment)["containers"][0]["args"])


def test_the_plain_manifest_is_rendered_from_this_chart(shared_sandbox):
    helm(shared_sandbox, "lint", "--strict", CHART)
    path = f"{program('helm').parent}:/usr/bin:/bin"
    assert MANIFEST.read_text() == run("deploy/render", env={"PATH": path}), "run `make manifest`"
    (about,) = load(CHART / "Chart.yaml")
    assert about["version"] == about["appVersion"] == version()


def test_every_flag_has_a_value_with_the_same_default(shared_sandbox):
    helps = dict(re.findall(r"^  (--[a-z-]+)=\S+ +(.*)", run(controller_binary(), "--help"), re.M))
    for flag, value in flags(render(shared_sandbox)["Deployment", "slicegate"]).items():
        assert f"(default: {value})" in helps[flag]

    texts = {
        "nodeSelector": 'a in (b, c),d="e"',
        "progressUrl": "http://a",
        "placeholderImage": "a",
    }
    rendered = render(shared_sandbox, f"--set-json=controller={json.dumps(texts)}")
    given = flags(rendered["Deployment", "slicegate"])
    assert given["--node-selector"] == texts["nodeSelector"]
    assert helps.keys() - given.keys() == {"--kubeconfig", "--context", "--namespace"}
    assert given.keys() <= helps.keys()


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("controller.hostGrase=1s", "hostGrase"),
        ("controller.hostGrace=soon", "hostGrace"),
        ("controller.leaderElect=false", "set replicas=1"),
    ],
)
def test_a_bad_value_is_named(shared_sandbox, value, message):
    result = helm(shared_sandbox, "template", CHART, f"--set={value}", check=False)
    assert result.returncode != 0
    assert message in result.stderr


def test_the_controller_has_the_documented_rights_and_no_more(sandbox, service_account):
    def rights(rules):
        return {
            (group, resource, verb)
            for rule in rules
            for group in rule["apiGroups"]
            for resource in rule["resources"]
            for verb in rule["verbs"]
        }

    everywhere = rights(sandbox.api.get("clusterroles", "slicegate-controller")["rules"])
    at_home = rights(sandbox.api.within(HOME).get("roles", "slicegate")["rules"])
    assert everywhere | at_home == rights(documented_rules())
    assert not {resource for _, resource, _ in everywhere} & {"secrets", "leases"}
    assert not may(sandbox.api, ACCOUNT, "get", "secrets", HOME)


def test_what_each_role_may_do(api, namespace, service_account):
    for role in ("view", "edit", "admin"):
        bind(api, role, {"kind": "User", "name": role}, "RoleBinding")
    for role in ("slicegate-fleet-viewer", "slicegate-admin"):
        bind(api, role, {"kind": "User", "name": role})
    users = ["view", "edit", "admin", "slicegate-fleet-viewer", "slicegate-admin"]
    allowed = {
        ("watch", JOBS, namespace): {"view", "edit", "admin", "slicegate-admin"},
        ("create", JOBS, namespace): {"edit", "admin"},
        ("patch", JOBS, namespace): {"edit", "admin"},
        ("patch", f"{JOBS}/status", namespace): set(),
        ("list", JOBS, "default"): {"slicegate-admin"},
        ("list", QUEUES, None): {"slicegate-fleet-viewer", "slicegate-admin"},
        ("update", QUEUES, None): {"slicegate-admin"},
        ("patch", "tpuslices.slicegate.dev", None): {"slicegate-admin"},
        ("patch", "nodes", None): set(),
    }

    def actual():
        return {deed: {user for user in users if may(api, user, *deed)} for deed in allowed}

    wait_until(lambda: actual() == allowed, "the roles to apply", explain=lambda: str(actual()))


def test_the_options_render_objects_that_the_server_takes(sandbox, api):
    values = {
        "image": {
            "repository": "a.example/b",
            "digest": "sha256:" + "0" * 64,
            "pullSecrets": ["c"],
        },
        "priorityClassName": "system-cluster-critical",
        "tolerations": [{"operator": "Exists"}],
        "podLabels": {"team": "ml"},
        "runAsUser": None,
        "defaultQueue": {
            "enabled": True,
            "spec": {"quotas": [{"flavor": "v5e", "nominalQuota": 8}]},
        },
        "rbac": {"admins": [{"kind": "Group", "name": "platform"}]},
        "monitoring": {"dashboard": True},
    }
    options = [f"--set-json={key}={json.dumps(value)}" for key, value in values.items()]
    objects = render(sandbox, *options, f"--namespace={api.namespace}")
    assert ("ResourceQuota", "slicegate") in objects
    assert ("ClusterRoleBinding", "slicegate-admin") in objects
    pod = pod_spec(objects["Deployment", "slicegate"])
    assert pod["containers"][0]["image"] == "a.example/b@sha256:" + "0" * 64
    assert (pod["tolerations"], pod["imagePullSecrets"]) == (values["tolerations"], [{"name": "c"}])
    assert "runAsUser" not in pod["securityContext"]
    assert json.loads(objects["ConfigMap", "slicegate"]["data"]["slicegate.json"])["panels"]
    listed = "\n---\n".join(map(json.dumps, objects.values()))
    sandbox.kubectl("apply", "--dry-run=server", "--validate=strict", "-f-", stdin=listed)


@pytest.mark.parametrize(
    ("collector", "scraper", "rules"),
    [("google", "PodMonitoring", "Rules"), ("operator", "ServiceMonitor", "PrometheusRule")],
)
def test_a_collector_gets_the_port_and_the_alerts(shared_sandbox, collector, scraper, rules):
    objects = render(shared_sandbox, f"--set=monitoring.collector={collector}")
    service = objects["Service", "slicegate"]["spec"]
    scrape = objects[scraper, "slicegate"]["spec"]
    assert scrape["selector"]["matchLabels"] == service["selector"]
    assert scrape["endpoints"][0]["port"] == service["ports"][0]["name"]
    assert [objects[rules, "slicegate"]["spec"]] == load(CHART / "monitoring" / "alerts.yaml")


def run_deployment(cluster):
    """No Deployment runs here, so this starts its container's process, as its ServiceAccount."""
    api = cluster.api.within(HOME)
    deployment = api.get("deployments", "slicegate")
    account = cluster.service_account(HOME, pod_spec(deployment)["serviceAccountName"])
    given = [f"{flag}={value}" for flag, value in flags(deployment).items() if flag != "--listen"]
    kubeconfig = cluster.write_kubeconfig(account, namespace=HOME)
    replica = cluster.controller(*given, kubeconfig=kubeconfig)
    replica.start()
    replica.wait_record(lambda record: record.get("leading"), "it to lead")
    container = pod_spec(deployment)["containers"][0]
    for probe in ("readinessProbe", "livenessProbe"):
        assert replica.get(container[probe]["httpGet"]["path"]).status == 200
    return replica


def test_a_job_outlives_an_upgrade_and_both_ways_of_uninstalling():
    with Sandbox(crds=False) as cluster:
        api, release = cluster.create_namespace(), ["slicegate", CHART]
        helm(cluster, "install", *release, "--create-namespace", "--set=defaultQueue.enabled=true")
        replica = run_deployment(cluster)
        add_slices(api, cluster.fleet, "a")
        start(api, job("train"))
        jobset = api.get("jobsets", "train")["metadata"]["uid"]

        schema = "/spec/versions/0/schema/openAPIV3Schema"
        older = [{"op": "remove", "path": f"{schema}/properties/spec/properties/holdSeconds"}]
        api.patch("crds", QUEUES, older, how="json")
        refusal = helm(cluster, "upgrade", *release, check=False).stderr
        assert f"CRD {QUEUES} is not this version's" in refusal
        advice = re.search(r"first run: kubectl (.*) crds/", refusal)[1].split()
        cluster.kubectl(*advice, str(REPOSITORY / "crds"))
        helm(cluster, "upgrade", *release)

        replica.stop()
        helm(cluster, "uninstall", "slicegate")
        assert not api.find("clusterroles", "slicegate-controller")
        cluster.kubectl("apply", f"-f={REPOSITORY / 'crds'}", f"-f={MANIFEST}")
        successor = run_deployment(cluster)
        assert status(api, "train")["phase"] == "Running"

        # The manifest's namespace enforces the restricted Pod Security Standard.
        home = api.within(HOME)
        template = home.get("deployments", "slicegate")["spec"]["template"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "replica"}}
        home.create(pod | {"spec": template["spec"]}, dry_run=True)

        successor.stop()
        cluster.kubectl("delete", "--wait=false", f"-f={MANIFEST}")
        assert "deletionTimestamp" not in api.get("crds", JOBS)["metadata"]
        assert "deletionTimestamp" not in wait_running(api, "train", attempt=1)["metadata"]
        assert api.get("jobsets", "train")["metadata"]["uid"] == jobset
        assert replica.problems() + successor.problems() == []


def test_the_image_has_every_library_that_the_controller_loads(tmp_path):
    run("deploy/rootfs", controller_binary(), tmp_path)
    loader = next(tmp_path.glob("lib*/ld-linux*"))
    folders = ":".join({str(library.parent) for library in tmp_path.rglob("lib*.so*")})
    listing = run(loader, "--library-path", folders, "--list", tmp_path / "slicegate")
    found = re.findall(r"=> (\S+)", listing)
    assert found
    assert [path for path in found if not path.startswith(str(tmp_path))] == []
    assert (tmp_path / "var/lib/dpkg/status.d/libc6").read_text().startswith("Package: libc6")


def test_install_honours_prefix_and_destdir(tmp_path):
    for name in ("slicegate", "kubectl-tpu"):
        (tmp_path / name).write_text(f"#!/bin/sh\necho {name}\n")
    stage = tmp_path / "a stage"
    run("make", "--assume-old=all", "install", f"BUILD={tmp_path}", f"DESTDIR={stage}", "PREFIX=/p")
    for name in ("slicegate", "kubectl-tpu"):
        assert run(stage / "p" / "bin" / name) == f"{name}\n"
    assert run(stage / "p" / "bin" / "kubectl_complete-tpu") == "kubectl-tpu\n"


@pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="it packs a commit")
def test_what_dist_packs_works_outside_the_checkout(shared_sandbox, tmp_path):
    run("make", "dist", f"DIST={tmp_path}")
    top = f"slicegate-{version()}"
    (platform,) = load(tmp_path / "tpu.yaml")[0]["spec"]["platforms"]
    packed = tmp_path / platform["uri"].rsplit("/", 1)[1]
    assert hashlib.sha256(packed.read_bytes()).hexdigest() == platform["sha256"]
    run("tar", "-xf", packed, "-C", tmp_path)
    assert "4x4" in run(tmp_path / platform["bin"], "shapes", "v5e")
    assert f"{tmp_path}/lib/libcjson" in run("ldd", tmp_path / platform["bin"])
    options = ("template", "slicegate", tmp_path / f"{top}.tgz", "--include-crds")
    kinds = [obj["kind"] for obj in load(helm(shared_sandbox, *options).stdout)]
    assert kinds.count("CustomResourceDefinition") == len([*REPOSITORY.glob("crds/*.yaml")])
    assert "Deployment" in kinds

    with tarfile.open(tmp_path / f"{top}.tar.gz") as archive:
        names = {name.removeprefix(f"{top}/") for name in archive.getnames()}
    copied = re.findall(r"^COPY ([^-]\S*)", (REPOSITORY / "Dockerfile").read_text(), re.M)
    assert {*copied, "cli", "crds", "deploy/chart/crds"} <= names
    assert {f"!{path}" for path in copied} <= {*(REPOSITORY / ".dockerignore").read_text().split()}
