"""Data-parallel training of a small network with JAX, with checkpoints by Orbax.

Each step's batch depends only on the step, not on how many devices share it, and checkpoints hold
the optimiser's state too. So a run that is interrupted ends with the same weights as one that is
not, and one that is resized with the same but for rounding.
"""

import argparse
import json
import os
import sys
import time
import urllib.error
import urllib.request

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
from jax.sharding import Mesh, NamedSharding, PartitionSpec

Weights = dict[str, jax.Array]
State = dict[str, Weights]

ENV = os.environ
INPUTS, HIDDEN = 8, 64
GLOBAL_BATCH = 128  # the devices of every slice count must divide it
LEARNING_RATE, MOMENTUM = 0.02, 0.9
CHECKPOINT_EVERY = 20


def join_peers() -> None:
    hosts = int(ENV["SLICEGATE_WORKER_COUNT"])
    coordinator = f"{ENV['SLICEGATE_COORDINATOR']}:8476"
    jax.distributed.initialize(
        coordinator_address=coordinator,
        coordinator_bind_address=coordinator,
        num_processes=int(ENV["SLICEGATE_SLICE_COUNT"]) * hosts,
        process_id=int(ENV["SLICEGATE_SLICE_INDEX"]) * hosts + int(ENV["SLICEGATE_WORKER_INDEX"]),
        cluster_detection_method="deactivate",
    )


def report(**progress: object) -> None:
    """Best effort, and one process is enough."""
    if jax.process_index() != 0:
        return
    headers = {"Authorization": f"Bearer {ENV['SLICEGATE_TOKEN']}"}
    body = json.dumps(progress).encode()
    request = urllib.request.Request(ENV["SLICEGATE_PROGRESS_URL"], body, headers)
    try:
        urllib.request.urlopen(request, timeout=5).close()
    except OSError as error:
        if isinstance(error, urllib.error.HTTPError) and error.code == 409:
            sys.exit("this attempt has been replaced")
        print(f"could not report progress: {error}", flush=True)


def distribute(array: np.ndarray, sharding: NamedSharding) -> jax.Array:
    return jax.make_array_from_callback(array.shape, sharding, lambda part: array[part])


def initial_state(mesh: Mesh) -> State:
    random = np.random.default_rng(0)
    shapes = {"hidden": (INPUTS, HIDDEN), "output": (HIDDEN, 1)}
    weights = {k: random.standard_normal(shape, np.float32) * 0.1 for k, shape in shapes.items()}
    everywhere = NamedSharding(mesh, PartitionSpec())
    return {
        "weights": {k: distribute(w, everywhere) for k, w in weights.items()},
        "velocity": {k: distribute(np.zeros_like(w), everywhere) for k, w in weights.items()},
    }


def batch(mesh: Mesh, step: int) -> jax.Array:
    inputs = np.random.default_rng(step).standard_normal((GLOBAL_BATCH, INPUTS), np.float32)
    return distribute(inputs, NamedSharding(mesh, PartitionSpec("data")))


def loss_of(weights: Weights, inputs: jax.Array) -> jax.Array:
    predicted = jnp.tanh(inputs @ weights["hidden"]) @ weights["output"]
    return jnp.mean((predicted - jnp.sin(inputs).sum(axis=1, keepdims=True)) ** 2)


def update(state: State, inputs: jax.Array) -> tuple[State, jax.Array]:
    loss, slopes = jax.value_and_grad(loss_of)(state["weights"], inputs)
    velocity = {k: MOMENTUM * v + slopes[k] for k, v in state["velocity"].items()}
    weights = {k: w - LEARNING_RATE * velocity[k] for k, w in state["weights"].items()}
    return {"weights": weights, "velocity": velocity}, loss


def step_to_resume(manager: ocp.CheckpointManager) -> int:
    """The latest in the directory, which is never behind the reports, unless it is rolled back."""
    if "SLICEGATE_ROLLED_BACK" not in ENV:
        return manager.latest_step() or 0
    chosen = int(ENV["SLICEGATE_RESUME_FROM"].rstrip("/").rpartition("/")[2] or 0)
    # Orbax would refuse to save those steps again.
    for step in [step for step in manager.all_steps() if step > chosen]:
        manager.delete(step)
    return chosen


def train(manager: ocp.CheckpointManager, steps: int, pause: float) -> None:
    mesh = Mesh(np.array(jax.devices()), ("data",))
    state = initial_state(mesh)
    if done := step_to_resume(manager):
        state = manager.restore(done, args=ocp.args.StandardRestore(state))
        print(f"resumed from step {done} after {ENV['SLICEGATE_RESTART_CAUSE']}", flush=True)
    take_step = jax.jit(update, out_shardings=NamedSharding(mesh, PartitionSpec()))
    for step in range(done + 1, steps + 1):
        state, loss = jax.block_until_ready(take_step(state, batch(mesh, step)))
        # After a SIGTERM to any process, all agree on one step at which to save and leave.
        leaving = manager.reached_preemption(step)
        if leaving or step % CHECKPOINT_EVERY == 0 or step == steps:
            manager.save(step, args=ocp.args.StandardSave(state), force=True)
            manager.wait_until_finished()
            report(step=step, checkpoint=f"{ENV['SLICEGATE_CHECKPOINT_DIR']}/{step}")
            print(f"step {step}: loss {float(loss):.4f}, saved", flush=True)
        else:
            report(step=step)
        if leaving:
            return
        time.sleep(pause)
    final = np.concatenate([np.ravel(w) for w in jax.tree.leaves(state["weights"])])
    print(f"final weights: {json.dumps(final.tolist())}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0, help="seconds to idle after each step")
    args = parser.parse_args()
    join_peers()
    options = ocp.CheckpointManagerOptions(max_to_keep=3, cleanup_tmp_directories=True)
    with ocp.CheckpointManager(ENV["SLICEGATE_CHECKPOINT_DIR"], options=options) as manager:
        train(manager, args.steps, args.pause)


if __name__ == "__main__":
    main()
