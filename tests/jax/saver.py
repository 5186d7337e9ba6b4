"""Saves with Orbax three times: well, with a write that fails, and to a local folder."""

import logging
import os
import signal
from pathlib import Path

import numpy as np
import orbax.checkpoint as ocp
from orbax.checkpoint import future

logging.basicConfig(level=logging.INFO, force=True)
STATE = {"weights": np.arange(8.0)}


save_well = ocp.StandardCheckpointHandler.async_save


async def save_badly(*arguments, **options):
    """Fails in the background, after the save has been accepted."""

    async def fill_disk():
        raise OSError("no space left on device")

    futures = await save_well(*arguments, **options)
    return [*futures, future.CommitFutureAwaitingContractedSignals(fill_disk())]


def save(folder, step, fails=False):
    ocp.StandardCheckpointHandler.async_save = save_badly if fails else save_well
    manager = ocp.CheckpointManager(folder)
    try:
        manager.save(step, args=ocp.args.Composite(layer1=ocp.args.StandardSave(STATE)))
        manager.wait_until_finished()
    except OSError as error:
        print(f"step {step} failed: {error}")


save(os.environ["SLICEGATE_CHECKPOINT_DIR"], 10)
save(os.environ["SLICEGATE_CHECKPOINT_DIR"], 20, fails=True)
save(Path.home() / "local", 30)
print("all saves have been tried")
signal.pause()
