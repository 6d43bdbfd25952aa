"""Brings the parameters that libraries take in bundles to the top level of a request, where they are really sent."""

import re
from typing import Any

from bench.results import NoEvidence
from scanner.inventory import Variant

# They decide how an answer is delivered, not what it says.
_DELIVERY = ("stream", "stream_options")
# These would replace what the scan read, multiply the bill, or steer a gateway to the repository's own address.
_NOT_EXTRA = {"model", "models", "fallbacks", "messages", "tools", "response_format", "output_config", "n", "best_of"}
_ROUTING = re.compile(r"api_base|base_url|api_key|user_config|headers|endpoint")
# The AI SDK's provider options, and their names in a request. None: it does not bear on the answer.
_OPTIONS: dict[str, str | None] = {
    "reasoningEffort": "reasoning_effort",
    "effort": "reasoning_effort",
    "textVerbosity": "verbosity",
    "parallelToolCalls": "parallel_tool_calls",
    "logitBias": "logit_bias",
    "maxCompletionTokens": "max_completion_tokens",
    "serviceTier": "service_tier",
    "reasoningFormat": "reasoning_format",
    "thinking": "thinking",
    "thinkingConfig": "thinking",
    "safetySettings": "safety_settings",
    **dict.fromkeys(["user", "store", "metadata", "include", "reasoningSummary", "sendReasoning"]),
    **dict.fromkeys(["cacheControl", "promptCacheKey", "promptCacheRetention", "safetyIdentifier"]),
}


def sent_parameters(variant: Variant) -> dict[str, Any]:
    """Raises NoEvidence for one that cannot be sent: without it, the request would not be the code's."""
    parameters = dict(variant.parameters)
    extra = _bundle(parameters.pop("extra_body", {}), "extra_body")
    # The AI SDK, too, reads only the options of the provider in use.
    by_provider = _bundle(parameters.pop("provider_options", {}), "provider_options")
    options = by_provider.get(
        variant.provider or "", by_provider.get("openai", {}) if variant.provider == "azure" else {}
    )
    if variant.provider == "openrouter":
        extra = extra | _bundle(options, "provider_options")
    else:
        for option, value in _bundle(options, "provider_options").items():
            if option not in _OPTIONS:
                raise _unsendable(f"provider_options.{option}")
            if name := _OPTIONS[option]:
                parameters[name] = value
    for name in extra:
        if name in _NOT_EXTRA or _ROUTING.search(name):
            raise _unsendable(f"extra_body.{name}")
    return {name: value for name, value in (parameters | extra).items() if name not in _DELIVERY}


def _bundle(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict) or not all(isinstance(key, str) for key in value):
        raise _unsendable(name)
    return value


def _unsendable(name: str) -> NoEvidence:
    return NoEvidence(
        f"The code sets `{name[:80]}`, which Pullbench does not send, and without it the request would not be the "
        "code's. Remove it from the code, or review this change yourself."
    )
