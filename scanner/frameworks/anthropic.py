"""Anthropic's SDK, for Python and JavaScript, with its Bedrock and Vertex clients."""

from scanner.reading.draft import Draft
from scanner.reading.shapes import Framework, Site, ToolShape
from scanner.resolver.values import Foreign


def _finish(call: Foreign, draft: Draft) -> bool:
    for host in ("bedrock", "vertex"):
        if host in call.path.lower():
            draft.provider = host
    return True


ANTHROPIC = Framework(
    name="anthropic",
    packages="anthropic @anthropic-ai/sdk* @anthropic-ai/bedrock-sdk @anthropic-ai/vertex-sdk",
    sites=(
        Site(
            kind="call",
            calls="messages.create messages.stream messages.parse messages.tool_runner messages.toolRunner "
            "messages.with_raw_response.create messages.with_streaming_response.create completions.create",
            provider="anthropic",
            endpoint="^base_url",
            system="system",
            messages="messages",
            text="prompt",
            schema="output_config.format output_format response_model",
            read=_finish,
        ),
    ),
    tools=(ToolShape(calls="beta_tool beta_async_tool betaTool betaZodTool", parameters="input_schema"),),
)
