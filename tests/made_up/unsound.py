"""Claims that misbehave."""

import os
import sys
import time

from made_up.sound import finds, made_up


def stall(run):
    print(f"stalling in {os.getpid()}\n", end="", file=sys.stderr, flush=True)
    time.sleep(120)


RAISES = made_up("bad-raises", check=lambda run: 1 / 0)
DIES = made_up("bad-dies", check=lambda run: os._exit(7), slow=True)
DIES_TOO = made_up("bad-dies-too", check=lambda run: os._exit(7), slow=True)
FALSE = made_up("bad-false", check=finds(False))
STALLS = made_up("bad-stalls-1", check=stall)
STALLS_TOO = made_up("bad-stalls-2", check=stall)
