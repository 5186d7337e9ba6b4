"""The plugin without a cluster."""

import os
import shutil
import subprocess

import pytest
import yaml
from plugin import BINARY, Plugin, row

from sandbox.workspace import program

tpu = Plugin()
SUBMIT = "submit train --image x --dry-run"


def test_every_command_has_help_that_fits_a_terminal():
    names = [line.split("\t")[0] for line in tpu("__complete", "").splitlines()[:-1]]
    assert {"submit", "status", "logs", "plan", "convert", "uninstall"} < set(names)
    overview = tpu("--help")
    for name in names:
        text = tpu(f"{name} --help")
        assert row(overview, name)
        assert f"kubectl tpu {name}" in text
        assert "Examples:" in text
        assert max(map(len, text.splitlines())) <= 80, text
    assert tpu("--version").startswith("kubectl-tpu 0.")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("stauts", 'did you mean "status"?'),
        ("logs a --folow", 'did you mean "--follow"?'),
        ("shapes trilium", 'did you mean "trillium"?'),
        ("size --params 7Q", "such as 350M, 7B or 1.5T"),
        ("size --params nan", "such as 350M, 7B or 1.5T"),
        ("size --params 7B --bytes-per-param 0", "above 0"),
        ("plan", "name a file with -f"),
        ("logs a --all --worker 0/1", "rule each other out"),
        (f"{SUBMIT} --accelerator v5e --topology 2x8", "use 4x4 for 16 chips"),
        (f"{SUBMIT} --accelerator v5e", "--topology: required unless --accelerator has a size"),
        (f"{SUBMIT} --accelerator v5litepd-16", 'did you mean "v5litepod"?'),
        (f"{SUBMIT} --accelerator v5e-4 --slices 2", "needs a shape of several hosts"),
        (f"{SUBMIT} --accelerator v5e-16 --env A", "NAME=VALUE"),
        (f"{SUBMIT} --accelerator v5e-16 python", 'after "--"'),
        ("submit Train --image x --accelerator v5e-16", "lower-case"),
    ],
)
def test_a_wrong_call_says_what_is_right(line, message):
    assert message in tpu.error(line, status=2)


def test_shapes():
    assert row(tpu("shapes"), "v6e")[:4] == ["v6e", "trillium", "32", "GiB"]
    assert row(tpu("shapes Trillium"), "4x8") == ["4x8", "v6e-32", "32", "8", "1024", "GiB"]
    (shape,) = tpu.json("shapes v5p-128")["items"]
    assert (shape["topology"], shape["chips"], shape["hosts"]) == ("4x4x4", 64, 16)
    assert yaml.safe_load(tpu("shapes -o yaml")) == tpu.json("shapes")


def test_size():
    assert row(tpu("size --params 7B"), "v5e")[1:4] == ["4x4", "1", "16"]
    assert row(tpu("size --params 7b --bytes-per-param 2"), "v6e")[1] == "1x1"
    fits = {fit["accelerator"]: fit for fit in tpu.json("size --params 405B")["items"]}
    assert (fits["v5e"]["topology"], fits["v5e"]["slices"]) == ("16x16", 3)
    assert (fits["v5p"]["topology"], fits["v5p"]["slices"]) == ("4x4x8", 1)


def test_a_dry_run_prints_the_job_with_its_words_unchanged():
    words = ["sh", "-c", 'echo "a\\"\n  b: [$(X)]\n', "-n", "yes", "010", "\x1b[2J\x9b{}", ""]
    line = f"-n ml {SUBMIT} --accelerator=v5e-16 --slices 2 -e A=1=2 --max-run 1h30m"
    as_yaml, as_json = tpu(line, "--", *words), tpu(line, "-ojson", "--", *words)
    assert not set("\x1b\x9b") & set(as_yaml + as_json)
    container = {
        "name": "main",
        "image": "x",
        "command": words,
        "env": [{"name": "A", "value": "1=2"}],
    }
    assert yaml.safe_load(as_json) == yaml.safe_load(as_yaml)
    assert yaml.safe_load(as_yaml)["metadata"] == {"name": "train", "namespace": "ml"}
    assert yaml.safe_load(as_yaml)["spec"] == {
        "accelerator": "v5e-16",
        "slices": 2,
        "maxRunSeconds": 5400,
        "template": {"spec": {"containers": [container]}},
    }


def test_colour_is_only_for_terminals_that_want_it():
    assert "\x1b[" in tpu.in_terminal("shapes").raw
    assert "\x1b" not in tpu("shapes")
    assert "\x1b" not in tpu.but(NO_COLOR="1").in_terminal("shapes").raw
    assert "\x1b" not in tpu.but(TERM="dumb").in_terminal("shapes").raw


def test_files_that_cannot_be_used_are_named(tmp_path):
    missing = tmp_path / "missing"
    assert f"{missing}: No such file" in tpu.error(f"convert -f {missing}")
    assert "standard input: " in tpu.error("plan -f -", stdin="a: [")
    assert str(missing) in tpu.error(f"slices --kubeconfig {missing}")
    assert "--kubeconfig" in tpu(f"doctor --kubeconfig={missing}", status=1)


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        result = subprocess.run([BINARY, "shapes"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "error: cannot write to standard output\n")


@pytest.fixture
def installed(tmp_path):
    """An environment with the plugin on the PATH."""
    for name in ("kubectl-tpu", "kubectl_complete-tpu"):
        (tmp_path / name).symlink_to(BINARY)
    return tpu.env | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "HOME": str(tmp_path)}


def output(env, *command):
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout


def test_kubectl_runs_and_completes_it(installed):
    kubectl = program("kubectl")
    assert row(output(installed, kubectl, "tpu", "size", "--params", "7B"), "v5e")[1] == "4x4"
    line = ["tpu", "submit", "a", "--accelerator", "v6e", "--topology", "4x"]
    assert output(installed, kubectl, "__complete", *line).split() == ["4x4", "4x8", ":4"]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("re", "resume restart resize release"),
        ("usage --by ", "queue namespace job flavor user day label="),
        ("usage --output=c", "csv"),
        ("logs a --fo", "--follow"),
        ("submit a -- --fo", ""),
    ],
)
def test_bash_completes_it(installed, typed, offered):
    script = """source <(kubectl-tpu completion bash)
        COMP_LINE="kubectl-tpu $1"; COMP_POINT=${#COMP_LINE}
        _kubectl_tpu; echo "${COMPREPLY[*]}" """
    bash = shutil.which("bash")
    assert output(installed, bash, "-c", script, "bash", typed).strip() == offered
