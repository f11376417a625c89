"""The semiparametric Bernstein-von Mises theorem for symmetric errors: checks and estimator."""

from pathlib import Path

import lazy_loader

# In a checkout, four folders are linked in from above. Without symlinks, Git leaves files instead.
if Path(__file__).with_name("samplers").is_file():
    __path__.append(str(Path(__file__).parents[1]))

# The names are listed in __init__.pyi and load on first use, which keeps start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
