"""From the results of the cases to the verdict."""

from collections.abc import Sequence

from msgspec.structs import replace

from bench.results import BLOCKING, CaseResult
from pipeline.plan import Planner, Work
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

    Failing where it never passed does not block, as long as it has a home elsewhere. Nor is it evidence: a prompt
    that passes none of the cases it shares is untested.
    """
    homed = {(case.file, case.id) for each in results for case in each if _ever_passes(case)}
    known = [suite.cases for suite in planner.base_suites.values()]
    parts = []
    for work, found in zip(plan, results, strict=True):
        cases = []
        for case, result in zip(work.cases, found, strict=True):
            excused = result.outcome == "failed" and planner.shared(case)
            if excused and work.change == "added":
                excused = (case.file, case.id) in homed or any(each.get(case.id) == case for each in known)
            elif excused:
                excused = (case.file, case.id) in homed
            cases.append(replace(result, outcome="already_failing") if excused else result)
        gaps = work.gaps
        untested = {case.outcome for case in cases} == {"already_failing"} and all(map(planner.shared, work.cases))
        if untested and work.change != "library":
            gaps += (planner.no_cases(work, "This prompt passes none of the cases that it shares with others."),)
        parts.append(replace(work.report(), cases=tuple(cases), gaps=gaps))
    return tuple(parts)


def _ever_passes(case: CaseResult) -> bool:
    return case.outcome not in BLOCKING and any(sample.status == "pass" for sample in case.head)
