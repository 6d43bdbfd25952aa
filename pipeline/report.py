"""What a review found. It holds no time stamp or path, so every front end gets an equal report for equal answers."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from bench.results import CaseResult, Outcome

Verdict = Literal["unchanged", "passed", "improved", "regressed", "incomplete"]
Change = Literal["changed", "added", "removed", "library"]  # "library": only the cases or rules changed
Action = Literal["added", "changed", "removed"]
_EXIT_CODES: dict[Verdict, int] = {"unchanged": 0, "passed": 0, "improved": 0, "regressed": 1, "incomplete": 3}


class Edit(Struct, frozen=True):
    """One difference between what the base and the head send, at the head's lines."""

    aspect: str  # "prompt", "model", "tools", "tool NAME", "output_schema" or a parameter's name
    file: str
    line: int
    end_line: int
    before: str
    after: str


class Gap(Struct, frozen=True):
    """Something that changed and could not be judged. Any gap keeps the verdict from being green."""

    code: str
    message: str  # the cause and the cure
    file: str | None = None
    line: int | None = None
    suggestion: str | None = None  # the YAML of a library file that would close the gap


class ComponentReport(Struct, frozen=True):
    """One changed variant of a component. Most components have one variant."""

    system_id: str
    system_name: str
    component_id: str
    title: str
    file: str
    line: int
    change: Change
    edits: tuple[Edit, ...] = ()
    cases: tuple[CaseResult, ...] = ()
    gaps: tuple[Gap, ...] = ()
    limitations: tuple[str, ...] = ()  # how the requests differ from the application's, alike on both sides
    variant: str = ""  # its label, which ends the title in brackets


class LibraryChange(Struct, frozen=True, order=True):
    action: Action
    kind: Literal[
        "case", "rule", "purpose", "model", "provider", "variable", "tool", "output_schema", "ignore", "grouping"
    ]
    name: str  # a case's id, the text of a rule or purpose, or what is supplied, ignored or regrouped
    file: str


class Report(Struct, frozen=True):
    verdict: Verdict
    base: str | None  # commit ids; None for the working tree
    head: str | None
    components: tuple[ComponentReport, ...] = ()
    gaps: tuple[Gap, ...] = ()  # those that belong to no component
    library_changes: tuple[LibraryChange, ...] = ()
    notes: tuple[str, ...] = ()  # worth knowing, and no part of the verdict
    calls: int = 0
    cost_usd: float | None = 0.0  # None if the price of any call is unknown

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.verdict]

    def cases(self, *outcomes: Outcome) -> Iterator[tuple[ComponentReport, CaseResult]]:
        return ((part, case) for part in self.components for case in part.cases if case.outcome in outcomes)
