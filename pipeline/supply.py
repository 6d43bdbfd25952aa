"""Fills the gaps of a variant with values from the library, and judges again whether it can be benched.

What was unknown stays in `Variant.unknowns` once it is filled, so that a change to the code behind it is still noticed.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from bench.overrides import OMIT, Key, Supply
from bench.yaml_nodes import Node
from pipeline.needs import BLOCKING_CODES, named_parts, open_unknowns, reports
from scanner.inventory import Notice, Place, Tool, Variant
from scanner.prompts import Fragment, Message, Part, variables
from scanner.reading.models import split_name
from scanner.reading.variants import prompt_start

Supplies = Mapping[Key, Supply]


def fill(variant: Variant, supplies: Supplies) -> tuple[Variant, dict[Key, Supply]]:
    """Also returns the supplies that met a gap. The others are for something that the code states, or lacks."""
    filling = _Filling(variant, supplies)
    filling.prompt()
    filling.model()
    filling.tools()
    filling.schema()
    filled = filling.variant
    blocked = any(notice.code in BLOCKING_CODES for notice in filled.limitations)
    return replace(filled, eligible=variant.eligible or (bool(filling.used) and not blocked)), filling.used


def overruled(variant: Variant, supplies: Supplies) -> Iterator[Supply]:
    """The tools whose definitions contradict the part that the code does state."""
    for tool in variant.tools or ():
        supply = supplies.get(Key("tool", tool.binding))
        given = supply.value if supply and supply.value != OMIT and tool.parameters is None else {}
        if supply and any(given.get(name, stated) != stated for name, stated in _stated(tool).items()):
            yield supply


def _stated(tool: Tool) -> dict[str, object]:
    """Where a tool could not be read, its name is only what the code calls it."""
    known = {"name": tool.name if tool.name != tool.binding else "", "description": tool.description}
    return {name: value for name, value in (known | {"strict": tool.strict}).items() if value}


@dataclass
class _Filling:
    variant: Variant
    supplies: Supplies
    used: dict[Key, Supply] = field(default_factory=dict)

    def prompt(self) -> None:
        variant, names = self.variant, named_parts(self.variant)
        texts: dict[Part, Part] = {}
        for unknown, name in names.items():
            if supply := self._take(Key("variable", name), f"The text of {name} is supplied by the library."):
                # The empty quote keeps the fixer from taking this for source.
                texts[unknown] = Fragment(supply.value, supply.node.file, supply.node.line, 0, 0, "")
        # The cases carry these, so that one of them can give another value.
        for name in variables(p for m in variant.messages if m.role != "conversation" for p in m.parts):
            self._take(
                Key("variable", name), f"The value of {name} is supplied by the library, unless a case gives one."
            )
        if not texts:
            return
        messages = tuple(Message(m.role, tuple(texts.get(part, part) for part in m.parts)) for m in variant.messages)
        behind = {f"the text behind {name}": unknown for unknown, name in names.items() if unknown in texts}
        start = {"prompt": place} if (place := prompt_start(messages)) else {}
        self.variant = replace(
            self.variant, messages=messages, unknowns=variant.unknowns | behind, places=start | variant.places
        )
        left = [unknown for unknown in names if unknown not in texts]
        self._lift(
            notice
            for notice in variant.limitations
            if notice.code == "unresolved_prompt" and not any(reports(notice, unknown) for unknown in left)
        )

    def model(self) -> None:
        variant = self.variant
        provider, model = variant.provider, variant.model
        if not provider and (supply := self._take(Key("provider"), "The provider, {}, is supplied by the library.")):
            provider = supply.value
        if not model and (supply := self._take(Key("model"), "The model, {}, is supplied by the library.")):
            routed, bare = split_name(supply.value, provider or "", routes=True)
            # A provider that is known stays. To one such as OpenRouter, a prefix is part of the name.
            keeps = provider and routed not in (provider, "local")
            provider, model = (provider, supply.value) if keeps else (routed, bare)
            self._place("model", supply.node)
        if (provider, model) == (variant.provider, variant.model):
            return
        self.variant = replace(self.variant, provider=provider, model=model)
        if model:
            self.variant = replace(self.variant, default_model=None)
            codes = ("unresolved_model", "unresolved_provider", "default_model")
            self._lift(notice for notice in variant.limitations if notice.code in codes)
            if not provider:
                node = self.used[Key("model")].node
                self._note("unresolved_provider", f"Nothing says which provider serves {model}.", node)

    def tools(self) -> None:
        gaps = {what: each for what, each in open_unknowns(self.variant).items() if what.startswith("tool")}
        listed = {tool.binding: tool for tool in self.variant.tools or ()}
        single = {what.removeprefix("tool "): what for what in gaps if what.startswith("tool ")}
        tools, filled = dict(listed), set()
        for binding, what in single.items():
            if self._define(tools, Key("tool", binding)):
                filled.add(what)
        if lists := [what for what in gaps if what not in single.values()]:
            known = {"", *listed, *single}
            others = [key for key in self.supplies if key.kind == "tool" and key.name not in known]
            if [key for key in others or [Key("tool")] if self._define(tools, key)]:
                filled.update(lists)
        if not filled:
            return
        unlisted = self.variant.tools is None and "tools" not in filled
        self.variant = replace(self.variant, tools=None if unlisted else tuple(tools.values()))
        self._lift(
            notice
            for notice in self.variant.limitations
            if notice.code == "unresolved_tools"
            and not any(reports(notice, unknown, what) for what, unknown in gaps.items() if what not in filled)
        )

    def schema(self) -> None:
        message = "The output schema is supplied by the library."
        if "output_schema" in open_unknowns(self.variant) and (supply := self._take(Key("output_schema"), message)):
            self.variant = replace(self.variant, output_schema=supply.value)
            self._place("output_schema", supply.node)
            self._lift(notice for notice in self.variant.limitations if notice.code == "unresolved_schema")

    def _define(self, tools: dict[str, Tool], key: Key) -> bool:
        given = key if key in self.supplies else Key("tool")
        if not (supply := self.supplies.get(given)):
            return False
        if supply.value == OMIT:
            subject = f"the tool {key.name}" if key.name else "the tools, which could not be listed"
            self._take(given, f"The library chooses to bench without {subject}.")
            tools.pop(key.name, None)
        else:
            self._take(given, f"The definition of the tool {key.name} is supplied by the library.")
            read = tools.get(key.name, Tool(key.name, key.name))
            tools[key.name] = tool = replace(read, **supply.value | _stated(read))
            self._place(f"tool {tool.name}", supply.node)
        return True

    def _take(self, key: Key, message: str) -> Supply | None:
        if supply := self.supplies.get(key):
            self.used[key] = supply
            self._note("supplied", message if key.name else message.replace("{}", str(supply.value)), supply.node)
        return supply

    def _note(self, code: str, message: str, node: Node) -> None:
        notices = (*self.variant.limitations, Notice(code, message, node.file, node.line))
        self.variant = replace(self.variant, limitations=tuple(dict.fromkeys(notices)))

    def _place(self, aspect: str, node: Node) -> None:
        self.variant = replace(self.variant, places=self.variant.places | {aspect: Place(node.file, node.line)})

    def _lift(self, notices: Iterator[Notice]) -> None:
        lifted = set(notices)
        self.variant = replace(self.variant, limitations=tuple(n for n in self.variant.limitations if n not in lifted))
