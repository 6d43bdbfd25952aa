"""Reads case files from a real folder, as a library file's `- file:` entry does."""

from bench.case_files.source import Source
from bench.library import read_library_file
from scanner.trees import FolderTree


def imported(folder, name, files, entry=""):
    """`files` are by their path from .pullbench, and `entry` is one more line of the entry."""
    for path, content in files.items():
        target = (folder / ".pullbench" / path).resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content.encode() if isinstance(content, str) else content)
    library = f"system: a\ncases:\n- file: {name}\n  {entry}\n"
    return read_library_file(".pullbench/a.yaml", library.encode(), source=Source(FolderTree(folder)))
