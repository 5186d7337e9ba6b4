"""What the benchmark asks of each system."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from sandbox import Object, Pool, Sandbox

from ..jobs import URGENT, Job

URGENT_PRIORITY = 1000
_TOKEN_SECONDS = 24 * 3600


class System(ABC):
    """Has a sandbox to itself, and runs its jobs in one namespace."""

    name: ClassVar[str]
    job_kind: ClassVar[str]  # what a user submits
    own_kinds: ClassVar[tuple[str, ...]] = ()  # where it keeps its record of a job

    def __init__(self, sandbox: Sandbox, serves: bool = False) -> None:
        self.serves = serves  # it takes LeaderWorkerSets and Deployments too
        self.sandbox = sandbox
        self.api = sandbox.create_namespace()
        self.pid: int | None = None  # of its controller, if it has one

    @staticmethod
    def crds() -> list[Object]:
        return []

    @abstractmethod
    def start(self) -> None:
        """Returns once it takes jobs, in one queue that only the hosts limit."""

    @abstractmethod
    def stop(self) -> None:
        """Raises if its controller did not last."""

    @abstractmethod
    def adopt(self, pools: Sequence[Pool]) -> None:
        """Returns once these are the slices that it can give out."""

    @abstractmethod
    def prepare(self, job: Job) -> Object:
        """What a user would submit."""

    @abstractmethod
    def count_waiting(self) -> int:
        """How many jobs have been told that they must wait."""

    def take_jobsets(self) -> None:  # noqa: B027
        """From now on it queues JobSets as they are, if it did not before."""

    def _add_priority_class(self) -> None:
        self.api.create(
            {
                "apiVersion": "scheduling.k8s.io/v1",
                "kind": "PriorityClass",
                "metadata": {"name": URGENT},
                "value": URGENT_PRIORITY,
            }
        )

    def _controller_account(self) -> tuple[str, Path]:
        """A namespace and a kubeconfig. No controller is exempt from the server's flow control."""
        home = self.sandbox.create_namespace()
        namespace = str(home.namespace)
        access = self.sandbox.service_account(namespace, self.name, _TOKEN_SECONDS)
        home.create(
            {
                "apiVersion": "rbac.authorization.k8s.io/v1",
                "kind": "ClusterRoleBinding",
                "metadata": {"name": namespace},
                "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
                "subjects": [{"kind": "ServiceAccount", "name": self.name, "namespace": namespace}],
            }
        )
        return namespace, self.sandbox.write_kubeconfig(access, namespace=namespace)
