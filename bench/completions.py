"""What one attempt at a model call can give: a completion, or one of two kinds of failure."""

from dataclasses import dataclass
from typing import NamedTuple

from bench.results import Answer, NoEvidence, ToolCall


class Tokens(NamedTuple):
    read: int
    cached: int  # of those read
    written: int


@dataclass(frozen=True)
class Completion:
    answer: Answer
    tokens: Tokens | None = None
    model: str | None = None  # as the provider reports it


class Transient(Exception):
    """Another attempt may work."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Fatal(NoEvidence):
    """No request to this model, or to this provider, will work."""

    def __init__(self, message: str, *, whole_provider: bool = False) -> None:
        super().__init__(message)
        self.whole_provider = whole_provider


def answer_of(text: str, tool_calls: tuple[ToolCall, ...]) -> Answer:
    """Open reasoning models put their thinking in front of the answer."""
    if text.lstrip().startswith("<think>"):
        text = text.partition("</think>")[2].lstrip()
    return Answer(text, tool_calls)
