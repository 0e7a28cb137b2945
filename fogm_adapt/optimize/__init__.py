"""The paper's method on deterministic functions."""
