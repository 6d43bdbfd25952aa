"""Repositories, and what the scans found in them."""

import json

from sqlalchemy import ColumnElement, Engine, select, update

from scanner.document import inventory_document, read_inventory
from scanner.inventory import Inventory
from store.database import insert
from store.tables import inventories, repositories


def save_repository(database: Engine, repository_id: int, installation_id: int, full_name: str) -> None:
    facts = {"installation_id": installation_id, "full_name": full_name}
    statement = insert(database, repositories).values(id=repository_id, **facts)
    with database.begin() as connection:
        connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=facts))


def save_inventory(database: Engine, repository_id: int, sha: str, inventory: Inventory, *, is_tip: bool) -> None:
    """The inventory of the default branch's tip becomes the repository's current one."""
    facts = {"document": json.dumps(inventory_document(inventory)).encode()}
    statement = insert(database, inventories).values(repository_id=repository_id, sha=sha, **facts)
    with database.begin() as connection:
        connection.execute(statement.on_conflict_do_update(index_elements=["repository_id", "sha"], set_=facts))
        if is_tip:
            connection.execute(update(repositories).where(repositories.c.id == repository_id).values(tip=sha))


def current_inventory(database: Engine, repository_id: int) -> Inventory | None:
    return _read(database, repository_id, inventories.c.sha == repositories.c.tip)


def nearest_inventory(database: Engine, repository_id: int, sha: str) -> Inventory | None:
    """That of the commit itself if it was scanned, since the default branch may have drifted far from it."""
    return _read(database, repository_id, inventories.c.sha == sha) or current_inventory(database, repository_id)


def _read(database: Engine, repository_id: int, which: ColumnElement[bool]) -> Inventory | None:
    query = select(inventories.c.document).join(repositories).where(repositories.c.id == repository_id, which)
    with database.connect() as connection:
        document = connection.scalar(query)
    return read_inventory(document) if document else None
