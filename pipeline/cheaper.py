"""Lower-priced models that could stand where another does.

The price list does not say what a model is for, nor reliably whether it is still served. So names decide: a candidate
is of the same family and no older generation, and differs only by words that give a size.
"""

import re

from pipeline.price_list import Listed

_SIZES = {"b", "flash", "haiku", "instant", "lite", "mini", "nano", "o", "opus", "small", "sonnet"}
_VERSION = re.compile(r"(?<![\d.])(\d{1,2})(?![\db])(?:[.-](\d{1,2})(?![\db]))?")
_WORTH_TRYING = 0.75  # of the price, at most, for reading and for writing
_MOST = 3


def cheaper(model: Listed, others: list[Listed]) -> list[Listed]:
    """The nearest generation first."""
    found: dict[str, Listed] = {}
    for other in others:
        if other.offered and _saves(other, model) and _related(other.id, model.id):
            found.setdefault(other.id, other)
    return sorted(found.values(), key=lambda each: (_version(each.id), -(each.written_usd or 0), each.id))[:_MOST]


def _saves(other: Listed, model: Listed) -> bool:
    rates = (other.read_usd, model.read_usd), (other.written_usd, model.written_usd)
    return all(new and old and new <= _WORTH_TRYING * old for new, old in rates)


def _related(other: str, own: str) -> bool:
    words, own_words = (re.findall("[a-z]+", name.lower()) for name in (other, own))
    return words[:1] == own_words[:1] and _SIZES.union(own_words).issuperset(words) and _version(other) >= _version(own)


def _version(name: str) -> tuple[int, ...]:
    found = _VERSION.search(name)
    return tuple(int(number or 0) for number in found.groups()) if found else ()
