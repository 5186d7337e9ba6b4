"""How pods behave, where a test wants something other than the ordinary."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import TypedDict

from ..objects import Object


class Behavior(TypedDict, total=False):
    status_only: bool  # run nothing, even where a container has a command
    start_seconds: float  # spent in ContainerCreating
    image_pull_error: bool
    never_ready: bool
    linger: bool  # ignore deletion, as a wedged runtime on a Ready host does

    # For containers that run nothing.
    run_seconds: float
    exit_code: int
    exit_message: str
    sigterm_seconds: float  # math.inf ignores SIGTERM, until the SIGKILL
    sigterm_exit_code: int


ORDINARY = Behavior(
    status_only=False,
    start_seconds=0,
    image_pull_error=False,
    never_ready=False,
    linger=False,
    run_seconds=math.inf,
    exit_code=0,
    exit_message="",
    sigterm_seconds=0,
    sigterm_exit_code=143,
)


@dataclass(frozen=True, eq=False)
class Rule:
    """A behavior and the pods that it is for. Names are shell patterns."""

    behavior: Behavior
    pods: str
    namespace: str
    host: str
    labels: Mapping[str, str]
    withdraw: Callable[["Rule"], None]

    def matches(self, pod: Object) -> bool:
        metadata = pod["metadata"]
        return (
            fnmatchcase(metadata["name"], self.pods)
            and fnmatchcase(metadata["namespace"], self.namespace)
            and fnmatchcase(pod["spec"]["nodeName"], self.host)
            and self.labels.items() <= metadata.get("labels", {}).items()
        )

    def cancel(self) -> None:
        self.withdraw(self)
