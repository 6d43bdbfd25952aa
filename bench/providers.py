"""The services that Pullbench can call, and the variables by which their own libraries find them."""

from dataclasses import dataclass
from typing import Literal

LOCAL = "local"


@dataclass(frozen=True)
class Provider:
    key_variables: tuple[str, ...]  # the first that is set counts, and messages name the first of all
    url_variables: tuple[str, ...]
    default_url: str | None  # None: only the operator can say where it is
    path: str = ""  # what its library adds to the address in the variable
    protocol: Literal["chat", "anthropic", "gemini"] = "chat"
    needs_key: bool = True
    ignores: tuple[str, ...] = ()  # parameters that it accepts and does not act on
    headers: tuple[tuple[str, str], ...] = ()  # each with the variable that fills it, if that is set


def _compatible(prefix: str, url: str, path: str = "", ignores: tuple[str, ...] = ()) -> Provider:
    return Provider((f"{prefix}_API_KEY",), (f"{prefix}_BASE_URL",), url, path, ignores=ignores)


# By the name that the scanner uses.
PROVIDERS = {
    "openai": Provider(
        ("OPENAI_API_KEY",),
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        "https://api.openai.com/v1",
        headers=(("OpenAI-Organization", "OPENAI_ORG_ID"), ("OpenAI-Project", "OPENAI_PROJECT_ID")),
    ),
    "azure": Provider(
        ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"), ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"), None, "/openai/v1"
    ),
    "anthropic": Provider(
        ("ANTHROPIC_API_KEY",), ("ANTHROPIC_BASE_URL",), "https://api.anthropic.com/v1", "/v1", "anthropic"
    ),
    "google": Provider(
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_BASE_URL"),
        "https://generativelanguage.googleapis.com/v1beta",
        "/v1beta",
        "gemini",
    ),
    "groq": _compatible("GROQ", "https://api.groq.com/openai/v1", "/openai/v1"),
    "openrouter": _compatible("OPENROUTER", "https://openrouter.ai/api/v1", ignores=("thinking",)),
    # No default address: a repository must not be able to make a server call its own loopback.
    "ollama": Provider(
        ("OLLAMA_API_KEY",),
        ("OLLAMA_HOST", "OLLAMA_BASE_URL", "OLLAMA_API_BASE"),
        None,
        "/v1",
        needs_key=False,
        ignores=("top_k", "tool_choice", "parallel_tool_calls", "logit_bias", "thinking", "verbosity"),
    ),
    "mistral": _compatible("MISTRAL", "https://api.mistral.ai/v1", "/v1"),
    "deepseek": _compatible("DEEPSEEK", "https://api.deepseek.com/v1", ignores=("top_k",)),
    "xai": _compatible("XAI", "https://api.x.ai/v1"),
    "together": _compatible("TOGETHER", "https://api.together.xyz/v1"),
    "fireworks": _compatible("FIREWORKS", "https://api.fireworks.ai/inference/v1"),
    "cerebras": _compatible("CEREBRAS", "https://api.cerebras.ai/v1", "/v1"),
}
