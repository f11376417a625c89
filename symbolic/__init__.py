"""Densities as formulas, with exact, interval and high-precision evaluation."""

import lazy_loader

# The names are listed in __init__.pyi, so that SymPy loads only when something needs it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
