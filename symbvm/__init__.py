"""The semiparametric Bernstein-von Mises theorem for symmetric errors: checks and estimator."""

import lazy_loader

# The names are listed in __init__.pyi and load on first use, which keeps start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
