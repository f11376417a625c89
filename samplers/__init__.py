"""Priors, Markov chains and rival estimators: arrays in, arrays out."""

import lazy_loader

# The names are listed in __init__.pyi, so that the compiler loads only when something samples.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
