"""A test case, ready to run."""

from dataclasses import dataclass, field
from typing import Any

JUDGE = "judge"


@dataclass(frozen=True)
class Expectation:
    kind: str  # a key of bench.assertions.ASSERTIONS, or JUDGE
    value: Any


@dataclass(frozen=True)
class Case:
    """Two cases are equal if they test the same thing, wherever they are written."""

    id: str
    input: str | None
    vars: dict[str, str]
    expect: tuple[Expectation, ...]
    file: str = field(default="", compare=False)
    line: int = field(default=1, compare=False)
    rules: tuple[str, ...] = field(default=(), compare=False)  # its system's, judged after `expect`
    purpose: str = field(default="", compare=False)  # its system's, shown to the judge
