"""Starts the `femto` program inside the package. It stands apart so that no command waits for NumPy."""

import os
import signal
import sys
from importlib.util import find_spec


def main() -> None:
    package = find_spec("femto")
    for folder in (package and package.submodule_search_locations) or []:
        program = os.path.join(folder, "bin", "femto")
        if os.path.exists(program):
            # Python ignores these, and the program would inherit that.
            for number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            os.environ.setdefault("FEMTO_PYTHON", sys.executable)  # for ROOT, Parquet and Arrow files
            os.execv(program, ["femto", *sys.argv[1:]])
    sys.exit("femto: error: the package lacks its program; install it again")
