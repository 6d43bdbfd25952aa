"""What the server remembers: events, repositories and their inventories, in SQLite or PostgreSQL."""
