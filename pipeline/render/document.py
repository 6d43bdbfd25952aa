"""What `check --json`, `bench --json` and `scan --json` print."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from pipeline.findings import Finding
from pipeline.needs import Remedy
from pipeline.render.wording import headline, obstacles
from pipeline.report import Report
from scanner.document import inventory_document
from scanner.inventory import Inventory


def report_document(report: Report) -> dict[str, Any]:
    return {"schema_version": 1, "verdict": report.verdict, "headline": headline(report), **msgspec.to_builtins(report)}


def dry_run_document(report: Report) -> dict[str, Any]:
    told = {"estimate": report.estimate, "gaps": obstacles(report), "notes": report.notes}
    return {"schema_version": 1, "verdict": None, "dry_run": True, **msgspec.to_builtins(told)}


def scan_document(inventory: Inventory, remedies: Mapping[str, Remedy], findings: Iterable[Finding]) -> dict[str, Any]:
    document = inventory_document(inventory)
    for component in (each for system in document["systems"] for each in system["components"]):
        remedy = remedies.get(component["id"])
        component["suggestion"] = remedy._asdict() if remedy else None
    return document | {"findings": [finding._asdict() for finding in findings]}
