from math import comb

import pytest
from msgspec.structs import replace

from bench.results import Answer, CaseResult, Sample
from pipeline.quality import blind_share, system_reports, wilson
from pipeline.report import ComponentReport

PASS, FAIL = Sample("pass", Answer("", (), 100, 0.001)), Sample("fail", Answer("", (), 300, 0.003))
MISSING = Sample("missing", None, "Time-out.")


def part(*cases, component="c"):
    """Each case is its base's samples, its head's and its outcome."""
    results = (CaseResult(str(n), "", {}, "f", 1, outcome, base, head) for n, (base, head, outcome) in enumerate(cases))
    return ComponentReport("s", "S", component, component, "a.py", 1, "changed", cases=tuple(results))


FINE = (PASS,), (PASS,), "passed"


def test_samples_drawn_to_confirm_a_suspicion_do_not_count():
    (system,) = system_reports([part(FINE, FINE, FINE, ((PASS,) * 9, (FAIL,) * 9, "regressed"))])
    assert (system.base.quality.rate, system.head.quality.rate) == (1, 0.75)
    assert (system.base.cost_per_1000_usd, system.head.cost_per_1000_usd) == (1, 1.5)
    assert system.head.median_latency_ms == 100


@pytest.mark.parametrize("sample", [PASS, FAIL])
def test_losing_a_sample_never_raises_the_score_or_narrows_the_interval(sample):
    known, lost = (system_reports([part(FINE, ((PASS,), (each,), "flaky"))])[0].head for each in (sample, MISSING))
    assert lost.quality.rate <= known.quality.rate
    assert lost.quality.low <= known.quality.low and lost.quality.high >= known.quality.high


def test_the_sides_are_compared_on_the_same_cases():
    changed = (PASS,), (FAIL,), "changed"
    (system,) = system_reports([part(FINE, changed), part(((), (FAIL,), "failed"), component="new")])
    assert (system.base.quality.rate, system.head.quality.rate, system.unpaired.quality.rate) == (1, 1, 0)


def test_variants_that_share_their_cases_do_not_narrow_the_interval():
    (one,), (five,) = system_reports([part(FINE, FINE)]), system_reports([part(FINE, FINE)] * 5)
    assert (five.head.quality.low, five.blind_share) == (one.head.quality.low, one.blind_share)


def test_one_unpriced_answer_makes_the_cost_unknown():
    unpriced = replace(PASS, answer=Answer(""))
    assert system_reports([part(FINE, ((PASS,), (unpriced,), "passed"))])[0].head.cost_per_1000_usd is None


@pytest.mark.parametrize("rate", [0.4, 0.75, 0.9, 0.98])
def test_the_interval_holds_the_true_rate_about_as_often_as_it_says(rate):
    holding = [passed for passed in range(31) if wilson(passed / 30, 30)[0] <= rate <= wilson(passed / 30, 30)[1]]
    covered = sum(comb(30, passed) * rate**passed * (1 - rate) ** (30 - passed) for passed in holding)
    assert covered > (0.93 if rate < 0.95 else 0.87)  # it falls short next to 100%, as docs/report.md says


@pytest.mark.parametrize("cases", [1, 20, 1000])
def test_a_fault_at_the_blind_share_is_missed_one_time_in_twenty(cases):
    assert (1 - blind_share(cases)) ** cases == pytest.approx(0.05, abs=0.002)
