"""Figures of results. matplotlib loads on first use."""
