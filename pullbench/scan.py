"""`pullbench scan`."""

from pathlib import Path

from pipeline.inventory import take_inventory
from pipeline.revisions import working_revision
from pullbench.output import show, show_json
from scanner.document import inventory_document, read_inventory
from scanner.errors import InputError
from scanner.inventory import Inventory


def run_scan(folder: Path, previous: Path | None, cache: Path, *, as_json: bool) -> None:
    inventory = take_inventory(working_revision(folder), previous=_read(previous) if previous else None, cache=cache)
    if as_json:
        show_json(inventory_document(inventory))
    else:
        from pipeline.render.terminal import inventory_view

        show(inventory_view(inventory))


def _read(path: Path) -> Inventory:
    try:
        return read_inventory(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give --previous a file that `scan --json` wrote.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
