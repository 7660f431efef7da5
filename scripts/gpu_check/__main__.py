"""Checks a GPU in two parts of under eight minutes each, and writes the results to a folder as it goes."""

import argparse
import sys
import tempfile
from pathlib import Path

from compare import compare
from measure import measure
from steps import Failed, Session

PARTS = {"compare": compare, "measure": measure}


def choose_device(session: Session, wanted: str | None) -> str:
    listing = session.femto("cpu", "devices", 60)["devices"]
    for device in listing:
        print(f"{device['name']:9} {device['detail']}")
    for device in listing:
        if device["usable"] and (device["name"] == wanted if wanted else device["is_gpu"]):
            session.device, session.is_gpu = device["name"], device["is_gpu"]
            return f"{device['name']}: {device['detail']}"
    raise Failed(f"{wanted or 'a GPU'} cannot be used; `--device sycl` rehearses on the stand-in")


def main() -> int:
    parser = argparse.ArgumentParser(prog="check-gpu", description=__doc__)
    parser.add_argument("part", choices=PARTS, help="compare results with the CPU's, or measure speeds")
    parser.add_argument("folder", type=Path, help="for the results")
    parser.add_argument("--device", help="by default the first GPU")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="femto-check-") as work:
        session = Session(arguments.folder.resolve(), arguments.part, Path(work))
        if session.step("device", lambda: choose_device(session, arguments.device)):
            PARTS[arguments.part](session)
        return session.finish()


if __name__ == "__main__":
    sys.exit(main())
