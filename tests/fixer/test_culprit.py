import random

import pytest

from bench.cases import Case
from bench.runner import no_progress
from fixer.culprit import cures
from fixer.edits import Edit
from fixer.fix import NoFix

EDITS = [Edit(0, 0, range(0), range(i, i + 1), "", name) for i, name in enumerate("abcd")]
CASES = [Case(name, None, {}, ()) for name in ("x", "y")]


async def first_cure(passes):
    async def trial(edits, case):
        return passes({edit.removed for edit in edits}, case.id)

    found = [sorted(edit.removed for edit in edits) async for edits in cures(EDITS, CASES, trial, no_progress)]
    return found[0]


async def test_one_edit_that_cures_all_beats_two_that_cure_some():
    assert await first_cure(lambda gone, case: "c" in gone or {"x": "a", "y": "b"}[case] in gone) == ["c"]


async def test_edits_that_each_cure_some_are_combined_without_a_spare():
    found = await first_cure(lambda gone, case: bool(gone & {"x": {"a", "b"}, "y": {"d"}}[case]))
    assert found == ["b", "d"]


async def test_a_case_that_nothing_cures_is_named():
    with pytest.raises(NoFix, match=r"any one of its 4 prompt edits does not cure y\."):
        await first_cure(lambda gone, case: case == "x" and "a" in gone)


async def test_a_combination_is_tested_as_a_whole():
    with pytest.raises(NoFix, match="together they do not cure all"):
        await first_cure(lambda gone, case: gone == {{"x": "a", "y": "b"}[case]})


async def test_noise_seldom_hides_the_culprit_and_never_blames_another_edit():
    rng, found = random.Random(5), []
    for _ in range(200):
        try:
            found.append(await first_cure(lambda gone, case: rng.random() < (0.95 if "c" in gone else 0.1)))
        except NoFix:
            continue
    assert len(found) >= 194
    assert all(edits == ["c"] for edits in found)
