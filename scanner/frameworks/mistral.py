"""Mistral's SDK, for Python and JavaScript."""

from scanner.reading.messages import message_classes
from scanner.reading.shapes import Framework, Site

MISTRAL = Framework(
    name="mistral",
    packages="mistralai @mistralai/mistralai*",
    sites=(
        Site(
            kind="call",
            calls="chat.complete chat.complete_async chat.stream chat.stream_async chat.parse chat.parse_async "
            "chat chat_stream chatStream",
            provider="mistral",
            endpoint="^server_url ^endpoint",
            messages="messages",
            schema="response_format",
        ),
    ),
    computed=message_classes(SystemMessage="system", UserMessage="user", AssistantMessage="assistant"),
)
