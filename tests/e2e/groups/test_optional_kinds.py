"""KubeRay's CRDs come and go while the controller runs."""

from kit import add_slices, job, queue, start, status, wait_running
from owners import ray_job

from sandbox import Sandbox, operators
from sandbox.addons import install_crds, remove_crds
from sandbox.policies import manage


def test_kuberay_is_installed_and_removed():
    with Sandbox() as box:
        api, fleet = box.api, box.fleet
        controller = box.controller("--namespace=default")
        controller.start()
        fleet.behave(status_only=True)
        fleet.add_cpu_pool("cpu")
        api.create(queue())
        add_slices(api, fleet, "a", "b")
        manage(api)
        start(api, job("train"))

        install_crds(api, operators.crds("kuberay"))
        operators.start_kuberay(box.control_plane)
        manage(api)
        api.create(ray_job())
        wait_running(api, "rayjob-ray")

        remove_crds(api, operators.crds("kuberay"))
        wait_running(api, api.create(job("next")), timeout=120)
        assert status(api, "train")["attempt"] == 1
        controller.stop()
        assert not controller.problems()
