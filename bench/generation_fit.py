"""Makes a suite that was written for the base's variables fill the head's too."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from typing import Any

from msgspec import Struct

from bench import generation_prompts as prompts
from bench.asking import Asker, record, text
from bench.cases import Case
from bench.generation import Brief, as_text
from bench.passages import MESSAGE, described, places
from bench.requests import slots
from bench.results import NoEvidence
from scanner.inventory import Variant

_NO_NEWS = '{"status": "ok"}'


class _Values(Struct):
    values: dict[str, Any]


async def fitted(asker: Asker, brief: Brief, cases: Sequence[Case], head: Variant) -> list[Case]:
    """A renamed variable keeps its value, and a new one gets one value for the whole suite. Raises NoEvidence."""
    old, new = ({n: t for n, t in places(side).items() if n not in brief.values} for side in (brief.variant, head))
    renamed = renames(old, new)
    added = [name for name in new if name not in old and name not in renamed]
    known = {name: value for name, value in brief.values.items() if name in places(brief.variant) | places(head)}
    shared = known | (await _values(asker, head, added) if added and cases else {})
    # A call with no result would end the conversation, and a new tool would then look like a missing answer.
    tools = {tool.name: _NO_NEWS for side in (brief.variant, head) for tool in side.tools or () if not tool.handoff}
    ready = []
    for case in cases:
        values = shared | case.vars | {name: case.vars[was] for name, was in renamed.items()}
        ready.append(_with_input(replace(case, tool_results=tools | case.tool_results), values, brief.variant, head))
    return ready


def renames(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """For each new place, the vanished one whose name and surroundings are most like its own, while any is left."""

    def likeness(pair: tuple[str, str]) -> float:
        now, was = pair
        return 2 * SequenceMatcher(None, new[now], old[was]).ratio() + SequenceMatcher(None, now, was).ratio()

    pairs = [(now, was) for now in new if now not in old for was in old if was not in new]
    found: dict[str, str] = {}
    for now, was in sorted(pairs, key=likeness, reverse=True):
        if now not in found and was not in found.values():
            found[now] = was
    return found


def _with_input(case: Case, values: dict[str, str], base: Variant, head: Variant) -> Case:
    """The user's message is the case's `input`, and so is the value of a prompt's only variable."""
    if len(case.vars) == 1 and all(len(places(side)) == 1 for side in (base, head)):
        simple = replace(case, input=next(iter(case.vars.values())), vars={})
        if not any(slots(side, simple).unfilled for side in (base, head)):
            return simple
    return replace(case, input=values.get(MESSAGE), vars={n: v for n, v in values.items() if n != MESSAGE})


async def _values(asker: Asker, head: Variant, names: list[str]) -> dict[str, str]:
    schema = record(values=record(**dict.fromkeys(names, text(300, 1))))
    reply = await asker.ask(prompts.VALUES, described(head) | {"fill": names}, schema, _Values)
    if reply is None or not reply.values.keys() >= set(names):
        raise NoEvidence(f"No value could be generated for {', '.join(names)}. Give it under `vars` in a library file.")
    return {name: as_text(reply.values[name]) for name in names}
