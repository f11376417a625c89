"""What the commands share in speaking to a terminal."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def saying_if_compiling() -> Iterator[None]:
    """The compiler logs each step that its cache does not hold, and once is enough."""
    logger, handler = logging.getLogger("symbvm.compiler"), logging.StreamHandler(sys.stderr)
    first = iter([True])
    handler.addFilter(lambda record: record.levelno > logging.INFO or next(first, False))
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(logging.NOTSET)
