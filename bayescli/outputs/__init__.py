"""A Report into tables, JSON, CSV, Markdown, pictures and files."""
