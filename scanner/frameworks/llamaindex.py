"""LlamaIndex: its agents, agent workflows, and direct calls of an LLM object."""

from scanner.reading import messages, models
from scanner.reading.draft import Draft
from scanner.reading.select import select
from scanner.reading.shapes import Framework, ModelShape, Site, ToolShape
from scanner.resolver import evaluate, formatting, methods
from scanner.resolver.values import Args, Foreign, Opaque, Text, Value, ready
from scanner.resolver.world import Frame
from scanner.syntax import ir

_MODELS = {
    "OpenAI": ("openai", "gpt-3.5-turbo"),
    "OpenAIResponses OpenAILike OpenAIMultiModal": ("openai", ""),
    "AzureOpenAI": ("azure", ""),
    "Anthropic": ("anthropic", ""),
    "Gemini GoogleGenAI": ("google", ""),
    "Groq": ("groq", ""),
    "MistralAI": ("mistral", ""),
    "Ollama": ("ollama", ""),
    "Bedrock BedrockConverse": ("bedrock", ""),
    "OpenRouter": ("openrouter", ""),
    "LiteLLM LLM FunctionCallingLLM": ("", ""),
}


def _formatted(call: Foreign, frame: Frame) -> Value | None:
    return _filled(Foreign(call.package, call.path, call.calls[:1]), call, frame)


def _filled(template: Foreign, call: Foreign, frame: Frame) -> Value | None:
    source = select(template, "template 0", frame)
    if source is None or not isinstance(written := source.get(), Text):
        return None
    return formatting.braces(written, methods.lookup_in(call.calls[-1][1]), source.where)


def _default_llm(call: Foreign, draft: Draft) -> bool:
    """What is not given an LLM uses the one that some code assigns to `Settings.llm`."""
    if draft.model or draft.default_model or "model" in draft.unknown:
        return True
    world, here = draft.frame.world, draft.where.source
    for source in [
        here,
        *filter(None, map(world.context.project.source, world.context.project.mentioning("Settings", like=here)[:5])),
    ]:
        for scope in source.module.scopes:
            for step in ir.changes(scope.flow.get("Settings", ())):
                if source.text(step.start, step.path[0].end if step.path else step.start) == "Settings.llm":
                    models.read_model(draft, evaluate.lazy(step.args[0], world.frame(source, scope)), "", routes=True)
                    return True
    return True


def _read_query(call: Foreign, draft: Draft) -> bool:
    if draft.select(call, "^system_prompt"):
        return False  # that engine is an agent, and this only runs it
    template = draft.select(call, "^text_qa_template")
    built = template.get() if template else None
    empty = Foreign("", "()", (("", Args(draft.where)),))
    filled = _filled(built, empty, draft.frame) if isinstance(built, Foreign) else None
    built_in = Opaque("prompt", draft.where, "the engine uses a prompt that is built into LlamaIndex")
    draft.messages.append(("user", ready(filled or built_in, draft.where, "prompt")))
    return _default_llm(call, draft)


def _read_call(call: Foreign, draft: Draft) -> bool:
    """Only a call on an LLM object counts: engines and agents have methods of the same names."""
    built = models.built_model(models.receiver_of(call), draft)
    if built:
        models.read_model_object(draft, *built)
    elif ".Settings.llm." in call.path:
        _default_llm(call, draft)
    else:
        return False
    if "predict" in call.name and (
        prompt := draft.select(call, "prompt 1" if "structured" in call.name else "prompt 0")
    ):
        template = prompt.get()
        filled = _filled(template, call, draft.frame) if isinstance(template, Foreign) else None
        messages.read_messages(draft, ready(filled, prompt.where) if filled else prompt, is_text=True)
    return True


LLAMAINDEX = Framework(
    name="llamaindex",
    packages="llama_index",
    sites=(
        Site(
            kind="agent",
            calls="FunctionAgent ReActAgent CodeActAgent from_tools from_tools_or_functions",
            name="name",
            model="llm",
            system="system_prompt context",
            tools="tools tools_or_functions 0",
            schema="output_cls",
            runs="run chat achat",
            read=_default_llm,
        ),
        Site(
            kind="agent",
            calls="as_chat_engine",
            model="llm",
            system="system_prompt",
            sends="system_prompt",
            read=_default_llm,
        ),
        Site(
            kind="call",
            calls="as_query_engine().query as_query_engine().aquery as_chat_engine().chat as_chat_engine().achat "
            "as_chat_engine().stream_chat as_chat_engine().astream_chat",
            model="^llm",
            read=_read_query,
        ),
        Site(kind="workflow", calls="AgentWorkflow", links="agents 0"),
        Site(
            kind="call", calls="chat achat stream_chat astream_chat", model="", messages="messages 0", read=_read_call
        ),
        Site(
            kind="call",
            calls="complete acomplete stream_complete astream_complete",
            model="",
            text="prompt 0",
            read=_read_call,
        ),
        Site(kind="call", calls="predict apredict", model="", read=_read_call),
        Site(
            kind="call",
            calls="structured_predict astructured_predict",
            model="",
            schema="output_cls 0",
            read=_read_call,
        ),
    ),
    models=tuple(
        ModelShape(calls=calls, provider=provider, default_model=default)
        for calls, (provider, default) in _MODELS.items()
    ),
    tools=(ToolShape(calls="FunctionTool.from_defaults", parameters="fn_schema", function="fn async_fn 0"),),
    computed={"PromptTemplate().format": _formatted},
)
