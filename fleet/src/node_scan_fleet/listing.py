"""Reads the list of inputs, which has one path or URL on each line."""

import codecs
import io
import sys
from collections.abc import Iterator
from typing import NamedTuple

from .model import FleetError


class Listed(NamedTuple):
    line: int
    text: str


def read_list(name: str) -> Iterator[Listed]:
    """Yields the lines of the file `name`, or of stdin for `-`, without blank lines and surrounding spaces."""
    shown = "the list on stdin" if name == "-" else f"the list {name}"
    is_empty = True
    try:
        with open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as file:
            is_utf16 = file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            lines = io.TextIOWrapper(file, "utf-16" if is_utf16 else "utf-8-sig", errors="replace")
            for number, line in enumerate(lines, start=1):
                if "\0" in line or "\N{REPLACEMENT CHARACTER}" in line:
                    raise FleetError(
                        f"line {number} of {shown} is not UTF-8 text; save it as UTF-8, with a path or URL on each line"
                    )
                if text := line.strip():
                    is_empty = False
                    yield Listed(number, text)
    except IsADirectoryError:
        raise FleetError(f"{name} is a folder; give a text file with a path or URL on each line") from None
    except OSError as error:
        raise FleetError(
            f"cannot read {shown}: {error.strerror}; give a file with a path or URL on each line"
        ) from None
    if is_empty:
        raise FleetError(f"{shown} names no input; put a path or URL on each line")
