"""What the bench costs beside a bare loop over the openai package, making the same calls.

    python benchmarks/throughput.py [--cases 1000] [--concurrency 32] [--delay-ms 100] [--rounds 3]

A mock on loopback answers in a process of its own. Each contender runs in a fresh process: every case once on a base
and once on a head. The bench starts with an empty cache on disk, and also builds, prices, stores and grades each call.
"""

import argparse
import asyncio
import hashlib
import json
import os
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

MODEL = "gpt-4o-mini"
POLICY = "You answer refund questions for a shoe shop. Refunds are allowed within 30 days of delivery. " * 16
PROMPTS = (POLICY + "Be brief.", POLICY + "Be brief and kind.")
LIMITS = {"cpu": 1.5, "wall": 1.3}
MOST_MB = 200


def question(number):
    return f"Order {number} arrived {number % 60} days ago. Can I have my money back?"


def serve(options):
    from aiohttp import web

    seen = []

    async def complete(request):
        body = await request.json()
        seen.append(json.dumps(body, sort_keys=True))
        await asyncio.sleep(options.delay_ms / 1000)
        # Real token counts vary, and equal ones would let the bench remember every price.
        read, written = 380 + len(seen) % 97, 40 + len(seen) % 89
        message = {"role": "assistant", "content": "Here is how a refund works. " * 8}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": MODEL}
        reply["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
        reply["usage"] = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        return web.json_response(reply)

    async def take_seen(request):
        summary = [len(seen), hashlib.sha256("".join(sorted(seen)).encode()).hexdigest()]
        seen.clear()
        return web.json_response(summary)

    app = web.Application()
    app.add_routes([web.post("/v1/chat/completions", complete), web.get("/v1/seen", take_seen)])
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    web.run_app(app, sock=listener, print=None, access_log=None)


def bare(options):
    import openai

    async def run():
        slots = asyncio.Semaphore(options.concurrency)
        async with openai.AsyncOpenAI(api_key="none", base_url=options.url) as client:

            async def ask(prompt, number):
                messages = [{"role": "system", "content": prompt}, {"role": "user", "content": question(number)}]
                async with slots:
                    reply = await client.chat.completions.create(model=MODEL, messages=messages)
                return "refund" in reply.choices[0].message.content

            return all(await asyncio.gather(*(ask(p, number) for number in range(options.cases) for p in PROMPTS)))

    return run


def bench(options):
    import bench.hosted  # noqa: F401 - so that, as for the bare loop, importing is not part of the calls' figures
    from bench.access import model_access
    from bench.budget import Budget
    from bench.cache import SampleCache
    from bench.cases import Case, Expectation
    from bench.runner import open_bench
    from scanner.inventory import Variant
    from scanner.prompts import Fragment, Hole, Message

    def variant(prompt):
        system = Message("system", (Fragment(prompt, "app.py", 1, 0, len(prompt), '"'),))
        return Variant((system, Message("conversation", (Hole("messages"),))), "openai", MODEL, eligible=True)

    async def run():
        environ = {"OPENAI_API_KEY": "none", "OPENAI_BASE_URL": options.url}
        access = model_access(environ | {"PULLBENCH_CONCURRENCY": str(options.concurrency)})
        cases = [Case(str(n), question(n), {}, (Expectation("contains", "refund"),)) for n in range(options.cases)]
        budget = Budget(2 * options.cases, max(1, options.cases / 1000))
        async with open_bench(access, budget, SampleCache(options.cache)) as opened:
            results = await opened.compare(variant(PROMPTS[0]), variant(PROMPTS[1]), cases)
        return all(result.outcome == "passed" for result in results)

    return run


def contend(options):
    run = {"bare": bare, "bench": bench}[options.role](options)
    wall, cpu = time.perf_counter(), time.process_time()
    if not asyncio.run(run()):
        sys.exit(f"Not every case passed for {options.role}.")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    figures = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "mb": peak}
    print(json.dumps(figures | {"whole_cpu": time.process_time()}))


def measure(role, url):
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, __file__, *sys.argv[1:], "--role", role, "--url", url, "--cache", cache]
        figures = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    with urllib.request.urlopen(f"{url}/seen") as response:
        return figures | {"calls": tuple(json.load(response))}


def compare(options):
    os.environ["no_proxy"] = "127.0.0.1"
    command = [sys.executable, __file__, *sys.argv[1:], "--role", "mock"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as mock:
        try:
            url = f"http://127.0.0.1:{int(mock.stdout.readline())}/v1"
            rounds = [{role: measure(role, url) for role in ("bare", "bench")} for _ in range(options.rounds)]
        finally:
            mock.terminate()
    if len(calls := {each["calls"] for both in rounds for each in both.values()}) != 1:
        sys.exit("The two did not make the same calls.")
    print(f"{options.cases} cases, {calls.pop()[0]} calls, concurrency {options.concurrency}, {options.delay_ms} ms")
    print(f"{f'median of {options.rounds}':<22}{'bare':>8}{'bench':>8}{'ratio':>8}")
    met = max(both["bench"]["mb"] for both in rounds) < MOST_MB
    for name, title in {"cpu": "CPU s", "whole_cpu": "CPU s with imports", "wall": "wall s", "mb": "peak MB"}.items():
        theirs, ours = (statistics.median(both[role][name] for both in rounds) for role in ("bare", "bench"))
        print(f"{title:<22}{theirs:8.2f}{ours:8.2f}{ours / theirs:8.2f}")
        met &= name not in LIMITS or ours / theirs <= LIMITS[name]
    print(f"Limits of {LIMITS['cpu']} x CPU, {LIMITS['wall']} x wall and {MOST_MB} MB: {'met' if met else 'MISSED'}")
    sys.exit(0 if met else 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    for name, default in {"--cases": 1000, "--concurrency": 32, "--delay-ms": 100, "--rounds": 3}.items():
        parser.add_argument(name, type=int, default=default)
    for name, kind in {"--role": str, "--url": str, "--cache": Path}.items():
        parser.add_argument(name, type=kind, help=argparse.SUPPRESS)
    options = parser.parse_args()
    {None: compare, "mock": serve}.get(options.role, contend)(options)


if __name__ == "__main__":
    main()
