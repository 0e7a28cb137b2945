"""Structures: they check the input, own the state and make the regressor."""
