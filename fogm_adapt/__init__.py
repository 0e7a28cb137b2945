"""Adaptive filters that learn by the fractional order gradient method (FOGM)."""

import lazy_loader

# The public names are in __init__.pyi; each loads on first use, so start-up stays short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
