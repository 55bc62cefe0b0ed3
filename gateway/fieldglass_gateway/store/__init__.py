"""Everything the gateway keeps, in one SQLite file. docs/storage.md describes it."""
