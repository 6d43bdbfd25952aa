"""Alembic's scripts. `store.database` applies them at start."""
