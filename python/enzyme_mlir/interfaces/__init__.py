"""The handler tables, and what an entry in them is written against."""
