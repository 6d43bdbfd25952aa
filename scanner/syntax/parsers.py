"""Runs the parser in child processes, so that a file that crashes or stalls it costs only that file."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from scanner.syntax.pipe import receive, send

DIALECTS = {
    ".py": "python",
    **dict.fromkeys([".ts", ".mts", ".cts"], "typescript"),
    **dict.fromkeys([".tsx", ".js", ".jsx", ".mjs", ".cjs"], "tsx"),  # JSX is common in plain .js files
}
_BYTES_PER_CHILD = 300_000  # less than this parses in the time that another child takes to start
_MOST_CHILDREN = 4


def dialect_of(path: str) -> str | None:
    return DIALECTS.get(path[path.rfind(".") :])


class _Child:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None

    def lower(self, path: str, source: bytes) -> bytes | None:
        if self.process is None:
            # An empty environment holds no secrets, and -I keeps the current folder off sys.path.
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-m", "scanner.syntax.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ},
            )
        assert self.process.stdin and self.process.stdout
        with contextlib.suppress(BrokenPipeError):
            send(self.process.stdin, f"{dialect_of(path)}\n".encode() + source)
        lowered = receive(self.process.stdout)
        if lowered is None:
            self.stop()
        return lowered

    def stop(self) -> None:
        if self.process:
            with contextlib.suppress(BrokenPipeError), self.process:
                self.process.kill()
            self.process = None


class Parsers:
    """Children start on first use. Results are encoded `ir.Module`s, or None where the parser died."""

    def __init__(self) -> None:
        self.children = [_Child() for _ in range(min(os.cpu_count() or 1, _MOST_CHILDREN))]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for child in self.children:
            child.stop()

    def lower(self, sources: Mapping[str, bytes]) -> dict[str, bytes | None]:
        pending = list(sources)
        lowered: dict[str, bytes | None] = {}

        def drain(child: _Child) -> None:
            with contextlib.suppress(IndexError):
                while path := pending.pop():
                    lowered[path] = child.lower(path, sources[path])

        children = self.children[: min(len(pending), 1 + sum(map(len, sources.values())) // _BYTES_PER_CHILD)]
        if len(children) > 1:
            with ThreadPoolExecutor(len(children)) as threads:
                list(threads.map(drain, children))
        else:
            drain(self.children[0])
        return lowered
