"""What the fixer returns: a tested change to the source, or the reason that there is none."""

from dataclasses import dataclass


@dataclass(frozen=True)
class FileChange:
    path: str  # relative to the tree that was reviewed
    old: bytes
    new: bytes
    executable: bool


@dataclass(frozen=True)
class Reverted:
    """One of the author's edits that the fix takes back."""

    file: str
    line: int  # in the head
    end_line: int
    removed: str  # the prompt text that the fix takes out; empty if the author had only deleted
    restored: str  # the base's text that it puts back; empty if the author had only added


@dataclass(frozen=True)
class CaseOutcome:
    """Whether a case passes on each side. None means that there is no evidence."""

    component: str
    case: str
    base: bool | None
    head: bool | None
    fixed: bool | None


@dataclass(frozen=True)
class Fix:
    system_id: str
    system_name: str
    files: tuple[FileChange, ...]
    reverted: tuple[Reverted, ...]
    kept: int  # how many of the author's prompt edits stay
    diff: str  # unified, as `git apply` reads it
    cases: tuple[CaseOutcome, ...]


@dataclass(frozen=True)
class Unfixed:
    system_id: str
    system_name: str
    reason: str


@dataclass(frozen=True)
class Repairs:
    """Each regressed system is in exactly one of the two."""

    fixes: tuple[Fix, ...] = ()
    unfixed: tuple[Unfixed, ...] = ()


class NoFix(Exception):
    """The search for a fix has to stop. The message says why, for the author to read."""
