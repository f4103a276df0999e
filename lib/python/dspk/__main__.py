"""The `dspk` command."""

import os
import signal
import sys

from . import _native


def main() -> int:
    # Undo Python's changes, so that signals act as they do on the C++ program.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return int(_native.run_command_line([os.fsencode(word) for word in sys.argv[1:]]))


if __name__ == "__main__":
    sys.exit(main())
