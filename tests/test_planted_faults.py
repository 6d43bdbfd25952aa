from benchmarks.planted_faults import KINDS, PROMPTS, application
from tests.scanner.scanning import prompts_of


def test_there_are_twenty_edits_of_each_kind_and_each_applies_in_one_place():
    for kind in KINDS:
        assert [entry["prompt"].count(old) for entry in PROMPTS for old, _ in entry[kind]] == [1] * 20


def test_the_scanner_reads_each_prompt_as_written():
    for entry in PROMPTS:
        assert prompts_of({"app.py": application(entry["prompt"], "openai:m")}) == [entry["prompt"]]
