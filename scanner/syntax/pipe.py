"""Length-prefixed messages between the scanner and its parser processes."""

import struct
from typing import IO

_LENGTH = struct.Struct("!I")


def send(pipe: IO[bytes], payload: bytes) -> None:
    pipe.write(_LENGTH.pack(len(payload)) + payload)
    pipe.flush()


def receive(pipe: IO[bytes]) -> bytes | None:
    """None once the other side has gone."""
    header = pipe.read(_LENGTH.size)
    if len(header) < _LENGTH.size:
        return None
    (size,) = _LENGTH.unpack(header)
    payload = pipe.read(size)
    return payload if len(payload) == size else None
