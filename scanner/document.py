"""The inventory as the JSON document that `scan --json` prints and `--previous` reads."""

import json
from collections import Counter
from typing import Any

import msgspec

from scanner.errors import InputError
from scanner.inventory import Component, Inventory, Tool, Variant
from scanner.prompts import display, variables
from scanner.reading.variants import main_prompt

SCHEMA_VERSION = 1


def inventory_document(inventory: Inventory) -> dict[str, Any]:
    """Everything in the inventory, and beside it the summaries that most readers want."""
    document: dict[str, Any] = {"schema_version": SCHEMA_VERSION, **msgspec.to_builtins(inventory)}
    document["systems"] = [
        {
            **msgspec.to_builtins(system),
            "runtime_verified": False,
            "components": list(map(_component, system.components)),
        }
        for system in inventory.systems
    ]
    return document


def _component(component: Component) -> dict[str, Any]:
    first = component.variants[0] if component.variants else Variant()
    equipped = next((variant for variant in component.variants if variant.tools != ()), first)
    whole: dict[str, Any] = msgspec.to_builtins(component)
    variants = whole.pop("variants")
    return whole | {
        "model": None if any(notice.code == "model_choice" for notice in first.limitations) else first.model,
        "prompt": _prompt(first),
        "tools": None if equipped.tools is None or "tools" in equipped.unknowns else _bindings(equipped.tools),
        "eligible": component.eligible,
        "limitations": msgspec.to_builtins(component.limitations),
        "variants": [
            {"prompt": _prompt(each), **written} for each, written in zip(component.variants, variants, strict=True)
        ],
    }


def _bindings(tools: tuple[Tool, ...]) -> list[str]:
    return [tool.binding for tool in tools if not tool.handoff]


def _prompt(variant: Variant) -> dict[str, Any] | None:
    message, place = main_prompt(variant.messages), variant.places.get("prompt")
    if message is None or place is None:
        return None
    return {
        "file": place.file,
        "line": place.line,
        "text": display(message.parts),
        "variables": variables(message.parts),
    }


def read_inventory(data: bytes) -> Inventory:
    cure = "Make it with `pullbench scan --json`."
    try:
        document = json.loads(data)
        version = document.get("schema_version") if isinstance(document, dict) else None
        if version != SCHEMA_VERSION:
            raise InputError(f"This is not an inventory of schema_version {SCHEMA_VERSION}. {cure}")
        inventory = msgspec.convert(document, Inventory)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"This is not an inventory: {error}. {cure}") from None
    systems = [system.id for system in (*inventory.systems, *inventory.unseen)]
    for ids in (systems, [component.id for _, component in inventory.components()]):
        if len(set(ids)) < len(ids):
            raise InputError(f"This inventory uses the id {Counter(ids).most_common(1)[0][0]!r} twice. {cure}")
    return inventory
