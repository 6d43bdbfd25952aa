"""How often the paired comparison goes red on simulated cases, and what it costs. Seeded; no model is called.

.venv/bin/python benchmarks/verdict_rates.py [RUNS]
"""

import asyncio
import random
import sys

from bench.comparison import Trial, compare
from bench.results import BLOCKING, Sample

BASE = [0.98] * 21 + [0.75] * 6 + [0.4] * 3
HEADS = {
    "no change": BASE,
    "one solid case now fails": [0.0, *BASE[1:]],
    "every case a quarter worse": [rate * 0.75 for rate in BASE],
}


async def simulate(head, rng):
    """Whether the comparison went red, whether "any flip fails" would have, and the calls made."""
    rates = {"base": BASE, "head": head}

    async def sampler(wanted):
        return [Sample("pass" if rng.random() < rates[side][index] else "fail") for index, side in wanted]

    trials = [Trial() for _ in BASE]
    red = any(outcome in BLOCKING for outcome in await compare(trials, sampler))
    return red, any(trial.suspect for trial in trials), sum(len(trial.base) + len(trial.head) for trial in trials)


async def main(runs):
    print(f"{'change':28} {'red':>7} {'any flip':>9} {'calls':>6}")
    for name, head in HEADS.items():
        rng = random.Random(0)
        results = [await simulate(head, rng) for _ in range(runs)]
        red, flipped, calls = (sum(column) / runs for column in zip(*results, strict=True))
        print(f"{name:28} {red:7.2%} {flipped:9.1%} {calls:6.0f}")


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000))
