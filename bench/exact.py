"""One-sided exact tests. Each gives the chance of a result at least this bad when nothing is wrong."""

from math import comb


def fisher(base_passes: int, head_passes: int, samples: int) -> float:
    """Both sides drew `samples` times and pass equally often."""
    passes = base_passes + head_passes
    ways = sum(comb(samples, head) * comb(samples, passes - head) for head in range(head_passes + 1))
    return ways / comb(2 * samples, passes)


def sign(worse: int, better: int) -> float:
    """Pairs that disagree are as likely to favour either side."""
    return sum(comb(worse + better, k) for k in range(better + 1)) / (1 << (worse + better))


def binomial(passes: int, samples: int, rate: float) -> float:
    """The case passes at `rate`."""
    return sum(comb(samples, k) * rate**k * (1 - rate) ** (samples - k) for k in range(passes + 1))
