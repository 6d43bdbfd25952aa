"""What can show that two components are the same one at different times, and how much each sign counts."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from scanner.inventory import Component
from scanner.names import is_telling, path_names
from scanner.prompts import Fragment, Hole

Traits = frozenset[str]


@dataclass(eq=False)
class Evidence:
    """Most components are settled by place and request alone, so the rest is worked out on demand."""

    component: Component

    @cached_property
    def place(self) -> tuple[str, ...]:
        each = self.component
        return each.file, each.symbol, each.kind, each.name or ""

    @cached_property
    def texts(self) -> list[str]:
        """The text of each message, less layout and the names of variables."""
        messages = (message.parts for variant in self.component.variants for message in variant.messages)
        texts = ("".join(part.text if isinstance(part, Fragment) else " " for part in parts) for parts in messages)
        return [" ".join(text.split()) for text in texts if text.strip()]

    @cached_property
    def wording(self) -> str:
        return "\n".join(self.texts)

    @cached_property
    def request(self) -> tuple[str, str, Traits, Traits]:
        return self.component.framework, self.wording, self.abilities, self.settings

    @cached_property
    def phrases(self) -> Traits:
        words = re.findall(r"\w+", self.wording.casefold())
        return frozenset([*words, *map(" ".join, pairwise(words))])

    @cached_property
    def abilities(self) -> Traits:
        """The tools that it offers and the fields that it asks for."""
        variants = self.component.variants
        tools = (f"tool:{tool.name}" for v in variants for tool in v.tools or () if not tool.handoff)
        schemas = ((v.output_schema or {}).get("properties") for v in variants)
        return frozenset([*tools, *(f"field:{key}" for keys in schemas if isinstance(keys, dict) for key in keys)])

    @cached_property
    def inputs(self) -> Traits:
        parts = (part for v in self.component.variants for message in v.messages for part in message.parts)
        return frozenset(f"input:{part.name}" for part in parts if isinstance(part, Hole))

    @cached_property
    def settings(self) -> Traits:
        variants = self.component.variants
        parameters = (json.dumps(item) for v in variants for item in v.parameters.items())
        return frozenset([*(f"model:{v.model}" for v in variants if v.model), *parameters])

    @cached_property
    def path_ends(self) -> Traits:
        """What stays of its path when a folder above it moves."""
        steps = self.component.file.rpartition(".")[0].split("/")
        return frozenset("/".join(steps[-length:]) for length in (1, 2, 3))

    @cached_property
    def handles(self) -> frozenset[tuple[str, ...]]:
        """The ways in which a person would refer to it. `POST` in `route.ts` is none, but in `chat/route.ts` it is."""
        file, symbol, kind, name = self.place
        nearest = next(filter(is_telling, symbol.split(".")[::-1]), "")
        module = next(filter(is_telling, path_names(file)), "")
        handles = {
            ("name", name): is_telling(name),
            ("symbol", symbol): nearest,
            ("name in file", file, name): name,
            ("symbol in file", file, symbol): symbol,
            ("nearest in file", file, nearest): nearest,
            ("symbol in module", module, path_names(file)[0], symbol): module,
        }
        return frozenset((kind, *handle) for handle, applies in handles.items() if applies)


Pairs = dict[Evidence, Evidence]  # from new to old


def overlap(one: Traits, other: Traits) -> float:
    """From 0 to 1 (Dice's coefficient). Having nothing in common with nothing is no evidence."""
    return 2 * len(one & other) / (len(one) + len(other)) if one and other else 0


def closeness(old: Evidence, new: Evidence, common: Traits) -> float:
    """Ranks rivals for one component. Phrases in `common` count for less, as any new prompt might have them."""
    before, after = old.component, new.component
    return (
        overlap(old.phrases, new.phrases)
        + 4 * overlap(old.phrases - common, new.phrases - common)
        + 2 * overlap(frozenset(old.texts), frozenset(new.texts))
        + 2 * overlap(old.abilities, new.abilities)
        + overlap(old.inputs, new.inputs)
        + overlap(old.settings, new.settings) / 2
        + (old.request == new.request)
        + 2 * (before.name is not None and before.name == after.name)
        + 2 * (before.symbol == after.symbol)
        + 2 * (before.file == after.file)
        + len(old.path_ends & new.path_ends) / 2
    )
