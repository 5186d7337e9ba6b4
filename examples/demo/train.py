"""A toy trainer on the standard library: all workers fit one line together, in lockstep.

Like a real one, it cannot take a step without every worker. Worker 0 of slice 0 averages the
gradients, writes the checkpoints and reports progress.
"""

import argparse
import json
import os
import random
import socket
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import TextIO

ENV = os.environ
HOSTS = int(ENV["SLICEGATE_WORKER_COUNT"])
WORKERS = int(ENV["SLICEGATE_SLICE_COUNT"]) * HOSTS
RANK = int(ENV["SLICEGATE_SLICE_INDEX"]) * HOSTS + int(ENV["SLICEGATE_WORKER_INDEX"])
COORDINATOR = (ENV["SLICEGATE_COORDINATOR"], 8476)

CHECKPOINT_EVERY = 20
STEP_SECONDS = 0.1
LEARNING_RATE = 0.1


def connect() -> list[TextIO]:
    """Rank 0 gets a line to every other worker, and each of those a line to rank 0."""
    if RANK == 0:
        with socket.create_server(COORDINATOR) as server:
            return [server.accept()[0].makefile("rw") for _ in range(WORKERS - 1)]
    while True:
        try:
            return [socket.create_connection(COORDINATOR).makefile("rw")]
        except OSError:
            time.sleep(0.1)


def send(peer: TextIO, values: list[float]) -> None:
    print(json.dumps(values), file=peer, flush=True)


def receive(peer: TextIO) -> list[float]:
    if line := peer.readline():
        return list(json.loads(line))
    sys.exit("a peer is gone")


def average(peers: list[TextIO], values: list[float]) -> list[float]:
    if RANK > 0:
        send(peers[0], values)
        return receive(peers[0])
    mean = [sum(column) / WORKERS for column in zip(values, *map(receive, peers), strict=True)]
    for peer in peers:
        send(peer, mean)
    return mean


def gradient(weights: list[float], step: int) -> list[float]:
    """Of the squared error against y = 3x + 2, on this worker's sample for that step."""
    x = random.Random(step * WORKERS + RANK).uniform(-2, 2)
    error = weights[0] * x + weights[1] - (3 * x + 2)
    return [error * x, error]


def restore() -> tuple[int, list[float]]:
    if not (path := ENV["SLICEGATE_RESUME_FROM"]):
        return 0, [0.0, 0.0]
    saved = json.loads(Path(path).read_text())
    print(f"resumed from step {saved['step']} after {ENV['SLICEGATE_RESTART_CAUSE']}", flush=True)
    return saved["step"], saved["weights"]


def save(step: int, weights: list[float]) -> str:
    path = Path(ENV["SLICEGATE_CHECKPOINT_DIR"], f"{step}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps({"step": step, "weights": weights}))
    return str(partial.replace(path))


def report(**progress: object) -> None:
    headers = {"Authorization": f"Bearer {ENV['SLICEGATE_TOKEN']}"}
    body = json.dumps(progress).encode()
    try:
        urllib.request.urlopen(
            urllib.request.Request(ENV["SLICEGATE_PROGRESS_URL"], body, headers), timeout=5
        ).close()
    except OSError as error:
        if isinstance(error, urllib.error.HTTPError) and error.code == 409:
            sys.exit("this attempt has been replaced")
        print(f"could not report progress: {error}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100)
    steps = parser.parse_args().steps
    done, weights = restore()
    peers = connect()
    for step in range(done + 1, steps + 1):
        time.sleep(STEP_SECONDS)  # in place of real work
        slopes = average(peers, gradient(weights, step))
        weights = [w - LEARNING_RATE * slope for w, slope in zip(weights, slopes, strict=True)]
        if RANK == 0 and step % CHECKPOINT_EVERY == 0:
            report(step=step, checkpoint=save(step, weights))
            print(f"step {step}: saved", flush=True)
        elif RANK == 0:
            report(step=step)
    print(f"step {steps}: y = {weights[0]:.3f}x + {weights[1]:.3f}")


if __name__ == "__main__":
    main()
