"""Byte spans count in a file's UTF-8 form, which for nearly every file is the file itself."""

import io
import tokenize


def encoding_of(path: str, content: bytes) -> str:
    """A Python file may name its encoding. Everything else is UTF-8, where a BOM stays as the first character."""
    if not path.endswith(".py"):
        return "utf-8"
    try:
        return tokenize.detect_encoding(io.BytesIO(content).readline)[0].removesuffix("-sig")
    except SyntaxError:
        return "utf-8"


def as_utf8(path: str, content: bytes) -> bytes:
    """Raises ValueError or LookupError if the file is not text in its encoding."""
    return content.decode(encoding_of(path, content)).encode()
