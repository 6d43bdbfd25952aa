"""Ollama's clients, for Python and JavaScript."""

from dataclasses import replace

from scanner.reading.shapes import Framework, Site

_CHAT = Site(
    kind="call",
    calls="chat",
    provider="ollama",
    model="model 0",
    endpoint="^host ^0",
    messages="messages 1",
    schema="format",
    settings="options",
)

OLLAMA = Framework(
    name="ollama",
    packages="ollama ollama/*",
    sites=(_CHAT, replace(_CHAT, calls="generate", system="system", messages="", text="prompt 1")),
)
