"""Callers and branches each give a variant, and what stays unknown is said."""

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
