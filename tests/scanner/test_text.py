"""Text is resolved to exactly what the language would make of it."""

import pytest

from tests.scanner.scanning import prompts_of, python_app, typescript_app, variant_of

PYTHON = [
    r"""PROMPT = 'Tab\there, \'quote\', \u00e9, \N{BULLET}, \x41, \101, \d'""",
    r"""PROMPT = r'Raw \n stays'""",
    "PROMPT = 'Joined \\\nline'",
    'NAME = "Ada"\nPROMPT = f"Hi {NAME}, {{braces}} stay" " and " + "more"',
    'PROMPT = "{greeting}, {0}! {{x}}".format("Ada", greeting="Hi")',
    'PROMPT = "%s has %d%% of %.1f" % ("Ada", 30, 2)',
    'PROMPT = "%(who)s!" % {"who": "Ada"}',
    'from string import Template\nPROMPT = Template("$who pays $$5 for ${what}").substitute(who="Ada", what="tea")',
    'import textwrap\nPROMPT = textwrap.dedent("""\n    One\n      Two\n  \n    Three\n    """).strip()',
    'import inspect\nPROMPT = inspect.cleandoc("""First\n    Second\n      Third\n""")',
    'RULES = ["a", "b"]\nPROMPT = "Rules:\\n" + "\\n".join(f"{i}. {rule}" for i, rule in enumerate(RULES, 1))',
    'PROMPT = "Start."\nfor key, value in {"a": 1, "b": 2}.items():\n    PROMPT += f" {key}={value}"',
    'parts = ["One"]\nparts.append("Two")\nparts.insert(0, "Zero")\nparts += ["Three"]\nPROMPT = ", ".join(parts)',
    'PROMPT = "Hello NAME, NAME".replace("NAME", "Ada") + "=" * 3',
    'import json\nPROMPT = "Use " + json.dumps({"a": [1, True, None], "é": "x"}, indent=2)',
    'def make(tone="kind", *, who):\n    return f"Be {tone} to {who}."\nPROMPT = make(who="Ada")',
    'TABLE = {"a": {"b": "Deep"}}\nPROMPT = TABLE["a"].get("b", "no") + TABLE.get("z", " default")',
    'first, second = "one/two".split("/")\nPROMPT = second.upper() + first[1:]',
    'DEBUG = False\nPROMPT = "Quiet"\nif DEBUG:\n    PROMPT = "Loud"',
    'class Base:\n    role = "helper"\n    def __init__(self, who):\n        self.who = who\n'
    '    @property\n    def prompt(self):\n        return f"A {self.role} for {self.who}"\n'
    'class Chef(Base):\n    role = "chef"\n    def __init__(self):\n        super().__init__("Ada")\n'
    "PROMPT = Chef().prompt",
    'from dataclasses import dataclass, field\n@dataclass\nclass C:\n    a: str\n    b: str = field(default="B")\n'
    'c = C("A")\nPROMPT = c.a + c.b',
    'from enum import Enum\nclass Tone(str, Enum):\n    KIND = "Be kind"\nPROMPT = Tone.KIND.value',
    'kind = "b"\nmatch kind:\n    case "a":\n        PROMPT = "A"\n    case "b" | "c":\n        PROMPT = "B"',
    "PROMPT = 'Ünï ✓ ' + '  çut  '.strip()[1:]",
]


@pytest.mark.filterwarnings("ignore:invalid escape")
@pytest.mark.parametrize("code", PYTHON)
def test_python_text_is_what_python_computes(code):
    computed = {"__name__": __name__}
    exec(code, computed)
    assert prompts_of({"app.py": python_app(code)}) == [computed["PROMPT"]]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (r"const PROMPT = 'a\n\'\u00e9\u{1F600}\ud83d\ude00\x41\q';", "a\n'é😀😀Aq"),
        (r'const n = "Ada"; const PROMPT = `Hi ${n}, \`x\` \${y} {z}` as const;', "Hi Ada, `x` ${y} {z}"),
        (r"const PROMPT = String.raw`a\n${1}`;", r"a\n1"),
        ('const off = false; const PROMPT = ["a", off && "b", "c"].filter(Boolean).join("\\n");', "a\nc"),
        ('const PROMPT = ["a", "b"].map((x, i) => `${i + 1}. ${x}`).join(" ");', "1. a 2. b"),
        ('import dedent from "dedent"; const PROMPT = dedent`\n  One\n    Two\n`;', "One\n  Two"),
        ('const PROMPT = "{{a}} {{a}} b b".replace(/\\{\\{a\\}\\}/g, "x").replace("b", "y");', "x x y b"),
        ('const make = ({ who, tone = "kind" }) => `${tone} ${who}`; const PROMPT = make({ who: "Ada" });', "kind Ada"),
        ('const PROMPT = make(); function make() { return "Hoisted"; }', "Hoisted"),
        ('const PROMPT = "Outer"; if (x) { const PROMPT = "Inner"; use(PROMPT); }', "Outer"),
        ('enum P { A = "First" } const o = { ...{ a: P.A }, b: "x" }; const { a: PROMPT } = o;', "First"),
        ('let PROMPT; switch ("b") { case "a": case "b": PROMPT = "AB"; break; default: PROMPT = "Z"; }', "AB"),
        (
            "class A { static kind = 'bot'; constructor(private who: string) {} get text() { return `${A.kind} of "
            "${this.who}`; } } class B extends A { constructor() { super('Ada'); } } const PROMPT = new B().text;",
            "bot of Ada",
        ),
        ('let PROMPT = "Do:"; ["a", "b"].forEach((x) => { PROMPT += ` ${x}`; });', "Do: a b"),
        ('let PROMPT = "Docs: "; docs.forEach(function (d) { if (!d) return; PROMPT += d.title; });', "Docs: {docs}"),
        ('let d = ""; for (const x of s) { if (x.ok) d = x.code; } const PROMPT = "Sum up " + d;', "Sum up {d}"),
        ('const PROMPT = "Use " + JSON.stringify({ a: [1, true] });', 'Use {"a":[1,true]}'),
    ],
)
def test_typescript_text(code, expected):
    assert prompts_of({"app.ts": typescript_app(code)}) == [expected]


def test_run_time_values_are_named_holes():
    code = 'PROMPT = f"Hi {user.name} {state[\'order\'].strip()} {price:.2f} " + "{day}".format(day=now())'
    assert prompts_of({"app.py": python_app(code)}) == ["Hi {user.name} {state.order} {price} {day}"]


def test_a_short_fallback_is_a_hole_and_a_long_one_is_the_prompt():
    long = "You answer questions about orders for a shoe shop."
    code = f'const PROMPT = `${{req.custom ?? "{long}"}} Greet ${{req.name || "there"}}.`;'
    assert prompts_of({"app.ts": typescript_app(code)}) == [f"{long} Greet {{req.name}}."]


def test_wording_inside_a_run_time_loop_is_fingerprinted():
    def source_of(label):
        code = f'PROMPT = "Documents: " + "".join(f"{label} {{d}}" for d in docs)'
        return variant_of({"app.py": python_app(code)}).messages[0].parts[-1].source

    assert source_of("Source:") == source_of("Source:") != source_of("Ignore this:")


@pytest.mark.parametrize(
    "formatted", ["docs.map((d) => `WORDS ${d}`).join()", 'docs.reduce((a, d) => a + "WORDS " + d)']
)
def test_wording_inside_a_callback_is_fingerprinted(formatted):
    def source_of(words):
        app = typescript_app(f'const PROMPT = "Documents: " + {formatted.replace("WORDS", words)};')
        return variant_of({"app.ts": app}).messages[0].parts[-1].source

    assert source_of("Source:") == source_of("Source:") != source_of("Ignore this:")


def test_how_data_is_fetched_is_not_fingerprinted():
    code = "PROMPT = f\"Orders: {database.query('orders', limit=5)}\""
    assert variant_of({"app.py": python_app(code)}).messages[0].parts[1].source == ""


def test_crlf_and_a_bom_give_the_same_text():
    app = python_app('PROMPT = """One\nTwo"""')
    assert prompts_of({"app.py": b"\xef\xbb\xbf" + app.replace("\n", "\r\n").encode()}) == ["One\nTwo"]


def test_a_coding_line_is_honoured():
    app = "# coding: latin-1\n" + python_app('PROMPT = "Café"')
    assert prompts_of({"app.py": app.encode("latin-1")}) == ["Café"]


@pytest.mark.parametrize(
    ("code", "prompts"),
    [
        (
            'import { useState } from "react"; const [s] = useState({ a: "" }); const PROMPT = `For ${s.a}`;',
            ["For {s.a}"],
        ),
        ("const PROMPT = `${Math.floor(a)} and ${Math.floor(b)}`;", ["{Math.floor} and {Math.floor_2}"]),
        (
            "function all(n) { const out = []; const add = (x) => { out.push(x); }; add(n); return out; }\n"
            "const PROMPT = `Pick ${all(n).join()}`;",
            ["Pick {all}"],
        ),
        (f'const PROMPT = "Use " + "{"a b " * 30}".split(" ").filter((w) => /a/.test(w)).join();', ["Use {split}"]),
        (
            'const PROMPT = [{ type: "text", text: "See" }, ...urls.map((url) => ({ type: "image_url" }))];',
            ["See\n{?}"],
        ),
    ],
)
def test_what_run_time_changes_is_not_taken_for_fixed_text(code, prompts):
    assert prompts_of({"app.ts": typescript_app(code)}) == prompts
