"""A report or an inventory as Markdown, annotations, terminal text or JSON."""
