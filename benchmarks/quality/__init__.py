"""Scores of quality, printed as Markdown tables."""
