"""Freezes what a result rests on, so that it can be read after the library and the models have moved on."""

import hashlib
import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from bench.access import ModelAccess
from bench.budget import Budget
from bench.cases import JUDGE, Case, Expectation
from bench.requests import model_of
from bench.results import CaseResult, NoEvidence
from pipeline.changes import fingerprint
from pipeline.quality import system_reports
from pipeline.report import FrozenCase, FrozenSuite, Manifest, Report
from scanner.inventory import Variant

if TYPE_CHECKING:
    from pipeline.review import Benched


def finish(report: Report, benched: Sequence["Benched"], access: ModelAccess, budget: Budget) -> Report:
    """Fills in the figures, the stand-ins and the manifest. `access` is the mapped one, as the bench used it."""
    suites = tuple(_suite(each, access) for each in benched)
    manifest = Manifest(report.base, report.head, budget.max_calls, budget.budget_usd, suites)
    return replace(report, systems=system_reports(report.components), manifest=manifest)


def _suite(benched: "Benched", access: ModelAccess) -> FrozenSuite:
    base, head = benched.base, benched.head
    judged = any(case.rules or any(each.kind == JUDGE for each in case.expect) for case in benched.cases)
    judge = str(access.judge_model) if access.judge_model else _model(base or head, access)
    return FrozenSuite(
        benched.component.id,
        head.label if len(benched.component.variants) > 1 else "",
        _digest(base) if base else None,
        _digest(head),
        _model(base, access) if base else None,
        _model(head, access),
        judge if judged else None,
        tuple(map(_frozen, benched.cases)),
        tuple(result.id for result in benched.results if _cut_short(result)),
    )


def _digest(variant: Variant) -> str:
    return hashlib.sha256(fingerprint(variant).encode()).hexdigest()


def _model(variant: Variant, access: ModelAccess) -> str | None:
    try:
        return str(model_of(variant))
    except NoEvidence:
        return None


def _frozen(case: Case) -> FrozenCase:
    # As JSON has them, so that a stored report equals the one that was stored.
    expect = tuple(Expectation(each.kind, json.loads(json.dumps(each.value))) for each in case.expect)
    given = case.input, case.vars, case.turns, case.tool_results
    return FrozenCase(case.id, case.file, case.line, *given, expect, case.rules, case.purpose, case.generated)


def _cut_short(result: CaseResult) -> bool:
    reasons = (sample.reason for sample in (*result.base, *result.head) if sample.status == "missing")
    return any("(max_calls)" in reason or "(budget_usd)" in reason for reason in reasons)
