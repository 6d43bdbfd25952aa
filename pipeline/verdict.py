"""From the results of the cases to the verdict."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from bench.results import BLOCKING, CaseResult
from pipeline.gaps import replaced
from pipeline.plan import NEW_RULES, Planner, Work
from pipeline.report import ComponentReport, Gap, Verdict


def verdict_of(parts: Sequence[ComponentReport], gaps: Sequence[Gap], *, anything_else: bool) -> Verdict:
    """`anything_else` says that the sides differ in a way that needed no bench, such as a removed case."""
    outcomes = {case.outcome for part in parts for case in part.cases}
    if outcomes.intersection(BLOCKING):
        return "regressed"
    if gaps or "missing" in outcomes or any(part.gaps for part in parts):
        return "incomplete"
    if "improved" in outcomes:
        return "improved"
    return "passed" if parts or anything_else else "unchanged"


def component_reports(
    planner: Planner, plan: Sequence[Work], results: Sequence[tuple[CaseResult, ...]]
) -> tuple[ComponentReport, ...]:
    """A case that several prompts share may be meant for only one of them, which is allowed for here.

    Failing where it never passed blocks only if every prompt that takes the case was seen to fail it. Nor is that
    evidence: a prompt that passes none of the cases it shares is untested.
    """
    everything = [case for each in results for case in each]
    homed = {(case.file, case.id) for case in everything if _ever_passes(case)}
    judged = Counter((case.file, case.id) for case in everything if case.outcome != "missing")
    removed = [planner.base_suites.get(work.component.id) for work in plan if work.change == "removed"]
    parts = []
    for work, found in zip(plan, results, strict=True):
        cases, gaps = [], work.gaps
        for case, result in zip(work.cases, found, strict=True):
            key = case.file, case.id
            excused = result.outcome == "failed" and (key in homed or judged[key] < planner.takers(case))
            if excused and key not in homed and any(suite and case.id in suite.cases for suite in removed):
                gaps += (replaced(case),)
            cases.append(replace(result, outcome="already_failing") if excused else result)
        if work.change != "library" and _untested(planner, work, cases):
            gaps += (planner.no_cases(work, "This prompt passes none of the cases that it shares with others."),)
        parts.append(replace(work.report(), cases=tuple(cases), gaps=gaps))
    return tuple(parts)


def _untested(planner: Planner, work: Work, results: Sequence[CaseResult]) -> bool:
    stated = [result for result in results if not result.id.endswith(NEW_RULES)] or results
    shared = all(planner.takers(case) > 1 for case in work.cases)
    return shared and {result.outcome for result in stated} == {"already_failing"}


def _ever_passes(case: CaseResult) -> bool:
    return case.outcome not in BLOCKING and any(sample.status == "pass" for sample in case.head)
