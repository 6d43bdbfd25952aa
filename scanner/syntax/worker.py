"""The child process that parses. It lowers one file for each request, until its input closes or a limit kills it."""

import contextlib
import gc
import resource
import signal
import sys
from functools import cache

import msgspec
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Parser

from scanner.syntax import ir, python, typescript
from scanner.syntax.pipe import receive, send

MEMORY_LIMIT = 1 << 30
_GRAMMARS = {
    "python": tree_sitter_python.language,
    "typescript": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
}


def cpu_allowance(size: int) -> float:
    """Seconds: about ten times what ordinary code of that size takes."""
    return 1 + size / 200_000


def lower(dialect: str, source: bytes) -> ir.Module:
    tree = _parser(dialect).parse(source)
    return (python.lower if dialect == "python" else typescript.lower)(source, tree.root_node)


@cache
def _parser(dialect: str) -> Parser:
    return Parser(Language(_GRAMMARS[dialect]()))


def main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # macOS does not let a process limit its address space
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_LIMIT, MEMORY_LIMIT))
    sys.setrecursionlimit(3000)
    gc.disable()  # once after each file is enough
    while request := receive(sys.stdin.buffer):
        dialect, _, source = request.partition(b"\n")
        # No Python handler can interrupt a parse, but SIGPROF's default action ends the process.
        signal.setitimer(signal.ITIMER_PROF, cpu_allowance(len(source)))
        send(sys.stdout.buffer, msgspec.msgpack.encode(lower(dialect.decode(), source)))
        gc.collect(0)


if __name__ == "__main__":
    main()
