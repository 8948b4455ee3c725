"""Views of checked records: for a terminal, as Markdown and as JSON."""
