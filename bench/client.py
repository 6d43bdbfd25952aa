"""Every model call goes through here: one budget, bounded retries, and no second try at what cannot work."""

import asyncio
import random
from collections import Counter, defaultdict
from typing import Protocol

from genai_prices import Usage, calc_price

from bench.access import LOCAL, Model, ModelAccess
from bench.budget import Budget
from bench.completions import Completion, Fatal, Transient
from bench.requests import Request
from bench.results import Answer, NoEvidence

_ATTEMPTS = 3
_LONGEST_WAIT = 60  # seconds
_OUTAGE = 3  # requests in a row that used up their attempts


class Transport(Protocol):
    async def send(self, request: Request) -> Completion:
        """One attempt. Raises Transient, Fatal or NoEvidence."""

    async def aclose(self) -> None: ...


class ModelClient:
    def __init__(self, access: ModelAccess, budget: Budget) -> None:
        self.access = access
        self._budget = budget
        self._slots = asyncio.Semaphore(access.concurrency)
        self._transports: dict[str, Transport] = {}
        self._first_call: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._answered: set[Model] = set()
        self._given_up: Counter[Model] = Counter()
        self._halted: dict[Model | str, str] = {}  # why a model, or a whole provider, is not called again

    async def ask(self, request: Request) -> Answer:
        """Raises NoEvidence."""
        if refusal := self.access.refusal(request.model):
            raise NoEvidence(refusal)
        request = Request(self.access.serving(request.model), request.body)
        async with self._slots:
            # Requests go singly until the model has answered, so a bad key costs one call and not a burst.
            if request.model not in self._answered:
                async with self._first_call[request.model.provider]:
                    if request.model not in self._answered:
                        return await self._with_retries(request)
            return await self._with_retries(request)

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    async def _with_retries(self, request: Request) -> Answer:
        model, attempt = request.model, 0
        while True:
            attempt += 1
            try:
                return await self._once(request)
            except Fatal as error:
                self._halted[model.provider if error.whole_provider else model] = str(error)
                raise
            except Transient as error:
                wait = error.retry_after if error.retry_after is not None else random.uniform(0.25, 0.5) * 2**attempt
                if attempt < _ATTEMPTS and wait <= _LONGEST_WAIT:
                    await asyncio.sleep(wait)
                    continue
                reason = f"{error} Retrying did not help. Run the check again when the provider has recovered."
                self._given_up[model] += 1
                if self._given_up[model] >= _OUTAGE:
                    self._halted[model] = reason
                raise NoEvidence(reason) from None

    async def _once(self, request: Request) -> Answer:
        model = request.model
        if reason := self._halted.get(model.provider) or self._halted.get(model):
            raise NoEvidence(reason)
        self._budget.take_call()
        completion = await self._transport(model.provider).send(request)
        self._budget.charge(_price(model, completion))
        self._answered.add(model)
        self._given_up[model] = 0
        return completion.answer

    def _transport(self, provider: str) -> Transport:
        if provider not in self._transports:
            if provider == LOCAL:
                from bench.local import LocalTransport

                self._transports[provider] = LocalTransport()
            else:
                from bench.hosted import HostedTransport  # openai takes 0.7 s to import

                self._transports[provider] = HostedTransport(provider, self.access.endpoints[provider])
        return self._transports[provider]


def _price(model: Model, completion: Completion) -> float | None:
    if model.provider == LOCAL:
        return 0.0
    if (tokens := completion.tokens) is None:
        return None
    usage = Usage(input_tokens=tokens.read, cache_read_tokens=tokens.cached, output_tokens=tokens.written)
    # The code may use an alias that the price list lacks; the reply names the model behind it.
    for name in filter(None, (model.name, completion.model)):
        try:
            return float(calc_price(usage, name, provider_id=model.provider).total_price)
        except (LookupError, ValueError):
            continue
    return None
