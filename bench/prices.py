"""What a call costs, from the price list in genai-prices. None is an unknown price, and is never taken for zero."""

import json
from functools import lru_cache
from typing import Any

from genai_prices import Usage, calc_price

from bench.access import LOCAL, Model
from bench.completions import Tokens

_LISTED_AS = {"xai": "x-ai"}
_BYTES_PER_TOKEN = 4


@lru_cache(maxsize=4096)
def price(model: Model, tokens: Tokens, reported_name: str | None = None) -> float | None:
    """The code may use an alias or a deployment's name that the list lacks; the reply names the model behind it."""
    if model.provider == LOCAL:
        return 0.0
    if model.endpoint or model.provider == "ollama":
        return None
    usage = Usage(input_tokens=tokens.read, cache_read_tokens=tokens.cached, output_tokens=tokens.written)
    names = (reported_name, model.name) if model.provider == "azure" else (model.name, reported_name)
    for name in filter(None, names):
        try:
            listed = calc_price(usage, name, provider_id=_LISTED_AS.get(model.provider, model.provider))
        except (LookupError, ValueError):
            continue
        return float(listed.total_price)
    return None


def tokens_in(value: Any) -> int:
    """A rough count that needs no model's tokenizer."""
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace")) // _BYTES_PER_TOKEN + 1
