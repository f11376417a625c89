import sys
import zlib

import numpy as np
import pytest

from symbvm.cli import app as cli


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=0, help="seed of every statistical test")


@pytest.fixture
def seed(request):
    return request.config.getoption("--seed")


@pytest.fixture
def rng(request, seed):
    """A stream of the test's own, so that tests neither share draws nor depend on their order."""
    return np.random.default_rng([seed, zlib.crc32(request.node.nodeid.encode())])


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `symbvm` with these arguments. Gives its status, output and error output."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["symbvm", *arguments])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run
