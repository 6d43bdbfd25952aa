"""Keeps each sample, so that a bench resumes, a second push pays only for its head and a re-run changes nothing.

One file to a sample, put in place by a rename, so any number of processes can share the folder without a lock. A file's
name is a digest of the endpoint, the request and the sample's number; it holds the reply alone.
"""

import hashlib
import json
import logging
import os
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import msgspec

from bench.completions import Completion

# Short, because a provider can change the model behind a name, and an old base would then be unlike a new head.
EXPIRY_SECONDS = 7 * 24 * 3600
_MOST_BYTES = 200_000_000
_BLOCK = 4096  # the least that a file takes on disk


class SampleCache:
    """One object serves a review and its repair, so that neither is given a sample that the other has had."""

    def __init__(self, folder: Path | None, most_bytes: int = _MOST_BYTES) -> None:
        self._folder = folder / "samples" if folder else None
        self._most_bytes = most_bytes
        self._drawn: Counter[str] = Counter()
        self._grown = False
        self._warned = False

    def next_key(self, *identity: object) -> str:
        """Names the next sample of this request. Order counts in `identity`, as it does to a model reading a schema."""
        digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
        self._drawn[digest] += 1
        return f"{digest}-{self._drawn[digest]}"

    def get(self, key: str) -> Completion | None:
        if self._folder:
            with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
                if time.time() - (self._folder / key).stat().st_mtime < EXPIRY_SECONDS:
                    return msgspec.json.decode((self._folder / key).read_bytes(), type=Completion)
        return None

    def put(self, key: str, completion: Completion) -> None:
        """A full or read-only disk must not lose an answer that has been paid for."""
        if not self._folder:
            return
        try:
            if not self._grown:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._grown = True
            descriptor, draft = tempfile.mkstemp(dir=self._folder)  # readable by its owner alone
            with os.fdopen(descriptor, "wb") as file:
                file.write(msgspec.json.encode(completion))
            Path(draft).replace(self._folder / key)
        except OSError as error:
            if not self._warned:
                self._warned = True
                logging.getLogger(__name__).warning(
                    "Samples cannot be kept in %s (%s), so another run will pay again.", self._folder, error.strerror
                )

    def trim(self) -> None:
        """Removes what has expired, and then the oldest until the rest fits."""
        if not (self._folder and self._grown):
            return
        files = []
        with suppress(OSError), os.scandir(self._folder) as entries:
            for entry in entries:
                with suppress(OSError):  # another process may be trimming too
                    files.append((entry.stat().st_mtime, max(entry.stat().st_size, _BLOCK), entry.name))
        total, oldest = 0, time.time() - EXPIRY_SECONDS
        for written, size, name in sorted(files, reverse=True):
            total += size
            if written < oldest or total > self._most_bytes:
                with suppress(OSError):
                    (self._folder / name).unlink()
