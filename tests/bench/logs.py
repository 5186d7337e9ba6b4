"""What it costs the controller to read the logs of many jobs."""

import time

from sandbox import Controller, Object, Sandbox, dig

from .scale import gauges

JOBS = 500
SECONDS = 30
_API = "slicegate.dev/v1alpha1"
_LINE = b"I0706 16:50:26.2 1 metric_logger.py:9] completed step: %d, seconds: 0.5, loss: 2.71"


def _resource(kind: str, name: str, spec: Object) -> Object:
    return {"apiVersion": _API, "kind": kind, "metadata": {"name": name}, "spec": spec}


def _start_jobs(sandbox: Sandbox, controller: Controller) -> None:
    template = {"spec": {"containers": [{"name": "train", "image": "example.com/train:1"}]}}
    sandbox.fleet.add_pool("hosts", "v5e", "2x2", hosts=JOBS)
    queue = {"unlimited": True, "namespaceSelector": {}}
    sandbox.api.create(_resource("TpuQueue", "default", queue))
    for index in range(JOBS):
        spec = {"accelerator": "v5e", "topology": "2x2", "template": template}
        sandbox.api.create(_resource("TpuSliceJob", f"job-{index}", spec))
    gauges.wait_total(controller, JOBS, "jobs", 'phase="Running"')


def _count_stepping(sandbox: Sandbox, step: int) -> int:
    jobs = sandbox.api.list("tsj")
    return sum(dig(job, "status", "progress", "step", default=0) >= step for job in jobs)


def main() -> None:
    with Sandbox() as sandbox:
        sandbox.fleet.log_server.follow_pause = 0.5
        controller = sandbox.controller("--read-logs")
        controller.start()
        _start_jobs(sandbox, controller)
        # A fresh process has no memory left over from starting the jobs.
        controller.restart()
        gauges.wait_total(controller, JOBS, "jobs", 'phase="Running"')
        gauges.wait_quiet(controller)
        before = gauges.memory_mib(controller, "VmRSS"), gauges.longest_turn_ms(controller)

        logs = [sandbox.fleet.log_of(pod) for pod in sandbox.api.list("pods")]
        reads = {"spec": {"progress": {"fromLogs": "MaxText"}}}
        sandbox.api.patch("tq", "default", reads)
        began = time.monotonic()
        for step in range(1, SECONDS + 1):
            for log in logs:
                log.write(_LINE % step)
            time.sleep(max(0, began + step - time.monotonic()))
        gauges.wait_for(controller, lambda: _count_stepping(sandbox, SECONDS) == JOBS, "all steps")
        peak, turn = gauges.memory_mib(controller, "VmHWM"), gauges.longest_turn_ms(controller)
        gauges.stop(controller)
    print(f"{JOBS} jobs, each with a step a second for {SECONDS} s")
    print(
        f"Memory: {before[0]:.1f} MiB before, {peak:.1f} at the peak: {peak - before[0]:.1f} more"
    )
    print(f"Longest turn of the loop: {before[1]:.0f} ms before, {turn:.0f} ms in all")


if __name__ == "__main__":
    main()
