"""AutoGen: both the 0.2 interface, which AG2 continues, and AgentChat."""

from scanner.reading import links, models, tools
from scanner.reading.draft import Draft
from scanner.reading.shapes import Framework, ModelShape, Site, ToolShape
from scanner.resolver.values import Const, Foreign, Function

_MODELS = {
    "OpenAIChatCompletionClient": "openai",
    "AzureOpenAIChatCompletionClient AzureAIChatCompletionClient": "azure",
    "AnthropicChatCompletionClient": "anthropic",
    "OllamaChatCompletionClient": "ollama",
}


def _in_config(key: str) -> str:
    return f"llm_config.config_list.0.{key} llm_config.{key} llm_config.0.{key}"


def _finish(call: Foreign, draft: Draft) -> bool:
    """An agent with `llm_config=False` only relays messages or runs code."""
    config = draft.select(call, "llm_config")
    if config is None or isinstance(config.get(), Const):
        return False
    draft.provider = models.provider_named(draft.text(call, _in_config("api_type")) or "") or draft.provider
    if draft.provider == "azure":
        draft.endpoint = None
    if draft.model is None:
        draft.unknown.setdefault("model", config)
    for _, args in links.later_calls(draft, "register_for_llm"):
        if isinstance(function := args.value(0), Function):
            draft.tools.append(tools.from_function(draft, function, function.scope.name))
    return True


AUTOGEN = Framework(
    name="autogen",
    packages="autogen autogen_agentchat autogen_core autogen_ext ag2",
    sites=(
        Site(
            kind="agent",
            calls="AssistantAgent",
            packages="autogen_agentchat",
            name="name 0",
            model="model_client 1",
            system="system_message",
            servers="workbench",
            runs="run run_stream",
            schema="output_content_type",
        ),
        Site(
            kind="agent",
            calls="AssistantAgent ConversableAgent GPTAssistantAgent MultimodalConversableAgent",
            name="name 0",
            provider="openai",
            model=_in_config("model"),
            endpoint=_in_config("base_url"),
            system="system_message instructions 1",
            tools="functions llm_config.tools llm_config.functions",
            schema=_in_config("response_format"),
            settings="llm_config llm_config.config_list.0",
            read=_finish,
        ),
        Site(
            kind="workflow",
            calls="GroupChat RoundRobinGroupChat SelectorGroupChat Swarm MagenticOneGroupChat GraphFlow",
            name="name",
            model="model_client",
            system="selector_prompt",
            links="agents participants 0",
        ),
    ),
    models=tuple(ModelShape(calls=calls, provider=provider) for calls, provider in _MODELS.items()),
    tools=(ToolShape(calls="FunctionTool", description="description 1", function="func 0"),),
)
