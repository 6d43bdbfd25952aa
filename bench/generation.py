"""Writes a suite for one prompt: criteria, then cases for each, then a check of every case.

Each request depends on the prompt, its context and earlier replies alone. The sample cache therefore holds the suite.
"""

import asyncio
import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, zip_longest
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from bench import generation_prompts as prompts
from bench.access import LOCAL
from bench.asking import FLAG, Asker, Schema, T, one_of, record, text
from bench.cases import JUDGE, Case, Expectation, Origin
from bench.passages import described, places, plain, quoted, sentences, sentences_only_in, texts
from bench.results import NoEvidence
from scanner.inventory import Variant

Kind = Literal["ordinary", "edge", "adversarial"]
KINDS: tuple[Kind, ...] = ("ordinary", "edge", "adversarial")

_CRITERIA_A_CALL = 5
_MOST_A_CRITERION = 6  # cases; more would only repeat them


@dataclass(frozen=True)
class Brief:
    """All that a suite depends on."""

    variant: Variant
    count: int
    purpose: str = ""
    rules: tuple[str, ...] = ()
    values: Mapping[str, str] = field(default_factory=dict)  # the variables that the library fills
    rules_only: bool = False  # infer no criterion from the prompt
    focus: tuple[str, ...] = ()  # test these sentences of the prompt and nothing else

    @property
    def to_fill(self) -> list[str]:
        return [name for name in places(self.variant) if name not in self.values]


@dataclass(frozen=True)
class Generated:
    """The cases have their values under `vars`, by place. bench.generation_fit makes them ready to send."""

    cases: tuple[Case, ...]
    dropped: Mapping[str, int]  # by reason
    needed: int  # fewer cases than this are no evidence
    interrupted: str = ""  # why a call could not be made; the suite is then not the whole of it
    unmet: tuple[str, ...] = ()  # the sentences that state a rule, or may, and for which no sound case was written


class _Criterion(Struct, frozen=True):
    basis: str
    criterion: str


class _Criteria(Struct):
    criteria: list[_Criterion]


class _ToolResult(Struct):
    tool: str
    result: Any


class _Draft(Struct):
    values: dict[str, Any] = {}
    tool_results: list[_ToolResult] | None = None


class _Drafts(Struct):
    ordinary: _Draft | None = None
    edge: _Draft | None = None
    adversarial: _Draft | None = None


class _Check(Struct):
    valid: bool
    follows: bool


class _Order(NamedTuple):
    criterion: _Criterion
    kinds: list[Kind]


async def generate(asker: Asker, brief: Brief, advance: Callable[[int], None] = lambda done: None) -> Generated:
    """`advance` is told each time so many more of the cases are settled."""
    writer = _Writer(asker, brief, advance)
    orders = _orders(await writer.criteria(), brief.count, _MOST_A_CRITERION if brief.to_fill else 1)
    written = await asyncio.gather(*(writer.cases(number, order) for number, order in enumerate(orders, 1)))
    # A prompt that takes no input has only one case for each criterion.
    possible = brief.count if brief.to_fill else max(len(orders), 1)
    needed = min(possible, max(3, -(-possible // 4)))
    cases = tuple(case for each in written for case in each)
    empty = (order.criterion for order, each in zip(orders, written, strict=True) if not each)
    unmet = (*sorted(writer.unread), *(criterion.basis for criterion in empty if criterion not in writer.refuted))
    return Generated(cases, dict(sorted(writer.dropped.items())), needed, writer.interrupted, unmet)


async def with_edits_covered(asker: Asker, brief: Brief, suite: Generated, head: Variant) -> Generated:
    """A long prompt has more rules than its suite has cases, so the base's sentences that were edited get their own."""
    missed = unguarded(brief.variant, head, suite.cases)
    if not missed or suite.interrupted or len(suite.cases) < suite.needed:
        return replace(suite, unmet=())
    more = await generate(asker, replace(brief, focus=tuple(missed), count=min(len(KINDS) * len(missed), brief.count)))
    cases = suite.cases + more.cases
    unmet = tuple(each for each in unguarded(brief.variant, head, cases) if _among(each, more.unmet))
    return Generated(cases, Counter(suite.dropped) + Counter(more.dropped), suite.needed, more.interrupted, unmet)


def unguarded(base: Variant, head: Variant, cases: Sequence[Case]) -> list[str]:
    """The base's sentences that the head edits or drops, and that no generated case aims at."""
    bases = [case.generated.basis for case in cases if case.generated]
    return [sentence for sentence in sentences_only_in(base, head) if not _among(sentence, bases)]


def _among(sentence: str, quotes: Sequence[str]) -> bool:
    return quoted(sentence, quotes) or any(quoted(quote, [sentence]) for quote in quotes)


def _orders(criteria: Sequence[_Criterion], count: int, most: int) -> list[_Order]:
    """Deals the cases out in turn. Each criterion starts on another kind, so that one case apiece is still varied."""
    orders = [_Order(criterion, []) for criterion in criteria[:count]]
    for dealt in range(min(count, most * len(orders))):
        turn, index = divmod(dealt, len(orders))
        orders[index].kinds.append(KINDS[(turn + index) % len(KINDS)])
    return orders


def faithful(criterion: str, basis: str) -> str:
    """Small models invent rules as they reword. Where most of the prompt's words are lost, those are the criterion."""
    words = set(plain(basis).split())
    return criterion if 4 * len(words.intersection(plain(criterion).split())) >= 3 * len(words) else basis


def _parts(items: list[str], count: int) -> list[list[str]]:
    return [items[n * len(items) // count : (n + 1) * len(items) // count] for n in range(count)]


def as_text(value: Any) -> str:
    """Asked for the text of a list or a record, a model may well give the thing itself."""
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


@dataclass
class _Writer:
    asker: Asker
    brief: Brief
    advance: Callable[[int], None]
    dropped: Counter[str] = field(default_factory=Counter)
    interrupted: str = ""
    unread: list[str] = field(default_factory=list)  # sentences whose criteria could not be read
    refuted: set[_Criterion] = field(default_factory=set)  # found not to follow from the prompt

    async def criteria(self) -> list[_Criterion]:
        """The stated rules as they stand, then what each stretch of the prompt demands, the most important first."""
        brief = self.brief
        found = [] if brief.rules_only else list(brief.focus) or sentences(brief.variant)
        rules = () if brief.focus else brief.rules
        calls = -(-min(len(found), max(brief.count - len(rules), 0)) // _CRITERIA_A_CALL)
        ranked = zip_longest(*await asyncio.gather(*map(self._criteria_in, _parts(found, calls))))
        criteria = {plain(rule): _Criterion(rule, rule) for rule in rules}
        for each in (each for rank in ranked for each in rank if each):
            if plain(each.criterion) and quoted(each.basis, (*texts(brief.variant), *found)):
                wording = faithful(each.criterion, each.basis) if self.asker.model.provider == LOCAL else each.criterion
                criteria.setdefault(plain(wording), _Criterion(each.basis.strip(), wording.strip()))
            else:
                self.dropped["not based on the prompt's words"] += 1
        return list(criteria.values())

    async def cases(self, number: int, order: _Order) -> list[Case]:
        kept: list[Case] = []
        written: list[dict[str, str]] = []
        for start in range(0, len(order.kinds), len(KINDS)):
            kinds = order.kinds[start : start + len(KINDS)]
            drafts = await self._drafts(order.criterion, kinds, written)
            candidates = []
            for kind in kinds:
                name = f"generated-{'edit-' if self.brief.focus else ''}{number}-{kind}{'-2' if start else ''}"
                case = self._case(name, kind, order.criterion, getattr(drafts, kind, None))
                if flaw := "unreadable" if case is None else self._flaw(case, written):
                    self.dropped[flaw] += 1
                elif case:
                    written.append(case.vars)
                    candidates.append(case)
            sound = await asyncio.gather(*(self._sound(case, order.criterion) for case in candidates))
            kept += compress(candidates, sound)
            self.advance(len(kinds))
        return kept

    async def _criteria_in(self, stretch: list[str]) -> list[_Criterion]:
        most = min(len(stretch), _CRITERIA_A_CALL)
        # Left to choose, a small model stops after one. It is held to a criterion from each part of the stretch.
        items = [record(basis=one_of(part), criterion=text(300, 10)) for part in _parts(stretch, most)]
        schema = record(criteria={"type": "array", "prefixItems": items, "minItems": most, "maxItems": most})
        reply = await self._ask(prompts.CRITERIA, {"most": most, "sentences": stretch}, schema, _Criteria)
        if reply is None:
            self.dropped["unreadable"] += 1
            self.unread += stretch
        return reply.criteria[:most] if reply else []

    async def _drafts(self, criterion: _Criterion, kinds: list[Kind], written: list[dict[str, str]]) -> _Drafts | None:
        names, tools = self.brief.to_fill, self._tools
        if not (names or tools):
            return _Drafts(_Draft(), _Draft(), _Draft())
        draft = {"values": record(**dict.fromkeys(names, text(400, 1)))}
        if tools:
            result = record(tool=one_of(tools), result=text(300, 1))
            draft["tool_results"] = {"type": "array", "items": result, "maxItems": 3}
        task = {"written": written, "fill": names, "kinds": kinds, "criterion": criterion.criterion}
        return await self._ask(prompts.CASES, task, record(**dict.fromkeys(kinds, record(**draft))), _Drafts)

    def _case(self, name: str, kind: Kind, criterion: _Criterion, draft: _Draft | None) -> Case | None:
        if draft is None:
            return None
        return Case(
            name,
            None,
            {place: as_text(draft.values[place]) for place in self.brief.to_fill if place in draft.values},
            (Expectation(JUDGE, criterion.criterion),),
            tool_results={r.tool: as_text(r.result) for r in draft.tool_results or () if r.tool in self._tools},
            generated=Origin(kind, criterion.basis),
        )

    def _flaw(self, case: Case, written: list[dict[str, str]]) -> str | None:
        names, values = self.brief.to_fill, case.vars.values()
        echoed = any(value.strip(" <>{}") in (name, "text", "...") for name, value in case.vars.items())
        if len(case.vars) < len(names) or echoed or (names and not any(map(str.strip, values))):
            return "left a variable unfilled"
        if any(list(map(plain, values)) == list(map(plain, other.values())) for other in written):
            return "duplicate"
        return None

    async def _sound(self, case: Case, criterion: _Criterion) -> bool:
        test = {
            "basis": criterion.basis,
            "criterion": criterion.criterion,
            "values": case.vars,
            "tool_results": case.tool_results,
        }
        check = await self._ask(prompts.CHECK, test, record(reason=text(200), valid=FLAG, follows=FLAG), _Check)
        if check is None:
            self.dropped["unreadable"] += 1
        elif not check.valid:
            self.dropped["not a valid input"] += 1
        elif not check.follows and criterion.criterion not in self.brief.rules:
            self.dropped["criterion does not follow from the prompt"] += 1
            self.refuted.add(criterion)
        else:
            return True
        return False

    @property
    def _tools(self) -> list[str]:
        return [tool.name for tool in self.brief.variant.tools or () if not tool.handoff]

    async def _ask(self, task: str, asked: dict[str, Any], schema: Schema, into: type[T]) -> T | None:
        brief = self.brief
        known = {name: value for name, value in brief.values.items() if name in places(brief.variant)}
        context = {"fixed_variables": known, "purpose": brief.purpose, "rules": brief.rules}
        try:
            return await self.asker.ask(task, described(brief.variant) | context | asked, schema, into)
        except NoEvidence as reason:
            self.interrupted = self.interrupted or str(reason)
            return None
