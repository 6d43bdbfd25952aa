"""Short ways to draw samples from the real bench."""

from bench.access import model_access
from bench.budget import Budget
from bench.runner import open_bench
from tests.fakes.model_server import Raw


async def sample(environ, prompt, example, *, budget=None, cache=None, models=None):
    async with open_bench(model_access(environ).mapped(models or {}), budget or Budget(100, 1), cache) as bench:
        return await bench.sample(prompt, example, judge=prompt)


async def compare(environ, base, head, examples, *, budget=None, cache=None):
    async with open_bench(model_access(environ), budget or Budget(1000, 1), cache) as bench:
        return await bench.compare(base, head, examples)


def reply(content, finish_reason="stop", read=10, written=10):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    return Raw.of(choices=[choice], usage={"prompt_tokens": read, "completion_tokens": written})
