"""LangChain, for Python and JavaScript. A component is where a model, or a chain that holds one, is invoked."""

from collections.abc import Callable
from dataclasses import replace

from scanner.frameworks import langchain_prompts as prompts
from scanner.reading import messages, models, schemas, settings, tools
from scanner.reading.draft import Draft
from scanner.reading.shapes import Framework, ModelShape, Site, ToolShape
from scanner.resolver import classes, objects
from scanner.resolver.operators import PIPE
from scanner.resolver.values import Foreign, Instance, Items, Lazy, Opaque, Record, ready

_MODELS = {
    "ChatOpenAI": ("openai", "gpt-3.5-turbo"),
    "OpenAI OpenAIChat": ("openai", ""),
    "AzureChatOpenAI AzureOpenAI AzureAIChatCompletionsModel": ("azure", ""),
    "ChatAnthropic Anthropic AnthropicLLM": ("anthropic", ""),
    "ChatGoogleGenerativeAI GoogleGenerativeAI": ("google", ""),
    "ChatVertexAI VertexAI ChatAnthropicVertex": ("vertex", ""),
    "ChatGroq": ("groq", ""),
    "ChatMistralAI": ("mistral", ""),
    "ChatOllama Ollama OllamaLLM": ("ollama", ""),
    "ChatBedrock ChatBedrockConverse BedrockChat BedrockLLM Bedrock": ("bedrock", ""),
    "ChatDeepSeek": ("deepseek", ""),
    "ChatXAI": ("xai", ""),
    "ChatTogether ChatTogetherAI": ("together", ""),
    "ChatFireworks": ("fireworks", ""),
    "ChatCohere": ("cohere", ""),
    "ChatCerebras": ("cerebras", ""),
    "ChatPerplexity": ("perplexity", ""),
    "ChatOpenRouter": ("openrouter", ""),
    "ChatNVIDIA": ("nvidia", ""),
    "ChatHuggingFace HuggingFaceEndpoint HuggingFaceHub HuggingFacePipeline HuggingFaceInference": ("huggingface", ""),
    "init_chat_model initChatModel ChatLiteLLM ChatTongyi ChatZhipuAI ChatWatsonx ChatLlamaCpp LlamaCpp": ("", ""),
    "BaseChatModel BaseLanguageModel BaseLLM LanguageModelLike": ("", ""),
}
_SEQUENCES = (PIPE, "RunnableSequence", "from", "RunnableParallel", "RunnableMap", "assign", "RunnableBranch")
# Ready-made chains, with where each takes its prompt and its model.
_CHAINS = {
    "LLMChain ConversationChain load_qa_chain loadQAStuffChain load_summarize_chain": ("prompt", "llm 0"),
    "create_stuff_documents_chain createStuffDocumentsChain": ("prompt 1", "llm 0"),
    "create_history_aware_retriever createHistoryAwareRetriever": ("prompt rephrase_prompt 2", "llm 0"),
    "from_chain_type from_llm fromLLM": ("chain_type_kwargs.prompt combine_docs_chain_kwargs.prompt prompt", "llm 0"),
    "create_retrieval_chain createRetrievalChain": ("retriever 0", "combine_docs_chain 1"),
    "RunnableWithMessageHistory": ("", "runnable 0"),
}
_PROMPT = "system_prompt prompt state_modifier messages_modifier message_modifier instructions prefix"
_MAX_NESTING = 8


def _stages(given: Lazy, draft: Draft, nesting: int = 0) -> list[Lazy]:
    """The runnables of a chain, in the order in which they run."""
    value = given.get()
    if isinstance(value, Instance):
        value = classes.as_library_object(value, draft.frame) or value
    inner: list[Lazy] = []
    if nesting > _MAX_NESTING or not draft.frame.world.spend():
        return []
    if isinstance(value, Items | Record):
        inner = list(value.items if isinstance(value, Items) else value.entries.values())
    if not isinstance(value, Foreign) or not value.calls:
        return [stage for each in inner for stage in _stages(each, draft, nesting + 1)] if inner else [given]
    head = value
    while any(name == "pipe" for name, _ in head.calls):
        if head.name == "pipe":
            inner[:0] = head.calls[-1][1].positional
        head = models.receiver_of(head)
    name, args = head.calls[0] if head.calls else value.calls[0]
    first = replace(head, calls=head.calls[:1])
    parts = next((selectors for names, selectors in _CHAINS.items() if name in names.split()), None)
    if name in _SEQUENCES:
        own, inner = [], [*args.positional, *args.named.values(), *inner]
    elif parts and draft.catalog.owning(value.package):
        own, inner = [], [*filter(None, (draft.select(first, selector) for selector in parts)), *inner]
        if name != "RunnableWithMessageHistory" and not draft.select(first, parts[0]):
            built_in = Opaque("prompt", args.where, f"{name} uses a prompt that is built into LangChain")
            own = [
                ready(
                    Foreign(
                        value.package,
                        "PromptTemplate()",
                        (
                            (
                                name,
                                replace(
                                    args,
                                    named={},
                                    positional=(
                                        ready(messages.message("system", ready(built_in, args.where)), args.where),
                                    ),
                                ),
                            ),
                        ),
                    ),
                    args.where,
                )
            ]
    else:
        own = [ready(head, given.where, given.name)]
    return own + [stage for each in inner for stage in _stages(each, draft, nesting + 1)]


def _is_model(stages: list[Lazy], index: int, draft: Draft) -> bool:
    """Whatever unknown thing a prompt is piped into is a model."""
    value = stages[index].get()
    if isinstance(value, Foreign):
        return models.built_model(value, draft) is not None
    return isinstance(value, Opaque) and index > 0 and prompts.is_template(stages[index - 1].get())


def _read_model(given: Lazy, draft: Draft) -> None:
    """The model, and what methods such as bind_tools have added to it."""
    models.read_model(draft, given, "", routes=True)
    value = given.get()
    for index, (name, _) in enumerate(value.calls if isinstance(value, Foreign) else ()):
        assert isinstance(value, Foreign)
        step = replace(value, calls=value.calls[: index + 1])
        if name in ("with_structured_output", "withStructuredOutput") and (schema := draft.select(step, "schema 0")):
            schemas.read_output(draft, schema)
        elif name in ("bind_tools", "bindTools", "bind", "withConfig"):
            settings.read_settings(draft, step, ".")
            if offered := draft.select(step, "tools functions 0" if "ools" in name else "tools functions"):
                tools.read_tools(draft, offered)
            if schema := draft.select(step, "response_format"):
                schemas.read_output(draft, schema)


def _read_invocation(call: Foreign, draft: Draft) -> bool:
    stages = _stages(ready(models.receiver_of(call), draft.where), draft)
    found = [index for index in reversed(range(len(stages))) if _is_model(stages, index, draft)]
    if not found:
        return False
    labels = tuple(f"step {number}" for number in range(len(found), 0, -1))
    index = found[draft.frame.world.choose((draft.where.source.path, draft.where.start), labels)]
    _read_model(stages[index], draft)
    args = call.calls[-1][1]
    given = args.get(0, "input") or args.named.get("messages") or ready(Record(args.named, args.rest), args.where)
    if "batch" in call.name:
        given = Lazy(
            lambda batch=given: objects.item(
                batch.get(),
                ready(objects.Const(0, args.where), args.where),
                Opaque(batch.name, args.where),
                draft.frame,
            ),
            given.name,
            given.where,
        )
    earlier = max((each for each in found if each < index), default=-1)
    templates = [i for i in range(earlier + 1, index) if prompts.is_template(stages[i].get())]
    if templates:
        template = stages[templates[-1]].get()
        assert isinstance(template, Foreign)
        values = objects.as_record(given).entries if templates[-1] == 0 else {}
        messages.read_messages(draft, ready(Items(tuple(prompts.render(template, values, draft.frame))), draft.where))
    elif index == 0:
        messages.read_messages(draft, given)
    else:
        before = stages[index - 1]
        unknown = Opaque("prompt", before.where, "the step before the model could not be followed", inputs=(before,))
        made = messages.called_if_function(before, draft.frame)
        messages.read_messages(draft, made if made is not before else ready(unknown, before.where))
    return True


def read_agent(model: str, prompt: str = _PROMPT) -> Callable[[Foreign, Draft], bool]:
    def read(call: Foreign, draft: Draft) -> bool:
        if given := draft.select(call, model):
            _read_model(given, draft)
        if instructions := draft.select(call, prompt):
            template = instructions.get()
            if isinstance(template, Foreign) and prompts.is_template(template):
                messages.read_messages(
                    draft, ready(Items(tuple(prompts.render(template, {}, draft.frame))), draft.where)
                )
            else:
                messages.read_system(draft, instructions)
        return True

    return read


LANGCHAIN = Framework(
    name="langchain",
    packages=f"langchain langchain_* langchain/* @langchain/* {PIPE}",
    sites=(
        Site(
            kind="call",
            calls="invoke ainvoke stream astream astream_events streamEvents batch abatch "
            "predict apredict predict_messages run arun call",
            model="",
            tools="",
            settings="",
            read=_read_invocation,
        ),
        Site(
            kind="agent",
            calls="create_agent createAgent",
            name="name",
            model="",
            tools="tools 1",
            schema="response_format",
            read=read_agent("model llm 0"),
        ),
        Site(
            kind="agent",
            calls="create_tool_calling_agent createToolCallingAgent create_openai_tools_agent createOpenAIToolsAgent "
            "create_openai_functions_agent createOpenAIFunctionsAgent create_react_agent createReactAgent "
            "create_structured_chat_agent createStructuredChatAgent create_json_chat_agent",
            model="",
            tools="tools 1",
            read=read_agent("llm 0", "prompt 2"),
        ),
        Site(
            kind="agent",
            calls="initialize_agent initializeAgentExecutorWithOptions",
            model="",
            tools="tools 0",
            read=read_agent("llm 1", "agent_kwargs.system_message agent_kwargs.prefix agent_args.prefix"),
        ),
    ),
    models=tuple(
        ModelShape(
            calls=calls,
            provider=provider,
            default_model=default,
            model="model model_name model_id repo_id azure_deployment deployment_name azure_openai_api_deployment_name 0",
            endpoint="base_url openai_api_base api_base configuration.base_url",
            settings=". model_kwargs",
        )
        for calls, (provider, default) in _MODELS.items()
    ),
    tools=(
        ToolShape(calls="tool", name="name 0", parameters="args_schema schema"),
        ToolShape(
            calls="Tool StructuredTool DynamicTool DynamicStructuredTool from_function",
            parameters="args_schema schema",
            function="func coroutine 0",
        ),
    ),
    computed=prompts.COMPUTED,
)
