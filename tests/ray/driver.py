"""Reserves slices, and prints a line of JSON for what its tasks see on them."""

import json
import os
import time

import ray
from ray.util.scheduling_strategies import PlacementGroupSchedulingStrategy
from ray.util.tpu import slice_placement_group


@ray.remote(num_cpus=0, resources={"TPU": 4}, max_retries=0)
def identify():
    return os.environ["TPU_NAME"], int(os.environ["TPU_WORKER_ID"])


def reserve(slices):
    reserved = slice_placement_group("2x2x2", "v4", num_slices=slices)
    ray.get(reserved.placement_group.ready())
    return reserved


def workers_of(reserved):
    group = reserved.placement_group
    strategies = [PlacementGroupSchedulingStrategy(group, i) for i in range(group.bundle_count)]
    tasks = [identify.options(scheduling_strategy=each).remote() for each in strategies]
    return sorted(ray.get(tasks, timeout=120))


def tell(stage, workers):
    print(json.dumps({"stage": stage, "workers": workers}), flush=True)


def slices(alive):
    nodes = [node for node in ray.nodes() if node["Alive"] == alive]
    return {node["Labels"].get("ray.io/tpu-slice-name") for node in nodes} - {None}


def main():
    ray.init(os.environ["HEAD"], _node_ip_address=os.environ["HEAD"].partition(":")[0])
    for stage, count in (("one", 1), ("two", 2)):
        reserved = reserve(count)
        tell(stage, workers_of(reserved))
        reserved.shutdown()
    while not slices(alive=False) - slices(alive=True):
        time.sleep(0.5)
    tell("after", workers_of(reserve(2)))


main()
