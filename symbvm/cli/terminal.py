"""What the commands share in speaking to a terminal."""

import sys
from contextlib import AbstractContextManager


def show(text: str) -> None:
    """A terminal that lacks a character of some label gets its escape."""
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def saying_if_compiling() -> AbstractContextManager[None]:
    """Numba announces a compilation only when its cache does not hold the function."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                print("Compiling the sampler, which later runs will not need...", file=sys.stderr)
            self.said = True

        def on_end(self, _: object) -> None:
            pass

    return event.install_listener("numba:compile", Announcer())
