"""femto's exceptions and messages."""

import logging
import os
import sys
import warnings


class Error(Exception):
    """Any failure of femto's. This class itself is for those that the input did not cause."""


class InputError(Error, ValueError):
    """A mistake in a setting, an array or a file."""


class RowError(InputError):
    """A mistake in one row of a table, or one point of an array. `row` counts from 0."""

    def __init__(self, row: int, cause: str) -> None:
        super().__init__(row, cause)
        self.row = row
        self.cause = cause

    def __str__(self) -> str:
        return f"row {self.row}: {self.cause}"


class OutOfMemory(Error, MemoryError):
    """The host or the device could not supply the memory."""


class FemtoWarning(UserWarning):
    """Something that may make a result differ from what was meant."""


def _note(text: str) -> None:
    logging.getLogger("femto").info("%s", text)


def _warn(text: str) -> None:
    """Points at the first line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__) + os.sep):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, FemtoWarning, stacklevel=level)
