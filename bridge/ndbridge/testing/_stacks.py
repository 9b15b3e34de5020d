"""Writes Python's stacks to a file when a JVM that the JUnit kit started crashes or hangs.

The kit has the engine import this as it starts. `faulthandler.enable` cannot serve, because it
takes signals that the JVM needs.
"""

import faulthandler
import os
import signal
import sys
import time

_file = open(os.environ["NDBRIDGE_STACKS"], "ab")  # noqa: SIM115 - it stays open until the end
_seconds_left = int(os.environ["NDBRIDGE_STACKS_AT"]) / 1000 - time.time()

faulthandler.dump_traceback_later(max(_seconds_left, 0.001), file=_file)
if sys.platform != "win32":
    faulthandler.register(signal.SIGUSR1, _file)
