"""Agno, and Phidata as it was called before."""

from dataclasses import replace

from scanner.reading import messages
from scanner.reading.draft import Draft
from scanner.reading.shapes import Framework, ModelShape, Site, ToolShape
from scanner.resolver import evaluate, text
from scanner.resolver.values import Foreign, Items, Lazy, made_up, ready

_MODELS = {
    "OpenAIChat OpenAIResponses OpenAILike": "openai",
    "AzureOpenAI AzureOpenAIChat": "azure",
    "Claude": "anthropic",
    "Gemini": "google",
    "Groq": "groq",
    "MistralChat": "mistral",
    "Ollama": "ollama",
    "AwsBedrock": "bedrock",
    "OpenRouter": "openrouter",
    "DeepSeek": "deepseek",
    "xAI": "xai",
    "Together": "together",
    "LiteLLM Nebius Nvidia Cerebras Fireworks Perplexity Cohere HuggingFace LMStudio Sambanova": "",
}


def _bulleted(given: Lazy) -> Lazy:
    if not isinstance(given.get(), Items) or len(items := evaluate.items_of(given)) < 2:
        return given
    bullet = ready(made_up("- ", given.where), given.where)
    return ready(
        Items(tuple(ready(text.concatenate([bullet, item], item.where), item.where) for item in items)), given.where
    )


def _read_prompt(call: Foreign, draft: Draft) -> bool:
    """Unless it is given whole, the system message is put together from several arguments."""
    if draft.messages:
        return True
    for key in ("description", "role", "goal", "instructions", "expected_output", "additional_context"):
        if given := draft.select(call, key):
            messages.read_system(draft, _bulleted(messages.called_if_function(given, draft.frame)))
    messages.merge_system(draft, "\n")
    if draft.messages:
        draft.note(
            "framework_wording", "Agno adds tags and notes around this text, which a bench leaves out.", draft.where
        )
    return True


_AGENT = Site(
    kind="agent",
    calls="Agent Assistant",
    name="name",
    model="model llm provider",
    routes=True,
    provider="openai",
    default_model="gpt-5.4",
    system="system_message system_prompt",
    schema="output_schema response_model output_model",
    servers="knowledge knowledge_base",
    links="team",
    runs="run arun print_response aprint_response",
    read=_read_prompt,
)

AGNO = Framework(
    name="agno",
    packages="agno phi",
    sites=(
        _AGENT,
        replace(_AGENT, kind="workflow", calls="Team", links="members 0"),
        Site(kind="workflow", calls="Workflow", name="name", links="steps"),
    ),
    models=tuple(ModelShape(calls=calls, provider=provider, model="id model 0") for calls, provider in _MODELS.items()),
    tools=(ToolShape(calls="tool"),),
)
