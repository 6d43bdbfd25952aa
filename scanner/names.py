"""Readable, distinct names for systems, made from the names in the code."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from msgspec.structs import replace

from scanner.grouping import grouped
from scanner.inventory import Component, System

# Words that say what kind of thing it is, and nothing about this one.
_GENERIC = re.compile(
    r"actions?|agents?|ai|answer|api|apps?|async|backend|base|build|builder|call|chain|client|compiled?|completions?"
    r"|constructor|core|create|crew|data|default|execute|flow|frontend|get|graph|groupchat|handler?|helpers?|index|init"
    r"|invoke|lib|llms?|main|make|mastra|models?|my|nodes?|object|output|packages|pages?|post|res|resp|response|results?"
    r"|root|routes?|run|server|services?|src|stream|text|tools|utils?|workflows?|v?\d+"
)
_ACRONYMS = "AI API CLI CSV FAQ GPT HTML ID JSON LLM MCP OCR PDF QA RAG SDK SEO SQL UI URL"
_BRANDS = "Anthropic Claude Gemini GitHub Groq LangChain LangGraph Ollama OpenAI"
_SPELLINGS = {word.lower(): word for word in f"{_ACRONYMS} {_BRANDS}".split()}
_SAYS_ITS_KIND = re.compile(r"(agent|assistant|bot|chain|crew|flow|graph|pipeline|team)s?\b", re.IGNORECASE)


def _words(identifier: str) -> list[str]:
    return re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[^\W_A-Z]+", identifier.replace("OpenAI", "Openai"))


def readable(identifier: str) -> str:
    words = _words(identifier.lower() if identifier.isupper() and "_" in identifier else identifier)
    phrase = " ".join(
        word if word.isupper() and len(word) > 1 else _SPELLINGS.get(word.lower(), word.lower()) for word in words
    )
    return phrase[:1].upper() + phrase[1:]


@lru_cache(maxsize=4096)
def is_telling(identifier: str) -> bool:
    return any(not _GENERIC.fullmatch(word.lower()) for word in _words(identifier))


def path_names(file: str) -> list[str]:
    """The file's name without its extension, then its folders from the nearest."""
    return file.rpartition(".")[0].split("/")[::-1]


def _own_name(component: Component) -> str:
    """The declared name, or else the nearest telling variable, function or class."""
    name = component.name or ""
    if is_telling(name):
        return " ".join(name.split()) if " " in name else readable(name)
    return readable(next(filter(is_telling, component.symbol.split(".")[::-1]), ""))


def system_name(members: Sequence[Component]) -> str:
    """The first member is the entry point."""
    entry, *others = members
    if own := _own_name(entry):
        return own
    steps = list(dict.fromkeys(filter(None, map(_own_name, others))))
    if topic := readable(next(filter(is_telling, path_names(entry.file)), "")) or _shared_word(steps):
        return topic if entry.kind == "call" or _SAYS_ITS_KIND.search(topic) else f"{topic} {entry.kind}"
    if steps:
        listed = ", ".join(steps[:2]) + (f" and {len(steps) - 2} more" if len(steps) > 2 else "")
        return f"{entry.kind.capitalize()}: {listed}"
    plain = entry.name or "", *entry.symbol.split(".")[::-1], *path_names(entry.file), entry.kind
    return next(filter(None, map(readable, plain)))


def _shared_word(steps: list[str]) -> str:
    """The word that most steps are named with, such as "email", unless it only opens them, as a verb does."""
    words = [step.lower().split() for step in steps]
    counts = Counter(word for step in words for word in dict.fromkeys(step) if len(word) > 3 and is_telling(word))
    nouns = {word for step in words for word in step[1:]}
    shared = (word for word, count in counts.most_common() if word in nouns and count >= max(2, len(steps) / 2))
    return readable(next(shared, ""))


def distinctly_named(systems: Iterable[System]) -> tuple[System, ...]:
    """Tell systems of one name apart by the least that does so and, failing that, by a number."""
    listed = list(systems)
    names = [system.name for system in listed]
    for namesakes in grouped(range(len(listed)), lambda number: names[number].casefold()).values():
        qualifiers = _qualifiers([listed[number].components[0] for number in namesakes])
        for number, qualifier in zip(namesakes, qualifiers, strict=True):
            names[number] += f" ({qualifier})" if qualifier else ""
    taken = {name.casefold() for name in names}
    for first, *rest in grouped(range(len(listed)), lambda number: names[number].casefold()).values():
        count = 1
        for number in rest:
            while names[number].casefold() in taken:
                count += 1
                names[number] = f"{names[first]} {count}"
            taken.add(names[number].casefold())
    return tuple(replace(system, name=name) for system, name in zip(listed, names, strict=True))


def _qualifiers(entries: list[Component]) -> list[str]:
    """The first way of describing them that tells most of them apart; nothing if none does."""
    ways: tuple[Callable[[Component], str], ...] = (
        lambda each: "",
        lambda each: each.file.split("/")[-2:][0],  # its folder
        lambda each: each.file.rpartition("/")[2],
        lambda each: next(filter(is_telling, path_names(each.file)), each.file),
        lambda each: "/".join(each.file.split("/")[-2:]),
        lambda each: each.symbol.partition(".")[0],
        lambda each: each.symbol,
        lambda each: each.file,
        lambda each: next((variant.model for variant in each.variants if variant.model), ""),
        lambda each: f"{each.file}, {each.symbol}".removesuffix(", "),
    )
    return max(([way(each) for each in entries] for way in ways), key=lambda labels: len(set(labels)))
