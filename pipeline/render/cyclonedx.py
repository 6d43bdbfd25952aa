"""The inventory as a CycloneDX 1.6 ML-BOM. It holds names and places, and no text of a prompt, tool or schema."""

from collections.abc import Iterable
from typing import Any

from scanner.inventory import Component, Inventory, Place, System

Item = dict[str, Any]
_PROJECT = "project"


def bom_document(inventory: Inventory, project: str, version: str) -> Item:
    """It has no time stamp or serial number, so an unchanged project gives the same bytes."""
    bom = _Bom({component.id for _, component in inventory.components()})
    systems = [bom.add_system(system) for system in inventory.systems]
    gaps = {"pullbench:files_not_read": str(len(inventory.skipped)), "pullbench:runtime_verified": "false"}
    return {
        "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "pullbench", "version": version}]},
            "component": {"type": "application", "bom-ref": _PROJECT, "name": project},
            "properties": _properties(gaps.items()),
        },
        "components": [*systems, *bom.shared.values()],
        "dependencies": [
            {"ref": ref, "dependsOn": list(dict.fromkeys(needs))}
            for ref, needs in ({_PROJECT: [each["bom-ref"] for each in systems]} | bom.dependencies).items()
        ],
    }


class _Bom:
    def __init__(self, listed: set[str]) -> None:
        self.shared: dict[str, Item] = {}  # models, frameworks and tools, by reference
        self.dependencies: dict[str, list[str]] = {}
        self._listed = listed

    def add_system(self, system: System) -> Item:
        ref, members = f"system:{system.id}", [self._component(each) for each in system.components]
        self.dependencies[ref] = [member["bom-ref"] for member in members]
        return {"type": "application", "bom-ref": ref, "name": system.name, "components": members}

    def _component(self, component: Component) -> Item:
        ref, here = f"component:{component.id}", Place(component.file, component.line)
        needs = [f"component:{link}" for link in component.links if link in self._listed]
        needs.append(self._share(f"framework:{component.framework}", here, type="framework", name=component.framework))
        for variant in component.variants:
            if name := variant.model or variant.default_model:
                model: Item = {"type": "machine-learning-model", "name": name}
                model |= {"supplier": {"name": variant.provider}} if variant.provider else {}
                needs.append(
                    self._share(f"model:{variant.provider or ''}:{name}", variant.places.get("model", here), **model)
                )
            # Two agents' tools can share a name and nothing else.
            for tool in (tool for tool in variant.tools or () if not tool.handoff):
                at = variant.places.get(f"tool {tool.name}") or variant.places.get("tools", here)
                needs.append(
                    self._share(f"tool:{component.id}:{tool.name}", at, type="library", name=tool.name, group="tools")
                )
        self.dependencies[ref] = needs
        codes = dict.fromkeys(notice.code for notice in component.limitations)
        facts = [("pullbench:kind", component.kind), *(("pullbench:limitation", code) for code in codes)]
        return {
            "type": "application",
            "bom-ref": ref,
            "name": component.title,
            "properties": _properties(facts),
            "evidence": {"occurrences": [_occurrence(here)]},
        }

    def _share(self, ref: str, place: Place, **fields: Any) -> str:
        item = self.shared.setdefault(ref, {**fields, "bom-ref": ref, "evidence": {"occurrences": []}})
        self.dependencies.setdefault(ref, [])
        if (occurrence := _occurrence(place)) not in item["evidence"]["occurrences"]:
            item["evidence"]["occurrences"].append(occurrence)
        return ref


def _occurrence(place: Place) -> Item:
    return {"location": place.file, "line": place.line}


def _properties(facts: Iterable[tuple[str, str]]) -> list[Item]:
    return [{"name": name, "value": value} for name, value in facts]
