"""However AAA reaches the model, changing it changes what a review compares."""

import pytest

from pipeline.changes import fingerprint
from tests.scanner.scanning import OPENAI_PY, components_of, python_app, typescript_app

SEND = 'client.chat.completions.create(model="m", messages=messages)'
START = '[{"role": "system", "content": "Hi"}]'
ADD = 'append({"role": "system", "content": "AAA"})'
AGENT = 'from agents import Agent, RunConfig, Runner\nagent = Agent(name="a", instructions="Hi")\n'
SCHEMA = "from pydantic import BaseModel, Field\nclass S(BaseModel):\n    n: str = Field({})"


def app(code):
    return {"app.py": OPENAI_PY + code}


CASES = {
    "a method that the constructor calls": app(
        f"class A:\n    def __init__(self):\n        self.m = {START}\n        self.more()\n"
        f"    def more(self):\n        self.m.{ADD}\n    def go(self):\n        messages = self.m\n        {SEND}"
    ),
    "a method called at run time": app(
        f"class A:\n    def __init__(self):\n        self.m = {START}\n"
        f"    def more(self):\n        self.m.{ADD}\n    def go(self):\n        messages = self.m\n        {SEND}"
    ),
    "a helper that adds to its argument": app(f"def add(m):\n    m.{ADD}\nmessages = {START}\nadd(messages)\n{SEND}"),
    "a later round of a loop": app(f"messages = {START}\nwhile x:\n    {SEND}\n    messages.{ADD}"),
    "another module": {
        **app(f"messages = {START}\ndef go():\n    {SEND}"),
        "plugin.py": f"from app import messages\nmessages.{ADD}",
    },
    "a global": {"app.py": python_app('PROMPT = "Hi"\ndef setup():\n    global PROMPT\n    PROMPT = "AAA"\nsetup()')},
    "Object.assign": {
        "app.ts": typescript_app('const o = {}; Object.assign(o, { stop: "AAA" });', '"Hi"', extra="...o")
    },
    "a file named at run time": {
        "app.py": python_app('PROMPT = open(f"prompts/{name}.txt").read()'),
        "prompts/a.txt": "Hi",
        "prompts/b.txt": "AAA",
    },
    "every file of a folder": {
        "app.py": python_app(
            'import pathlib\nPROMPT = "".join(p.read_text() for p in pathlib.Path("rules").glob("*.md"))'
        ),
        "rules/a.md": "AAA",
    },
    "the model of one run": {"app.py": AGENT + 'Runner.run(agent, q, run_config=RunConfig(model="AAA"))'},
    "a hook": {
        "app.ts": 'import * as ai from "ai"; ai.generateText({ prompt: q, prepareStep: () => ({ system: "AAA" }) });'
    },
    "an alias": {"app.py": python_app(SCHEMA.format('alias="AAA"'), '"Hi"', extra="response_format=S")},
    "an example": {"app.py": python_app(SCHEMA.format('examples=["AAA"]'), '"Hi"', extra="response_format=S")},
    "a zod pattern": {
        "app.ts": 'import * as ai from "ai"; import z from "zod"; ai.streamObject({schema: z.string().regex(/AAA/)})'
    },
    "a decorator": {
        "app.py": python_app(
            'def loud(f):\n    return lambda: f() + "AAA"\n@loud\ndef text():\n    return "Hi"', "text()"
        )
    },
    "a partial": app('import functools\ngo = functools.partial(client.chat.completions.create, model="AAA")'),
    "a script's only message": app('def ask(text):\n    client.responses.create(model="m", input=text)\nask("AAA")'),
}


@pytest.mark.parametrize("name", CASES)
def test_a_change_is_noticed(name):
    def compared(word):
        files = {path: text.replace("AAA", word) for path, text in CASES[name].items()}
        return [fingerprint(variant) for component in components_of(files) for variant in component.variants]

    assert compared("AAA") != compared("BBB")
