"""Seeded scenes and real recordings."""
