"""Pydantic AI. Its agents also gain instructions and tools from decorators."""

from msgspec.structs import replace

from scanner.inventory import Tool
from scanner.reading import links, messages, tools
from scanner.reading.draft import Draft
from scanner.reading.shapes import Framework, ModelShape, Site, ToolShape
from scanner.resolver.values import Foreign, Function

_MODELS = {
    "OpenAIModel OpenAIChatModel OpenAIResponsesModel": "openai",
    "AnthropicModel": "anthropic",
    "GeminiModel GoogleModel": "google",
    "GroqModel": "groq",
    "MistralModel": "mistral",
    "BedrockConverseModel": "bedrock",
    "OllamaModel": "ollama",
    "OpenRouterModel": "openrouter",
}


def _flattened(tool: Tool) -> Tool:
    """A tool whose only parameter is a model takes that model's fields."""
    only, *others = (tool.parameters or {}).get("properties", {}).values() or [{}]
    return replace(tool, parameters=only) if not others and isinstance(only, dict) and "properties" in only else tool


def _finish(call: Foreign, draft: Draft) -> bool:
    if instructions := draft.select(call, "instructions"):
        messages.read_system(draft, instructions)
    for method, args in links.later_calls(draft, "system_prompt instructions tool tool_plain", elsewhere=True):
        given = args.get(0)
        if given and isinstance(function := given.get(), Function):
            if method.startswith("tool"):
                draft.tools.append(tools.from_function(draft, function, function.scope.name))
                draft.members.append(given)
            else:
                messages.read_system(draft, given)
    draft.tools = [_flattened(tool) for tool in draft.tools]
    return True


PYDANTIC_AI = Framework(
    name="pydantic-ai",
    packages="pydantic_ai",
    sites=(
        Site(
            kind="agent",
            calls="Agent",
            name="name",
            model="model 0",
            routes=True,
            system="system_prompt",
            servers="toolsets mcp_servers builtin_tools",
            schema="output_type result_type",
            settings="model_settings",
            runs="run run_sync run_stream iter",
            read=_finish,
        ),
    ),
    models=(
        ModelShape(calls="FallbackModel", wraps="0"),
        *(
            ModelShape(calls=calls, provider=provider, endpoint="provider.base_url base_url", settings="settings")
            for calls, provider in _MODELS.items()
        ),
    ),
    tools=(ToolShape(calls="Tool", function="function 0"),),
)
