"""The sentences that Markdown, the terminal and annotations share. They are plain text: each renderer escapes them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bench.results import BLOCKING, CaseResult, Outcome, Sample
from pipeline.render.folding import folded
from pipeline.report import ComponentReport, Edit, Gap, LibraryChange, Report

NOT_BLOCKING: dict[Outcome, str] = {"improved": "Improved", "flaky": "Flaky", "already_failing": "Already failing"}
_CHANGES = {"changed": "changed", "added": "new", "removed": "removed", "library": "new cases or rules"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(report: Report) -> str:
    """The verdict in one line. It holds counts alone, never a repository's text."""
    changes = Counter((c.action, c.kind) for c in report.library_changes)
    clauses = [_clause(action, kind, number) for (action, kind), number in sorted(changes.items(), reverse=True)]
    library = f" This change {' and '.join(filter(None, clauses))}." if any(clauses) else ""
    return f"{report.verdict.capitalize()}: {_finding(folded(report))}.{library}"


def _clause(action: str, kind: str, number: int) -> str:
    """Empty for a change to the library that cannot hide a regression."""
    noun = kind.replace("_", " ")
    match action, kind:
        case "added", "ignore":
            return f"ignores {count(number, 'prompt')}"
        case (_, "ignore" | "grouping") | ("added", "case" | "rule" | "purpose"):
            return ""
        case _, "rule" | "purpose":  # known by their text, so an edit shows as one removed and one added
            return f"removes or rewords {count(number, noun)}"
        case "added", _:
            return f"supplies {count(number, noun)}"
    verb = "removes" if action == "removed" else "edits"
    return f"{verb} {count(number, noun if kind == 'case' else f'supplied {noun}')}"


def library_change(change: LibraryChange) -> str:
    """Such as "Added the case", which its name follows."""
    if change.kind == "ignore":
        return "Ignores" if change.action == "added" else "No longer ignores"
    supplied = "" if change.kind in ("case", "rule", "purpose", "grouping") else "supplied "
    noun = "choice to omit tools" if change.kind == "tool" and not change.name else supplied + change.kind
    return f"{change.action.capitalize()} the {noun.replace('_', ' ')}"


def _finding(report: Report) -> str:
    outcomes = Counter(case.outcome for part in report.components for case in part.cases)
    total = outcomes.total()
    match report.verdict:
        case "unchanged":
            return "no prompt, model, parameter, tool or case changed, so no model was called"
        case "regressed":
            kinds = ((outcomes["regressed"], "got worse"), (outcomes["failed"], "must pass and did not"))
            return "; ".join(f"{number:,} of {count(total, 'case')} {what}" for number, what in kinds if number)
        case "incomplete":
            distinct = {(part.component_id, part.change, part.edits) for part in report.components if untested(part)}
            changes = len(distinct) + len(report.gaps)
            return f"{count(changes, 'change')} could not be fully tested"
    if not total:
        return "what changed left no prompt to bench, so no model was called"
    rest = "".join(f", {outcomes[each]} {label.lower()}" for each, label in NOT_BLOCKING.items() if outcomes[each])
    return f"no regression; {outcomes['passed'] + outcomes['improved']:,} of {count(total, 'case')} passed{rest}"


def standing(part: ComponentReport) -> str:
    """Such as "prompt changed; 5 of 6 cases passed"."""
    aspects = ", ".join(dict.fromkeys(edit.aspect for edit in part.edits))
    change = f"{aspects} changed" if aspects else _CHANGES[part.change]
    passed = sum(case.outcome in ("passed", "improved") for case in part.cases)
    return f"{change}; {passed:,} of {count(len(part.cases), 'case')} passed" if part.cases else change


def blocking(part: ComponentReport) -> list[CaseResult]:
    return [case for case in part.cases if case.outcome in BLOCKING]


def tally(case: CaseResult) -> str:
    """Such as "base passed 6 of 6, head 0 of 6"."""
    base, head = (
        f"{sum(s.status == 'pass' for s in side)} of {sum(s.status != 'missing' for s in side)}"
        for side in (case.base, case.head)
    )
    return f"base passed {base}, head {head}" if case.base else f"passed {head}"


def exhibits(case: CaseResult) -> Iterator[tuple[str, str]]:
    """What the case sent, and a telling answer from each side."""
    if case.input is not None:
        yield "Input", case.input
    if case.vars:
        yield "Variables", "\n".join(f"{name}: {value}" for name, value in case.vars.items())
    for label, sample in (("Base", _first(case.base, "pass")), ("Head", _first(case.head, "fail"))):
        if sample:
            yield label, str(sample.answer) or "(an empty answer)"


def broken(case: CaseResult) -> str:
    sample = _first(case.head, "fail")
    return f"The answer {sample.reason}" if sample and sample.reason else ""


def _first(samples: Sequence[Sample], status: str) -> Sample | None:
    answered = [sample for sample in samples if sample.status != "missing"]
    return next((sample for sample in answered if sample.status == status), answered[0] if answered else None)


def untested(part: ComponentReport) -> list[Gap]:
    """Its gaps, and one more for each reason that cases lack a result."""
    by_reason: dict[str, list[str]] = {}
    for case in part.cases:
        if case.outcome == "missing":
            reason = next(sample.reason for sample in (*case.head, *case.base) if sample.status == "missing")
            by_reason.setdefault(reason, []).append(case.id)
    missing = (Gap("missing", f"No result for {listed(ids)}. {reason}") for reason, ids in by_reason.items())
    return [*part.gaps, *missing]


def listed(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def diff(edit: Edit) -> str:
    prefix = "" if edit.aspect == "prompt" else f"{edit.aspect}: "
    sides = (("-", edit.before), ("+", edit.after))
    # Each side is cut by itself, so that a long removal cannot hide what replaced it.
    cut = ((sign, text[:600] + "…" * (len(text) > 600)) for sign, text in sides if text)
    return "\n".join(f"{sign} {prefix}{line}" for sign, text in cut for line in text.splitlines())


def spend(report: Report) -> str:
    cost = report.cost_usd
    price = "cost unknown" if cost is None else "under $0.01" if 0 < cost < 0.01 else f"${cost:,.2f}"
    base, head = (commit[:7] if commit else "the working tree" for commit in (report.base, report.head))
    return f"Compared {head} with {base}: {count(report.calls, 'model call')}{f', {price}' if report.calls else ''}."


def place(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""
