"""Shows once a change that reaches several variants of a component and does the same to each."""

from collections import defaultdict

from msgspec.structs import replace

from pipeline.report import ComponentReport, Gap, Report


def folded(report: Report) -> Report:
    """Variants whose cases end differently stay apart. The JSON document keeps every variant and sample."""
    groups = defaultdict(list)
    for part in report.components:
        outcomes = tuple((case.file, case.id, case.outcome) for case in part.cases)
        groups[part.component_id, part.change, part.edits, outcomes].append(part)
    return replace(report, components=tuple(map(_one, groups.values())))


def _one(parts: list[ComponentReport]) -> ComponentReport:
    first = parts[0]
    if len(parts) == 1:
        return first
    gaps: dict[Gap | str, Gap] = {}
    for gap in (gap for part in parts for gap in part.gaps):
        gaps.setdefault(gap.code if gap.suggestion else gap, gap)  # one file to save is enough
    title = first.title.removesuffix(f" ({first.variant})")
    return replace(
        first,
        title=f"{title} ({len(parts)} variants)" if any(part.variant for part in parts) else title,
        gaps=tuple(gaps.values()),
        limitations=tuple(dict.fromkeys(limitation for part in parts for limitation in part.limitations)),
    )
