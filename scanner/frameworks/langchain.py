"""LangChain, for Python and JavaScript. A component is where a model, or a chain that holds one, is invoked."""

from collections.abc import Callable
from dataclasses import replace

from scanner.frameworks import langchain_chains as chains
from scanner.frameworks import langchain_prompts as prompts
from scanner.inventory import Tool
from scanner.reading import messages
from scanner.reading.draft import Draft
from scanner.reading.shapes import Framework, ModelShape, Site, ToolShape
from scanner.resolver.operators import PIPE
from scanner.resolver.values import Foreign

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
    "HuggingFaceEndpoint HuggingFaceHub HuggingFacePipeline HuggingFaceInference": ("huggingface", ""),
    "init_chat_model initChatModel": ("", ""),
    "BaseChatModel BaseLanguageModel BaseLLM LanguageModelLike Untraced": ("", ""),
}
_MODEL = ModelShape(
    calls="*",
    model="model model_name model_id repo_id azure_deployment deployment_name azure_openai_api_deployment_name 0",
    endpoint="base_url openai_api_base api_base configuration.base_url",
    settings=". model_kwargs",
)
_ANY_OTHER_MODEL = (
    r"^[^(]*(\.Chat(?!Prompt|Message|Result|Generation|Session)[A-Z]\w*|[./](chat_models|llms)[./][^(]*)\(\)$"
)
_TAKES_A_QUERY = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}
_PROMPT = "system_prompt prompt state_modifier messages_modifier message_modifier instructions prefix"


def read_agent(model: str, prompt: str = _PROMPT) -> Callable[[Foreign, Draft], bool]:
    def read(call: Foreign, draft: Draft) -> bool:
        if given := draft.select(call, model):
            chains.read_model(given, draft)
        if instructions := draft.select(call, prompt):
            template = instructions.get()
            if isinstance(template, Foreign) and prompts.is_template(template):
                messages.read_messages(draft, prompts.render(template, {}, draft.frame))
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
            read=chains.read_invocation,
        ),
        Site(
            kind="agent",
            calls="create_agent createAgent",
            name="name",
            model="",
            tools="tools 1",
            schema="response_format",
            hooks="middleware",
            runs="invoke ainvoke stream astream",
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
    models=(
        ModelShape(calls="ChatHuggingFace", wraps="llm"),
        *(
            replace(_MODEL, calls=calls, provider=name, default_model=default)
            for calls, (name, default) in _MODELS.items()
        ),
        replace(_MODEL, pattern=_ANY_OTHER_MODEL),
    ),
    tools=(
        ToolShape(
            calls="create_retriever_tool createRetrieverTool",
            name="name 1",
            description="description 2",
            function="",
            read=lambda _, tool: Tool(tool.binding, tool.name, tool.description, _TAKES_A_QUERY),
        ),
        ToolShape(calls="tool", name="name 0", parameters="args_schema schema", whole_docstring=True),
        ToolShape(
            calls="Tool StructuredTool DynamicTool DynamicStructuredTool from_function",
            parameters="args_schema schema",
            function="func coroutine 0",
        ),
    ),
    telltale=r"(?:(?i:llm)\w*(?=\.a?(?:invoke|stream)$)|(?=\.(?:with_?[sS]tructured|bind_?[tT]ools)))\.(\w+)$",
    computed=prompts.COMPUTED,
)
