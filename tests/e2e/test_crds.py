"""The CRDs on a real API server, without the controller."""

import json

import pytest

from sandbox import REPOSITORY, ApiError, dig, load

GOLDEN = REPOSITORY / "tests" / "unit" / "golden"
CRDS = {
    crd["spec"]["names"]["kind"]: crd
    for file in sorted(REPOSITORY.glob("crds/*.yaml"))
    for crd in load(file)
}
WITH_SPEC = ["TpuCohort", "TpuFlavor", "TpuQueue", "TpuSlice", "TpuSliceJob"]
REQUIRED = {
    "TpuSliceJob": {"accelerator": "v5e", "template": {"spec": {"novel": [1]}}},
    "TpuQueue": {"namespaceSelector": {}},
}
QUOTA = "{flavor: v5e, nominalQuota: 8"


def make(kind, spec="", name="a"):
    """An object with the least that its kind needs, and the given YAML fields."""
    fields = REQUIRED.get(kind, {}) | dig(load(f"{{{spec}}}"), 0, default={})
    obj = {"apiVersion": "slicegate.dev/v1alpha1", "kind": kind, "metadata": {"name": name}}
    return obj | ({"spec": fields} if fields else {})


def schema_of(kind):
    return CRDS[kind]["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def fields_of(schema, path=""):
    for name, field in schema.get("items", schema).get("properties", {}).items():
        yield f"{path}.{name}", field
        yield from fields_of(field, f"{path}.{name}")


def paths_of(value, path=""):
    value = value[0] if isinstance(value, list) else value
    for name, member in value.items() if isinstance(value, dict) else ():
        yield f"{path}.{name}"
        yield from paths_of(member, f"{path}.{name}")


def golden(name):
    return json.loads((GOLDEN / f"{name}.json").read_text())


@pytest.fixture
def server(shared_sandbox):
    """For dry runs, which leave nothing to clean up."""
    return shared_sandbox.api


@pytest.mark.parametrize("kind", CRDS)
def test_every_field_is_described(kind):
    schema = schema_of(kind)
    assert schema["description"]
    assert [path for path, field in fields_of(schema) if not field.get("description")] == []


@pytest.mark.parametrize("kind", WITH_SPEC)
def test_every_span_of_time_has_a_maximum(kind):
    fields = fields_of(schema_of(kind)["properties"]["spec"])
    unbounded = {path for path, field in fields if "Seconds" in path and "maximum" not in field}
    assert unbounded <= {".tolerations.tolerationSeconds"}  # Kubernetes reads that one


DEFAULTS = {
    "TpuSliceJob": """
        slices: 1, allowSubslice: false, suspend: false, replicatedJobName: slice,
        helperTimeoutSeconds: 300, restart: {maxRestarts: 4, startTimeoutSeconds: 1800}""",
    "TpuQueue": """
        queueingStrategy: Backfill, reserveAfterSeconds: 1800, minRunSeconds: 0, holdSeconds: 900,
        weight: 1, stopPolicy: None, preemption: {withinQueue: Never, reclaimWithinCohort: Never,
        borrowWithinCohort: {policy: Never}}""",
    "TpuCohort": "weight: 1",
    "TpuFlavor": "capacity: Standard",
    "TpuSlice": "hold: None",
}


@pytest.mark.parametrize("kind", WITH_SPEC)
def test_defaults_apply_without_their_parents(server, kind):
    assert server.create(make(kind), dry_run=True)["spec"] == make(kind, DEFAULTS[kind])["spec"]


def test_defaults_fill_a_parent_that_is_given(server):
    queue = server.create(make("TpuQueue", "preemption: {reclaimWithinCohort: Any}"), dry_run=True)
    assert queue["spec"]["preemption"] == {
        "withinQueue": "Never",
        "reclaimWithinCohort": "Any",
        "borrowWithinCohort": {"policy": "Never"},
    }


def selector(fields):
    return f"namespaceSelector: {{matchExpressions: [{{key: a, {fields}}}]}}"


BORROW = "borrowWithinCohort: {policy: LowerPriority}"

# Each refusal stands beside the nearest spec that is right.
RULES = [
    ("TpuSliceJob", "slices: 1025", "slices: 1024", "less than or equal to 1024"),
    ("TpuSliceJob", "slices: 0", "slices: 1", "greater than or equal to 1"),
    ("TpuSliceJob", "flavors: [a, b, a]", "flavors: [a, b]", "only once"),
    ("TpuSliceJob", "replicatedJobName: A_b", "replicatedJobName: a-b", "should match"),
    ("TpuSliceJob", f"replicatedJobName: {'a' * 31}", f"replicatedJobName: {'a' * 30}", "30"),
    ("TpuSliceJob", "maxRunSeconds: 0", "ttlSecondsAfterFinished: 0", "maxRunSeconds"),
    ("TpuSliceJob", "maxRunSeconds: 3153600001", "maxRunSeconds: 3153600000", "less than or equal"),
    ("TpuSliceJob", r'queue: "a\0b"', "queue: a-b", "should match"),
    ("TpuSliceJob", r'queue: "a\u202eb"', "queue: é", "should match"),
    ("TpuSliceJob", r'checkpoint: {dir: "a\0b"}', r'checkpoint: {dir: "a\tb"}', "should match"),
    ("TpuQueue", r'cohortName: "a\u2028b"', "cohortName: a", "should match"),
    ("TpuSliceJob", "slice: 2", "slices: 2", 'unknown field "spec.slice"'),
    (
        "TpuSliceJob",
        "restart: {fatalExitCodes: {operator: In, values: []}}",
        "restart: {fatalExitCodes: {operator: NotIn, values: [42]}}",
        "at least 1",
    ),
    (
        "TpuQueue",
        f"quotas: [{QUOTA}, borrowingLimit: 0}}]",
        f"quotas: [{QUOTA}, borrowingLimit: 0}}], cohortName: c",
        "need a cohortName",
    ),
    ("TpuQueue", f"quotas: [{QUOTA}, lendingLimit: 0}}]", "quotas: []", "need a cohortName"),
    (
        "TpuQueue",
        f"quotas: [{QUOTA}, lendingLimit: 9}}], cohortName: c",
        f"quotas: [{QUOTA}, lendingLimit: 8}}], cohortName: c",
        "more than its nominalQuota",
    ),
    ("TpuQueue", f"quotas: [{QUOTA}}}, {QUOTA}}}]", f"quotas: [{QUOTA}}}]", "only once"),
    ("TpuQueue", "unlimited: true, cohortName: c", "unlimited: false, cohortName: c", "neither"),
    ("TpuQueue", f"unlimited: true, quotas: [{QUOTA}}}]", "unlimited: true", "neither"),
    (
        "TpuQueue",
        f"preemption: {{{BORROW}}}",
        f"preemption: {{{BORROW}, reclaimWithinCohort: Any}}",
        "needs a reclaimWithinCohort",
    ),
    (
        "TpuQueue",
        "preemption: {withinQueue: Any}",
        "preemption: {withinQueue: LowerOrNewerEqualPriority}",
        "Unsupported value",
    ),
    ("TpuQueue", "weight: 0.0001", "weight: 0", "at least 0.001"),
    ("TpuQueue", selector("operator: In"), selector("operator: In, values: [b]"), "need values"),
    ("TpuQueue", selector("operator: Exists, values: [b]"), selector("operator: Exists"), "none"),
    ("TpuCohort", "parentName: a", "parentName: b", "its own parent"),
    ("TpuCohort", "weight: 0.0001", "weight: 0.5", "at least 0.001"),
    ("TpuCohort", f"quotas: [{QUOTA}}}, {QUOTA}}}]", f"quotas: [{QUOTA}}}]", "only once"),
    (
        "TpuCohort",
        f"quotas: [{QUOTA}, lendingLimit: 9}}]",
        f"quotas: [{QUOTA}, lendingLimit: 9}}], parentName: b",
        "need a parentName",
    ),
    ("TpuFlavor", "pricePerChipHour: '1,35'", "pricePerChipHour: '1.35'", "should match"),
    ("TpuFlavor", "availableUntil: soon", "availableUntil: '2027-03-01T00:00:00Z'", "date-time"),
    ("TpuFlavor", "tolerations: [{value: v}]", "tolerations: [{key: k}]", "needs a key"),
    (
        "TpuFlavor",
        "tolerations: [{operator: Exists, value: v}]",
        "tolerations: [{operator: Exists}]",
        "takes no value",
    ),
    (
        "TpuFlavor",
        "tolerations: [{key: k, tolerationSeconds: 1}]",
        "tolerations: [{key: k, tolerationSeconds: 1, effect: NoExecute}]",
        "needs the effect NoExecute",
    ),
    ("TpuSlice", "hold: Drain", "hold: HoldAndDrain", "Unsupported value"),
]


@pytest.mark.parametrize(("kind", "wrong", "right", "message"), RULES)
def test_what_makes_no_sense_is_refused(server, kind, wrong, right, message):
    server.create(make(kind, right), dry_run=True)
    with pytest.raises(ApiError, match=message):
        server.create(make(kind, wrong), dry_run=True)


def test_a_jobs_name_fits_in_a_label(server):
    server.create(make("TpuSliceJob", name="a" * 63), dry_run=True)
    with pytest.raises(ApiError, match="at most 63 characters"):
        server.create(make("TpuSliceJob", name="a" * 64), dry_run=True)


def test_the_request_is_fixed_while_slices_are_held(api):
    fixed = {"topology": "4x4", "queue": "q", "flavors": ["f"]}
    others = {"topology": "8x8", "queue": "r", "flavors": ["g"], "accelerator": "v6e"}
    others["replicatedJobName"] = "w"
    api.create(make("TpuSliceJob", name="bare"))
    api.create(make("TpuSliceJob", json.dumps(fixed)[1:-1], name="full"))
    changes = [(name, {key: value}) for name in ("bare", "full") for key, value in others.items()]
    changes += [("full", {key: None}) for key in fixed]

    for name in ("bare", "full"):
        api.patch("tsj", name, {"status": {"flavor": "v5e"}}, subresource="status")
        api.patch(
            "tsj", name, {"spec": {"suspend": True, "slices": 2, "template": {"metadata": {}}}}
        )
    for name, change in changes:
        with pytest.raises(ApiError, match="cannot change while the job holds slices"):
            api.patch("tsj", name, {"spec": change})

    for name in ("bare", "full"):
        api.patch("tsj", name, {"status": {"flavor": None}}, subresource="status")
    for name, change in changes:
        api.patch("tsj", name, {"spec": change})


@pytest.mark.parametrize("name", ["job", "queue", "cohort", "flavor", "slice"])
def test_a_full_status_survives_unchanged(api, name):
    """The golden files hold the controller's own requests, with every field that it knows."""
    request = golden(f"status_{name}")
    kind, status = request["body"]["kind"], request["body"]["status"]
    described = dict(fields_of(schema_of(kind)["properties"]["status"]))
    assert set(paths_of(status)) == set(described)

    created = api.create(make(kind))
    metadata = request["body"]["metadata"]
    metadata |= {key: created["metadata"][key] for key in metadata}
    path = request["path"].replace("/ml/", f"/{api.namespace}/")
    api.transport.send(request["method"], path, request["body"])
    stored = api.get(kind, created)
    assert stored["status"] == status
    assert stored["spec"] == created["spec"]


@pytest.mark.parametrize(
    "name", ["jobset_two_slices", "jobset_one_host_unpinned", "sample_job", "sample_pod"]
)
def test_the_server_accepts_what_the_controller_renders(server, name):
    body = golden(name)["body"]
    body["metadata"]["namespace"] = "default"
    assert server.create(body, dry_run=True)["metadata"]["labels"]["slicegate.dev/job"] == "llama"


def test_kubectl_get_tpu_shows_every_kind_that_people_write(sandbox, api):
    for kind in CRDS:
        api.create(make(kind))
    waiting = {"type": "Admitted", "status": "False", "reason": "WaitingForQuota"}
    status = {"phase": "Queued", "conditions": [waiting]}
    api.patch("tsj", "a", {"status": status}, subresource="status")

    output = sandbox.kubectl("get", "tpu", "-n", api.namespace).stdout
    rows = {line.split(".")[0]: line.split() for line in output.splitlines() if "/a " in line}
    assert set(rows) == {kind.lower() for kind in WITH_SPEC}
    assert rows["tpuslicejob"][1:3] == ["Queued", "WaitingForQuota"]
