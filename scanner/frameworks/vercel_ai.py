"""The Vercel AI SDK and its provider packages."""

from scanner.reading.draft import Draft
from scanner.reading.select import field
from scanner.reading.shapes import Framework, ModelShape, Site, ToolShape
from scanner.resolver import objects
from scanner.resolver.values import Foreign, Items, Opaque, Value, static
from scanner.resolver.world import Frame

_PROVIDERS = {
    "@ai-sdk/openai @ai-sdk/openai-v5 @ai-sdk/openai-compatible": "openai",
    "@ai-sdk/azure": "azure",
    "@ai-sdk/anthropic @ai-sdk/anthropic-v5": "anthropic",
    "@ai-sdk/google @ai-sdk/google-v5": "google",
    "@ai-sdk/google-vertex @ai-sdk/google-vertex/*": "vertex",
    "@ai-sdk/amazon-bedrock": "bedrock",
    "@ai-sdk/togetherai": "together",
    "@openrouter/ai-sdk-provider": "openrouter",
    "ollama-ai-provider* ai-sdk-ollama": "ollama",
    **{f"@ai-sdk/{name}": name for name in ("groq", "mistral", "xai", "deepseek", "cohere", "fireworks", "cerebras")},
    **{f"@ai-sdk/{name}": name for name in ("perplexity", "deepinfra")},
    "@ai-sdk/*": "",
}


def _from_custom_provider(call: Foreign, frame: Frame) -> Value | None:
    """`customProvider({languageModels}).languageModel("key")` is that entry of the table."""
    table = field(call.calls[0][1].positional[0], "languageModels", frame) if call.calls[0][1].positional else None
    key = call.calls[-1][1].get(0)
    return objects.item(table.get(), key, Opaque(key.name, key.where), frame) if table and key else None


def _finish(call: Foreign, draft: Draft) -> bool:
    active = draft.select(call, "active_tools experimental_active_tools")
    if active and isinstance(names := active.get(), Items) and names.complete:
        draft.tools = [tool for tool in draft.tools if tool.name in [static(name.get()) for name in names.items]]
    if draft.text(call, "output") == "array" and draft.output_schema:
        elements = {"type": "array", "items": draft.output_schema}
        draft.output_schema = {"type": "object", "properties": {"elements": elements}, "required": ["elements"]}
    return True


VERCEL_AI = Framework(
    name="vercel-ai",
    packages="ai ai/* @ai-sdk/* @openrouter/ai-sdk-provider ollama-ai-provider* ai-sdk-ollama",
    sites=(
        Site(
            kind="call",
            calls="generateText streamText generateObject streamObject streamUI experimental_streamUI "
            "experimental_generateText experimental_streamText experimental_generateObject experimental_streamObject",
            routes=True,
            system="system instructions",
            messages="messages",
            text="prompt",
            hooks="prepare_step model.middleware",
            schema="schema experimental_output.schema output.schema",
            read=_finish,
        ),
        Site(
            kind="agent",
            calls="Agent Experimental_Agent ToolLoopAgent",
            name="id",
            hooks="prepare_step prepare_call",
            runs="generate stream",
            routes=True,
            system="instructions system",
            schema="experimental_output.schema output.schema",
        ),
    ),
    models=(
        ModelShape(calls="wrapLanguageModel experimental_wrapLanguageModel", wraps="model", settings=""),
        ModelShape(calls="gateway languageModel createGateway()", packages="ai", model="0", settings=""),
        *(
            ModelShape(calls="*", packages=packages, provider=provider, model="0", endpoint="^base_url", settings="")
            for packages, provider in _PROVIDERS.items()
        ),
    ),
    tools=(ToolShape(calls="tool dynamicTool", parameters="input_schema parameters", function=""),),
    computed={"customProvider().languageModel": _from_custom_provider},
)
