"""Workflow commands: the lines of a step's output that the runner acts on."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_MESSAGE = 4096
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def command(name: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{key}={value.translate(_IN_PROPERTY)}" for key, value in properties.items())
    return f"::{f'{name} {listed}'.strip()}::{message[:_LONGEST_MESSAGE].translate(_IN_MESSAGE)}"


@contextmanager
def commands_stopped() -> Iterator[None]:
    """What is printed meanwhile stays text, even a model's answer that reads like a command."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)
