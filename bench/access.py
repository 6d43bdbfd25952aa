"""Which models the operator lets us call. Nothing here ever comes from a repository."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from scanner.errors import InputError

LOCAL = "local"
_DEFAULT_CONCURRENCY = 8


@dataclass(frozen=True)
class Provider:
    """A service that speaks Chat Completions."""

    key_variable: str
    url_variable: str
    default_url: str


# By the name that the scanner and genai-prices both use.
PROVIDERS = {"openai": Provider("OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1")}


@dataclass(frozen=True)
class Model:
    provider: str
    name: str

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)  # it can hold a password
    key: str = field(repr=False)


@dataclass(frozen=True)
class ModelAccess:
    endpoints: Mapping[str, Endpoint] = field(default_factory=dict)  # by provider, for those that have a key
    judge_model: Model | None = None  # None: the base's model judges
    concurrency: int = _DEFAULT_CONCURRENCY
    local_models: frozenset[str] = frozenset()  # hub names

    def refusal(self, model: Model) -> str | None:
        """Why this model cannot be called and what to do about it, or None if it can."""
        if model.provider == LOCAL:
            if model.name in self.local_models:
                return None
            return (
                f"The local model {model.name} is not enabled. Whoever runs Pullbench can allow it by adding that name "
                "to PULLBENCH_LOCAL_MODELS."
            )
        if model.provider not in PROVIDERS:
            return (
                f"Pullbench cannot call {model.provider} models such as {model.name}, and never substitutes another. "
                f"It calls {', '.join(PROVIDERS)} and local models. Review this change yourself, or put `ignore: true` "
                "in a library file for this prompt on the target branch."
            )
        if model.provider not in self.endpoints:
            return (
                f"There is no key for {model.name}. Set {PROVIDERS[model.provider].key_variable} where Pullbench runs."
            )
        return None


def model_access(environ: Mapping[str, str]) -> ModelAccess:
    def value(name: str) -> str:
        return environ.get(name, "").strip()

    endpoints = {}
    for name, provider in PROVIDERS.items():
        key, url = value(provider.key_variable), value(provider.url_variable) or provider.default_url
        if not key:
            continue
        # Neither value is quoted back: both can be secret.
        if not (key.isascii() and key.isprintable()):
            raise InputError(f"{provider.key_variable} holds a character that no key has. Copy the key again.")
        if not _is_web_address(url):
            raise InputError(f"{provider.url_variable} must look like https://HOST/v1 or http://HOST:PORT/v1.")
        endpoints[name] = Endpoint(url, key)

    concurrency = value("PULLBENCH_CONCURRENCY") or str(_DEFAULT_CONCURRENCY)
    if not concurrency.isdecimal() or int(concurrency) < 1:
        raise InputError(f"PULLBENCH_CONCURRENCY is {concurrency!r}. Set it to a whole number, 1 or more.")
    local_models = (name.strip().removeprefix(f"{LOCAL}:") for name in value("PULLBENCH_LOCAL_MODELS").split(","))
    judge = value("PULLBENCH_JUDGE_MODEL")
    return ModelAccess(
        endpoints, _named_model(judge) if judge else None, int(concurrency), frozenset(filter(None, local_models))
    )


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and url.isprintable()
    except ValueError:
        return False


def _named_model(text: str) -> Model:
    """Only a known prefix is a provider: OpenAI's own fine-tuned models have colons in their names."""
    provider, _, name = text.partition(":")
    return Model(provider, name) if name and provider in {LOCAL, *PROVIDERS} else Model("openai", text)
