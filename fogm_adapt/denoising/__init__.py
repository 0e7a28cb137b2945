"""Removing interference from recordings."""
