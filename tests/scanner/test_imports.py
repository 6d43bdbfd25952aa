"""Prompts are followed across modules and into data files."""

import pytest

from tests.scanner.scanning import components_of, prompts_of, python_app, typescript_app, variant_of

PY = 'PROMPT = "Found"'
TS = 'export const PROMPT = "Found";'


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ("from .prompts import PROMPT", {"src/pkg/prompts.py": PY}),
        ("from pkg.prompts import *", {"src/pkg/prompts.py": PY}),
        ("from . import prompts as p\nPROMPT = p.PROMPT", {"src/pkg/prompts.py": PY, "src/pkg/__init__.py": ""}),
        ("import pkg.a.b\nPROMPT = pkg.a.b.PROMPT", {"src/pkg/a/b.py": PY}),
        ("from pkg import PROMPT", {"src/pkg/__init__.py": "from .a import *\nfrom . import app", "src/pkg/a.py": PY}),
        ("from common.prompts import PROMPT", {"libs/common/prompts.py": PY}),
    ],
)
def test_python_imports(code, files):
    assert prompts_of({"src/pkg/app.py": python_app(code), **files}) == ["Found"]


@pytest.mark.parametrize(
    ("code", "files"),
    [
        ('import { PROMPT } from "./prompts.js";', {"web/src/prompts.ts": TS}),
        ('import { PROMPT } from "./p";', {"web/src/p/index.ts": 'export * from "./a";', "web/src/p/a.ts": TS}),
        ('import PROMPT from "./b";', {"web/src/b.ts": 'export { PROMPT as default } from "./a";', "web/src/a.ts": TS}),
        ('import * as all from "./a"; const { PROMPT } = all;', {"web/src/a.ts": TS}),
        ('const { PROMPT } = require("./a");', {"web/src/a.js": 'module.exports = { PROMPT: "Found" };'}),
        ('const PROMPT = require("./a").text;', {"web/src/a.cjs": 'exports.text = "Found";'}),
        ('const { PROMPT } = await import("./a.mjs");', {"web/src/a.mjs": TS}),
        (
            'import { PROMPT } from "#words/a";',
            {
                "web/tsconfig.json": '{ "extends": "../base", /* comment */ }',
                "base.json": '{"compilerOptions": {"paths": {"#words/*": ["shared/*"],}}} // comment',
                "shared/a.ts": TS,
            },
        ),
        ('import { PROMPT } from "@/lib/a";', {"web/src/lib/a.ts": TS}),
        ('import { PROMPT } from "@shop/words";', {"p/package.json": '{"name": "@shop/words"}', "p/src/index.ts": TS}),
        ('import data from "./a.json"; const PROMPT = data.a[0];', {"web/src/a.json": '{\n\t"a": ["Found"]}'}),
        ('import PROMPT from "./a.md?raw";', {"web/src/a.md": "Found"}),
        (
            'import fs from "node:fs"; import path from "path";\n'
            'const PROMPT = fs.readFileSync(path.join(__dirname, "../a.txt"), "utf8").trim();',
            {"web/a.txt": "Found\n"},
        ),
    ],
)
def test_typescript_imports(code, files):
    assert prompts_of({"web/src/app.ts": typescript_app(code), **files}) == ["Found"]


def test_a_prompt_file_behind_a_loader_is_located_at_its_first_line():
    code = """
        from pathlib import Path
        def load(name):
            with open(Path(__file__).resolve().parent / "prompts" / f"{name}.md") as file:
                return file.read()
        PROMPT = load("refunds").format(days=30)
    """
    variant = variant_of({"app.py": python_app(code), "prompts/refunds.md": "Refund within {days} days.\n"})
    assert "".join(part.text for part in variant.messages[0].parts) == "Refund within 30 days.\n"
    assert (variant.places["prompt"].file, variant.places["prompt"].line) == ("prompts/refunds.md", 1)


@pytest.mark.parametrize(
    ("scalar", "expected"),
    [
        ("|\n    Línea one\n      it's two\n", "Línea one\n  it's two\n"),
        (">-\n    Folded\n    text\n\n    here\n", "Folded text\nhere"),
        ("'It''s plain'", "It's plain"),
        ('"New\\nnote \\"x\\""', 'New\nnote "x"'),
        ("Plain  words # comment", "Plain  words"),
    ],
)
def test_yaml_scalars(scalar, expected):
    code = 'import yaml\nPROMPT = yaml.safe_load(open("p.yaml"))["agent"]["prompt"]'
    assert prompts_of({"app.py": python_app(code), "p.yaml": f"é: 1\nagent:\n  prompt: {scalar}"}) == [expected]


def test_jinja_is_parsed_into_text_holes_and_branches():
    code = """
        from jinja2 import Environment, FileSystemLoader
        env = Environment(loader=FileSystemLoader("t"), trim_blocks=True)
        PROMPT = env.get_template("main.j2").render(shop="Shoes", vip=user.vip, orders=user.orders)
    """
    template = (
        "{# note #}{% include 'head.j2' %} {{ shop }}, {{ name | upper }}.\n{% if vip %}\nBe generous.\n"
        "{%- else %}\nBe fair.\n{%- endif %}\n{% for o in orders %} {{ o }}{% endfor %}\n"
    )
    files = {"app.py": python_app(code), "t/main.j2": template, "t/head.j2": "Welcome to"}
    start = "Welcome to Shoes, {name}.\n"
    assert prompts_of(files) == [start + "Be generous.{orders}", start + "Be fair.{orders}"]


def test_a_path_that_leaves_the_tree_is_not_read(tmp_path):
    (tmp_path / "secret.txt").write_text("Secret")
    for path in (tmp_path / "secret.txt", f"../../../../../..{tmp_path}/secret.txt"):
        assert prompts_of({"app.py": python_app(f'PROMPT = open("{path}").read()')}) == ["{?}"]


def test_a_missing_module_is_a_limitation_with_its_place():
    (component,) = components_of({"app.ts": typescript_app('import { A } from "./gone";', "`Hello ${A}`")})
    (limitation,) = component.limitations
    assert (limitation.code, limitation.file, limitation.line) == ("unresolved_prompt", "app.ts", 3)
    assert "./gone" in limitation.message
    assert not component.eligible
