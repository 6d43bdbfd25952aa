"""A fix as a unified diff."""

import difflib
import io
import os
from collections.abc import Iterable

from fixer.fix import FileChange
from scanner.encoding import as_utf8


def unified_diff(files: Iterable[FileChange]) -> str:
    """`git apply` reads it. It is text, so for a file that is not in UTF-8 it is only good for reading."""
    lines = []
    for file in files:
        # git ends a line at LF alone, where str.splitlines knows a dozen line ends.
        old, new = (list(io.StringIO(as_utf8(file.path, data).decode(), "\n")) for data in (file.old, file.new))
        for line in difflib.unified_diff(old, new, _name(f"a/{file.path}"), _name(f"b/{file.path}")):
            lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(lines)


def _name(path: str) -> str:
    if path.isprintable() and not {'"', "\\"} & set(path):
        return path
    escaped = (chr(b) if 32 <= b < 127 and chr(b) not in '"\\' else f"\\{b:03o}" for b in os.fsencode(path))
    return f'"{"".join(escaped)}"'
