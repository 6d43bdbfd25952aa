"""What a webhook can ask of us. Work carries ids only; the job reads the rest from GitHub when it runs.

Work in one lane runs one at a time, however many workers there are, so two jobs never race to post the same check.
"""

from msgspec import Struct

ACCEPT = "accept"  # the identifier of the button


class Install(Struct, frozen=True, tag=True):
    installation: int
    repositories: tuple[int, ...] | None = None  # None for all that the installation has

    @property
    def lane(self) -> str:
        return f"installation/{self.installation}"


class Scan(Struct, frozen=True, tag=True):
    installation: int
    repository: int
    commit: str | None = None  # None for the default branch's tip

    @property
    def lane(self) -> str:
        return f"{self.repository}/scan"


class ReviewPull(Struct, frozen=True, tag=True):
    installation: int
    repository: int
    number: int
    head: str

    @property
    def lane(self) -> str:
        return f"{self.repository}/pull/{self.number}"


class Accept(Struct, frozen=True, tag=True):
    installation: int
    repository: int
    number: int
    review: int  # the one whose check was pressed
    login: str

    @property
    def lane(self) -> str:
        return f"{self.repository}/pull/{self.number}"


class ReviewGroup(Struct, frozen=True, tag=True):
    installation: int
    repository: int
    target: str  # the branch that the queue feeds
    branch: str  # the group's own, which GitHub deletes with the group
    head: str

    @property
    def lane(self) -> str:
        return f"{self.repository}/group/{self.head}"


Work = Install | Scan | ReviewPull | Accept | ReviewGroup
