"""Groq's SDK, for Python and JavaScript."""

from scanner.reading.shapes import Framework, Site

GROQ = Framework(
    name="groq",
    packages="groq groq-sdk*",
    sites=(
        Site(
            kind="call",
            calls="chat.completions.create chat.completions.with_raw_response.create",
            provider="groq",
            endpoint="^base_url",
            messages="messages",
            schema="response_format response_model",
        ),
    ),
)
