"""The one budget for everything that a review and its repair send."""

from dataclasses import dataclass

from bench.results import NoEvidence

_CURE = "Raise it in .pullbench/config.yaml on the target branch."


@dataclass
class Budget:
    max_calls: int
    budget_usd: float
    calls: int = 0  # every request sent, retries and judges included
    priced_usd: float = 0.0
    unpriced_calls: int = 0

    @property
    def cost_usd(self) -> float | None:
        return None if self.unpriced_calls else round(self.priced_usd, 6)

    def take_call(self) -> None:
        if self.calls >= self.max_calls:
            raise NoEvidence(f"The limit of {self.max_calls} model calls (max_calls) was reached. {_CURE}")
        if self.priced_usd >= self.budget_usd:
            raise NoEvidence(f"The budget of ${self.budget_usd:g} (budget_usd) is spent. {_CURE}")
        self.calls += 1

    def charge(self, cost_usd: float | None) -> None:
        if cost_usd is None:
            self.unpriced_calls += 1
        else:
            self.priced_usd += cost_usd
