import signal
from collections.abc import Callable
from contextlib import ExitStack


def on_termination(handle: Callable[[], None]) -> ExitStack:
    """Takes SIGTERM and SIGINT from now on or, if used in `with`, until the block ends."""
    undo = ExitStack()
    for number in (signal.SIGTERM, signal.SIGINT):
        undo.callback(signal.signal, number, signal.signal(number, lambda *_: handle()))
    return undo
