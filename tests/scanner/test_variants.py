"""Callers and branches each give a variant, and what stays unknown is said."""

from textwrap import dedent

import pytest

from tests.scanner.scanning import OPENAI_PY, components_of, prompts_of, python_app, said, typescript_app, variant_of

HELPER = (
    OPENAI_PY
    + """
def ask(system, question, model="gpt-4o-mini", **options):
    messages = [{"role": "system", "content": system}]
    messages.append({"role": "user", "content": question})
    return client.chat.completions.create(model=model, messages=messages, **options)
"""
)


def test_a_shared_helper_is_one_component_with_a_variant_for_each_caller():
    callers = """
        from llm import ask as send
        def refunds(text):
            return send("Handle refunds.", text, temperature=0)
        def summary(text):
            return send("Summarise.", f"Text: {text}", model="gpt-4o")
        def unrelated(other):
            return other.ask("Not ours.", "x")
    """
    (component,) = components_of({"llm.py": HELPER, "app.py": callers})
    assert [(v.label, v.model, v.parameters, said(v)) for v in component.variants] == [
        ("from refunds", "gpt-4o-mini", {"temperature": 0}, [("system", "Handle refunds."), ("user", "{question}")]),
        ("from summary", "gpt-4o", {}, [("system", "Summarise."), ("user", "Text: {text}")]),
    ]


def test_an_example_question_in_a_script_is_a_variable():
    variant = variant_of({"llm.py": HELPER + 'if __name__ == "__main__":\n    ask("Be brief.", "What is 2 + 2?")'})
    assert said(variant) == [("system", "Be brief."), ("user", "{question}")]


def test_branches_keep_their_model_and_prompt_together():
    code = """
        if request.premium:
            PROMPT = "Be thorough."
        else:
            PROMPT = "Be quick."
        MODEL = "gpt-4o" if request.premium else "gpt-4o-mini"
    """
    (component,) = components_of({"app.py": python_app(code, model="MODEL")})
    assert [(v.model, said(v)[0][1]) for v in component.variants] == [
        ("gpt-4o", "Be thorough."),
        ("gpt-4o-mini", "Be quick."),
    ]


def test_independent_branches_are_each_covered_without_multiplying():
    code = 'PROMPT = "Base."\n' + "".join(f'if flag{n}:\n    PROMPT += " {n}"\n' for n in range(10))
    assert len(prompts_of({"app.py": python_app(code)})) == 11


def test_a_run_time_key_gives_every_entry_of_the_table():
    code = 'const TABLE = { en: "Hello", fr: "Bonjour" }; const PROMPT = TABLE[request.language];'
    assert prompts_of({"app.ts": typescript_app(code)}) == ["Hello", "Bonjour"]


def test_each_subclass_supplies_its_prompt():
    base = """
        from openai import OpenAI
        class Agent:
            prompt = ""
            def __init__(self):
                self.client = None
            def connect(self):
                self.client = OpenAI()
            def run(self, text):
                return self.client.responses.create(model="gpt-4o", instructions=self.prompt, input=text)
    """
    subclasses = 'from base import Agent\nclass A(Agent):\n    prompt = "One"\nclass B(Agent):\n    prompt = "Two"'
    assert prompts_of({"base.py": base, "kinds.py": subclasses}) == ["One", "Two"]


def test_environment_defaults_name_the_model():
    for code in (
        'MODEL = os.getenv("M", "gpt-4o")',
        'MODEL = os.environ.get("M") or "gpt-4o"',
        'MODEL = os.getenv("M")\nif not MODEL:\n    MODEL = "gpt-4o"',
        'from pydantic_settings import BaseSettings\nclass S(BaseSettings):\n    m: str = "gpt-4o"\nMODEL = S().m',
    ):
        assert variant_of({"app.py": python_app(f"import os\n{code}", '"Hi"', "MODEL")}).model == "gpt-4o"


def test_a_model_left_to_the_environment_is_not_guessed():
    variant = variant_of({"app.ts": typescript_app("", '"Hi"', "process.env.MODEL!")})
    assert (variant.model, variant.default_model, variant.eligible) == (None, None, False)
    assert "environment variable MODEL" in variant.limitations[0].message


def test_the_source_behind_an_unknown_prompt_is_fingerprinted():
    def source_of(name):
        code = f'import registry\nPROMPT = registry.fetch("{name}")'
        return variant_of({"app.py": python_app(code)}).messages[0].parts[0].source

    assert source_of("refunds:v1") == source_of("refunds:v1") != source_of("refunds:v2")


def test_a_call_that_the_defaults_rule_out_is_still_found():
    code = """
        import os, openai
        PROVIDER = os.getenv("PROVIDER", "none")
        client = openai.OpenAI() if PROVIDER == "openai" else None
        MODEL = "gpt-4o" if PROVIDER == "openai" else "other"
        def run():
            if PROVIDER == "openai":
                client.responses.create(model=MODEL, input="Hello there")
    """
    assert variant_of({"app.py": code}).model == "gpt-4o"


def asking(code):
    """An application around `ask(prompt)`, and the prompts that it is found to send."""
    helper = 'def ask(text):\n    client.responses.create(model="m", instructions=text)\n'
    return prompts_of({"app.py": OPENAI_PY + helper + dedent(code)})


@pytest.mark.parametrize(
    ("code", "prompts"),
    [
        ('def f(data):\n    ask("Sunny." if data.get("ok", False) else "Dry.")', ["Dry.", "Sunny."]),
        ('import os\nask("Long." if os.getenv("MODE", "short") == "long" else "Short.")', ["Short.", "Long."]),
        ("def f(data):\n    ask(f\"Give {data.get('n', 3)} ideas.\")", ["Give {data.n} ideas."]),
        ('last = ""\nfor page in pages:\n    ask(f"After {last[-9:]}.")\n    last = page', ["After {last}."]),
        ('text = "Try."\nwhile x:\n    ask(text)\n    text = f"Retry: {error}"', ["Try.", "Retry: {error}"]),
        ('def f(mode="a"):\n    ask(f"Mode {mode}.")\ndef g():\n    pool.submit(f, "b")', ["Mode b."]),
        (
            'def read(f):\n    return "".join(p for p in f)\nask(f"A: {read(a)} B: {read(b)}")',
            ["A: {read} B: {read_2}"],
        ),
        (
            'def get(i):\n    return None if i else db[i]\nask(f"Name: {get(i).name}")',
            ["Name: {get.name}"],
        ),
        (
            "".join(f"if k == {n}:\n    c = get(q)\nel" for n in range(6)) + 'se:\n    c = "none"\nask(f"Use {c}.")',
            ["Use {c}.", "Use none."],
        ),
        (
            "def many(texts):\n    for n, text in enumerate(texts):\n        ask(text)\n"
            'many([f"Solve {q}" for _ in range(n)])',
            ["Solve {q}"],
        ),
        ('ask("Option " + "abc"[1])', ["Option b"]),
        ('def init():\n    global TEXT\n    TEXT = "Late."\ndef f():\n    ask(TEXT)', ["Late."]),
        ('def f():\n    text = "Live."\n    return text\n    text = "Dead."\nask(f())', ["Live."]),
        (
            "class Prompts:\n    def __init__(self):\n        self.all = {}\n"
            '        for key, text in [("a", "One."), ("b", "Two.")]:\n            self.all[key, "v1"] = text\n'
            'ask(Prompts().all[("b", "v1")])',
            ["Two."],
        ),
    ],
)
def test_run_time_data_neither_hides_a_branch_nor_passes_for_text(code, prompts):
    assert asking(code) == prompts


def test_a_flag_has_one_value_in_a_template_and_in_the_code_around_it():
    code = """
        import jinja2
        PROMPT = jinja2.Template("{% if on %}Web.{% else %}Local.{% endif %}").render(on=WEB)
    """
    (component,) = components_of({"app.py": python_app(code, model='"web" if WEB else "local"')})
    assert [(v.model, said(v)[0][1]) for v in component.variants] == [("web", "Web."), ("local", "Local.")]


@pytest.mark.parametrize(
    "code",
    [
        'import argparse\np = argparse.ArgumentParser()\np.add_argument("-m", "--the-model", default="m")\n'
        "MODEL = p.parse_args().the_model",
        'import streamlit as st\nMODEL = st.sidebar.selectbox("Model", ["x", "m"], index=1)',
        'import decouple\nMODEL = decouple.Config(source).get("MODEL", default="m")',
        "from dataclasses import dataclass, replace\n@dataclass\nclass S:\n    model: str\n"
        'MODEL = replace(S("x"), model="m").model',
    ],
)
def test_a_setting_s_default_names_the_model(code):
    assert variant_of({"app.py": python_app(code, '"Hi"', "MODEL")}).model == "m"


def test_a_default_that_a_factory_sends_elsewhere_is_not_this_call_s_model():
    code = """
        import anthropic
        class Base:
            def __init__(self, model):
                self.model = model
            def run(self):
                self.send()
        class Claude(Base):
            def send(self):
                anthropic.Anthropic().messages.create(model=self.model, system="Hi")
        def make(model):
            if model.startswith("claude"):
                return Claude(model)
            return Base(model)
        make(settings.get("model") or "gpt-4o").run()
    """
    assert variant_of({"app.py": code}).model is None
