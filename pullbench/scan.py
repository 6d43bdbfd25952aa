"""`pullbench scan`."""

import json
import os
from collections.abc import Callable
from pathlib import Path

from pipeline.findings import quick_findings
from pipeline.inventory import scan_limits, take_survey
from pipeline.needs import remedies
from pipeline.price_list import PriceList
from pullbench.output import show, show_json
from scanner.document import read_inventory
from scanner.errors import InputError
from scanner.inventory import Inventory
from scanner.trees import FolderTree

_STDOUT = "-"


def run_scan(
    folder: Path, previous: Path | None, cache: Path, prices: Callable[[], PriceList], *, as_json: bool, bom: str | None
) -> None:
    if as_json and bom == _STDOUT:
        raise InputError("--json and `--cyclonedx -` both print to stdout. Give --cyclonedx a file.")
    tree, earlier = FolderTree(folder), _read(previous) if previous else None
    survey = take_survey(tree, scan_limits(os.environ), previous=earlier, cache=cache, for_bench=True)
    inventory = survey.inventory()
    if not as_json and bom != _STDOUT:
        from pipeline.render.tree import inventory_view

        # Even if the library is wrong: the cure is often a name that is listed here.
        show(inventory_view(inventory, remedies(inventory, tree.files), quick_findings(survey, prices())))
    if survey.problems:
        raise InputError(survey.problems[0])
    if bom is not None:
        _write_bom(inventory, folder, bom)
    if as_json:
        from pipeline.render.document import scan_document

        show_json(scan_document(inventory, remedies(inventory, tree.files), quick_findings(survey, prices())))


def _write_bom(inventory: Inventory, folder: Path, target: str) -> None:
    from importlib.metadata import version

    from pipeline.render.cyclonedx import bom_document

    document = bom_document(inventory, folder.resolve().name, version("pullbench"))
    if target == _STDOUT:
        show_json(document)
        return
    try:
        Path(target).write_text(json.dumps(document, indent=2) + "\n")
    except OSError as error:
        raise InputError(f"{target}: {error.strerror}. Give --cyclonedx a file that can be written, or -.") from None


def _read(path: Path) -> Inventory:
    try:
        return read_inventory(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give --previous a file that `scan --json` wrote.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
