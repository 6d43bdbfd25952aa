"""The sentences that Markdown, the terminal and annotations share. They are plain text: each renderer escapes them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bench.results import BLOCKING, CaseResult, Outcome, Sample
from pipeline.report import ComponentReport, Edit, Gap, Report
from scanner.inventory import Component, Inventory

NO_SYSTEMS = (
    "Pullbench looks for model calls, agents and workflows in Python and TypeScript. "
    "If you expected some, check `include` and `exclude` in .pullbench/config.yaml."
)
NOT_BLOCKING: dict[Outcome, str] = {"improved": "Improved", "flaky": "Flaky", "already_failing": "Already failing"}
_CHANGES = {"changed": "changed", "added": "new", "removed": "removed", "library": "new cases or rules"}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def headline(report: Report) -> str:
    """The verdict in one line. It holds counts alone, never a repository's text."""
    weakened = Counter((c.action, c.kind) for c in report.library_changes if c.action != "added")
    verbs = {"removed": "removes", "changed": "edits"}
    # A rule or purpose is known by its text, so an edit shows as one removed and one added.
    clauses = [
        f"{verbs[action] if kind == 'case' else 'removes or rewords'} {count(number, kind)}"
        for (action, kind), number in sorted(weakened.items(), reverse=True)
    ]
    library = f" This change {' and '.join(clauses)}." if clauses else ""
    return f"{report.verdict.capitalize()}: {_finding(report)}.{library}"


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
            changes = sum(bool(untested(part)) for part in report.components) + len(report.gaps)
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


def inventory_headline(inventory: Inventory) -> str:
    components = [component for _, component in inventory.components()]
    if not components:
        return "No AI systems found"
    prompted = [component for component in components if component.variants]
    ready = sum(component.eligible for component in prompted)
    return f"{count(len(inventory.systems), 'AI system')}; {ready} of {count(len(prompted), 'prompt')} can be benched"


def facts(component: Component) -> str:
    """Such as "openai call, gpt-4o-mini, 2 tools"."""
    variants = component.variants
    models = dict.fromkeys(
        variant.model or (f"{variant.default_model} by default" if variant.default_model else "model unknown")
        for variant in variants
    )
    tools = {tool.name for variant in variants for tool in variant.tools or ()}
    found = [f"{component.framework} {component.kind}", listed(list(models), 3)]
    found += [count(len(tools), "tool")] * bool(tools) + [count(len(variants), "variant")] * (len(variants) > 1)
    found += ["cannot be benched"] * bool(variants and not component.eligible)
    return ", ".join(filter(None, found))


def place(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""
