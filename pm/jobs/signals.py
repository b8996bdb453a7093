import signal
from collections.abc import Callable
from contextlib import ExitStack


def on_termination(handle: Callable[[], None]) -> ExitStack:
    """Handles SIGTERM, SIGINT and SIGHUP from now on or, if used in `with`, until the block ends."""
    undo = ExitStack()
    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for number in (signal.SIGTERM, signal.SIGINT, *([] if under_nohup else [signal.SIGHUP])):
        undo.callback(signal.signal, number, signal.signal(number, lambda *_: handle()))
    return undo
