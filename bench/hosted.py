"""One attempt at a Chat Completions endpoint, through the openai package."""

import json
import re
from typing import Annotated

import msgspec
import openai
from msgspec import Meta, Struct

from bench.access import PROVIDERS, Endpoint
from bench.completions import Completion, Fatal, Tokens, Transient, answer_of
from bench.requests import Request
from bench.results import NoEvidence, ToolCall

_TIMEOUT = openai.Timeout(180, connect=10)
_KEY_LIKE = re.compile(r"\bsk-[\w*.-]+")
_Count = Annotated[int, Meta(ge=0)]


class _Call(Struct):
    function: ToolCall


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None


class _Choice(Struct):
    message: _Message


class _Details(Struct):
    cached_tokens: _Count | None = None


class _Usage(Struct):
    prompt_tokens: _Count | None = None
    completion_tokens: _Count | None = None
    prompt_tokens_details: _Details | None = None


class _Reply(Struct):
    choices: Annotated[list[_Choice], Meta(min_length=1)]
    usage: _Usage | None = None
    model: str | None = None


class HostedTransport:
    def __init__(self, provider: str, endpoint: Endpoint) -> None:
        self._name = provider
        self._provider = PROVIDERS[provider]
        self._endpoint = endpoint
        # The caller retries, so that the budget counts every attempt.
        self._client = openai.AsyncOpenAI(api_key=endpoint.key, base_url=endpoint.url, max_retries=0, timeout=_TIMEOUT)

    async def send(self, request: Request) -> Completion:
        # As keyword arguments of `create`, a repository's parameters could set headers and query strings.
        body = json.dumps(request.body | {"model": request.model.name}).encode()
        try:
            raw = await self._client.post("/chat/completions", content=body, cast_to=bytes)
            reply = msgspec.json.decode(raw, type=_Reply)
        except openai.APIStatusError as error:
            raise self._failure(error, request.model.name) from None
        except openai.APITimeoutError:
            raise Transient(f"The {self._name} endpoint did not answer in time.") from None
        except openai.APIConnectionError:
            raise Transient(f"The {self._name} endpoint could not be reached{self._check_url}.") from None
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise Transient(f"The {self._name} endpoint's reply was not a chat completion{self._check_url}.") from None
        message = reply.choices[0].message
        calls = tuple(call.function for call in message.tool_calls or ())
        return Completion(answer_of(message.content or message.refusal or "", calls), _tokens(reply.usage), reply.model)

    async def aclose(self) -> None:
        await self._client.close()

    @property
    def _check_url(self) -> str:
        return "" if self._endpoint.url == self._provider.default_url else f" (check {self._endpoint.url_variable})"

    def _failure(self, error: openai.APIStatusError, model: str) -> Exception:
        status, name, key = error.status_code, self._name, self._endpoint.key_variable
        # Providers quote a refused key back, whole or in part, so their words are not passed on here.
        if status == 401:
            return Fatal(f"{name} refused the key. Set {key} to a valid one.", whole_provider=True)
        if status == 402 or error.code == "insufficient_quota":
            return Fatal(f"The {name} account behind {key} has no quota left. Add credit to it.", whole_provider=True)
        if status in (403, 404):
            return Fatal(
                f"{name} does not serve {model} to this key (HTTP {status}). "
                f"Check the model's name, and what {key} is allowed to use{self._check_url}."
            )
        if status in (408, 409, 429) or status >= 500:
            wait = error.response.headers.get("retry-after", "")
            seconds = float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else None
            return Transient(f"{name} answered HTTP {status}.", seconds)
        said = str(error.body.get("message", "")) if isinstance(error.body, dict) else ""
        said = _KEY_LIKE.sub("[key]", said.replace(self._endpoint.key, "[key]").replace(self._endpoint.url, "[URL]"))
        return NoEvidence(f"{name} refused the request for {model} (HTTP {status}). {said[:300]}".strip())


def _tokens(usage: _Usage | None) -> Tokens | None:
    if not usage or usage.prompt_tokens is None or usage.completion_tokens is None:
        return None
    cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else None
    return Tokens(usage.prompt_tokens, min(cached or 0, usage.prompt_tokens), usage.completion_tokens)
