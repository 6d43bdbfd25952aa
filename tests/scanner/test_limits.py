"""Limits, symlinks and hostile files: each ends quickly, costs only itself, and says so."""

import os
import subprocess

import pytest

from scanner.scan import scan
from scanner.snapshot import Limits
from scanner.syntax.parsers import Parsers
from scanner.trees import CommitTree, FolderTree
from tests.repos import commit, write
from tests.scanner.scanning import OPENAI_PY, inventory_of, prompts_of, python_app, typescript_app

APP = python_app("", '"Be brief."')


def files_found(inventory):
    return sorted(component.file for _, component in inventory.components())


@pytest.mark.parametrize(
    ("limits", "code"),
    [
        (Limits(files=1), "limit_files"),
        (Limits(total_bytes=len(APP) + 10), "limit_total_bytes"),
        (Limits(file_bytes=len(APP)), "limit_file_bytes"),
    ],
)
def test_a_limit_names_itself_and_what_it_left_out(limits, code):
    inventory = inventory_of({"a.py": APP, "b.py": APP + "# longer"}, limits=limits)
    (warning,) = inventory.warnings
    assert (files_found(inventory), list(inventory.skipped), warning.code) == (["a.py"], ["b.py"], code)
    assert "b.py" in warning.message and "PULLBENCH_MAX" in warning.message


def test_only_files_that_could_matter_count():
    others = ["README.md", "tests/a.py", "a.test.ts", "vendor/a.py", "dist/a.js", "ignored/a.py", "env/a.py"]
    files = {**dict.fromkeys(others, APP), "z.py": APP, ".gitignore": "ignored/", "env/pyvenv.cfg": ""}
    inventory = inventory_of(files, limits=Limits(files=1))
    assert (files_found(inventory), inventory.warnings) == (["z.py"], ())


def test_include_exclude_and_tests_choose_where_to_look_but_imports_are_still_followed():
    files = {"a/x.py": python_app("from shared import PROMPT"), "a/y.py": APP, "b/z.py": APP, "a/test_w.py": APP}
    inventory = inventory_of({**files, "shared.py": 'PROMPT = "Hi"'}, include=["a/"], exclude=["y.py"], tests=True)
    assert files_found(inventory) == ["a/test_w.py", "a/x.py"]
    assert all(component.eligible for _, component in inventory.components())


@pytest.mark.parametrize("kind", ["folder", "checkout", "commit"])
def test_no_symlink_is_followed(tmp_path, kind):
    outside, project = tmp_path / "outside", tmp_path / "project"
    write(outside, {"app.py": APP, "prompt.txt": "Secret"})
    write(project, {"main.py": python_app('PROMPT = open("prompt.txt").read() + open("linked/prompt.txt").read()')})
    for name, target in {"app.py": "app.py", "prompt.txt": "prompt.txt", "linked": "."}.items():
        (project / name).symlink_to(outside / target)
    head = commit(project, {}) if kind != "folder" else None
    inventory = scan(CommitTree(project, head) if kind == "commit" else FolderTree(project))
    assert files_found(inventory) == ["main.py"]
    assert "Secret" not in repr(inventory)


def test_a_tracked_folder_replaced_by_a_symlink_is_not_followed(tmp_path):
    commit(tmp_path / "project", {"pkg/app.py": ""})
    (tmp_path / "project/pkg").rename(tmp_path / "outside")
    write(tmp_path / "outside", {"app.py": APP})
    (tmp_path / "project/pkg").symlink_to(tmp_path / "outside")
    assert files_found(scan(FolderTree(tmp_path / "project"))) == []


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("crash.py", APP + "".join(" " * n + "if x:\n" + " " * n + " 'a'\n" for n in range(600)), "parser_failed"),
        ("stall.ts", typescript_app("") + "/* " * 30_000, "parser_failed"),
        ("latin.ts", typescript_app("", '"Café"').encode("latin-1"), "not_utf8"),
        ("wide.ts", typescript_app("", '"Hi"').encode("utf-16"), "not_utf8"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_a_bad_file_costs_that_file_and_a_warning(name, content, code):
    inventory = inventory_of({"a.py": APP, name: content, "z.py": APP})
    assert files_found(inventory) == ["a.py", "z.py"]
    assert [(warning.code, warning.file) for warning in inventory.warnings] == [(code, name)]
    assert list(inventory.skipped) == [name]


@pytest.mark.skipif(not os.path.exists("/proc/self/environ"), reason="needs /proc")  # noqa: PTH110
def test_the_parser_process_has_limits_and_no_secrets(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    with Parsers() as parsers:
        assert parsers.lower({"a.py": b"x = 1"})["a.py"]
        process = f"/proc/{parsers.children[0].process.pid}"
        environ, limits = (subprocess.check_output(["cat", f"{process}/{name}"]) for name in ("environ", "limits"))
    assert b"sk-secret" not in environ
    assert b"unlimited" not in next(line for line in limits.splitlines() if b"address space" in line)


def test_a_syntax_error_elsewhere_in_the_file_hides_nothing():
    assert prompts_of({"app.py": "def broken(:\n    pass\n" + APP + "class ]["}) == ["Be brief."]
    assert prompts_of({"app.ts": "const = ;\n" + typescript_app("", '"Be brief."') + "function ("}) == ["Be brief."]


def test_a_long_concatenation_is_read_whole():
    assert prompts_of({"app.py": python_app("PROMPT = " + " + ".join(['"a"'] * 5_000))}) == ["a" * 5_000]


def doubling(first, step):
    return f"v0 = {first}\n" + "".join(f"v{n + 1} = {step.format(v=f'v{n}')}\n" for n in range(80))


UNRESOLVABLE = {
    "growing text": {"app.py": python_app(doubling('"ab"', "{v} + {v}"), "v80")},
    "growing list": {"app.py": python_app(doubling('["a"]', "{v} + {v}"), '"".join(v80)')},
    "nested list": {"app.py": python_app("import json\n" + doubling('["a"]', "[{v}, {v}]"), "json.dumps(v80)")},
    "growing replace": {"app.py": python_app(doubling('"aa"', '{v}.replace("a", {v})'), "v80")},
    "growing calls": {
        "app.py": python_app(
            'def f0(): return "a"\n' + "".join(f"def f{n + 1}(): return f{n}() + f{n}()\n" for n in range(80)), "f80()"
        )
    },
    "long text, often cut": {
        "app.py": python_app('v = "ab" * 1000 * 400\n' + 'for _ in "a" * 99:\n    v = v.replace("a", "a")\n' * 50, "v")
    },
    "huge repeat": {"app.py": python_app("", '"abc" * 10**12')},
    "recursion": {"app.py": python_app("def f(n): return f(n) if n else f(not n)", "f(x)")},
    "import cycle": {
        "app.py": python_app("from a import PROMPT"),
        "a.py": "from b import PROMPT\nfrom b import *",
        "b.py": "from a import PROMPT\nfrom a import *",
    },
    "barrel cycle": {
        "app.ts": typescript_app('import { PROMPT } from "./a";'),
        "a.ts": 'export * from "./b";',
        "b.ts": 'export * from "./a";',
    },
    "class cycle": {"app.py": python_app("class A(B): pass\nclass B(A): pass", "B().prompt")},
    "deep brackets": {"app.py": python_app("PROMPT = " + "[" * 400 + "]" * 400)},
    "deep parentheses": {"app.ts": typescript_app("const PROMPT = " + "(" * 5_000 + '"a"' + ")" * 5_000)},
    "long chain": {"app.py": python_app('v = "a"\n' + "v = v.strip()\n" * 3_000, "v")},
    "yaml aliases": {
        "app.py": python_app('import yaml\nPROMPT = str(yaml.safe_load(open("a.yaml"))["v40"])'),
        "a.yaml": "v0: &v0 [a]\n" + "".join(f"v{n + 1}: &v{n + 1} [*v{n}, *v{n}]\n" for n in range(40)),
    },
    "yaml nesting": {
        "app.py": python_app('import yaml\nPROMPT = yaml.safe_load(open("a.yaml"))'),
        "a.yaml": "[" * 50_000,
    },
    "template include": {
        "app.py": python_app('import jinja2\nPROMPT = jinja2.Environment().get_template("a.j2").render()'),
        "a.j2": "{% include 'a.j2' %}" * 9,
    },
}


@pytest.mark.parametrize("name", UNRESOLVABLE)
def test_what_cannot_be_resolved_ends_as_a_limitation(name):
    inventory = inventory_of(UNRESOLVABLE[name])
    ((_, component),) = inventory.components()
    assert [notice.code for notice in component.limitations][:1] == ["unresolved_prompt"]
    assert inventory.warnings == ()


def test_a_template_is_never_executed(tmp_path):
    template = f"Hi {{{{ cycler.__init__.__globals__.os.mkdir('{tmp_path}/ran') }}}}"
    prompts_of({"app.py": python_app(f"import jinja2\nPROMPT = jinja2.Template({template!r}).render()")})
    assert list(tmp_path.iterdir()) == []


def test_callers_past_the_limit_are_admitted_and_still_fingerprinted():
    def scanned(last):
        helper = OPENAI_PY + 'def ask(text):\n    client.responses.create(model="m", instructions=text)\n'
        callers = "".join(f'def f{n}(): ask("Prompt {n}")\n' for n in range(400)) + f'def g(): ask("{last}")'
        ((_, component),) = inventory_of({"app.py": helper + callers}).components()
        return component

    before, after = scanned("One"), scanned("Two")
    assert "too_many_variants" in [notice.code for notice in before.limitations]
    assert before.variants[0].unknowns["variants"].source != after.variants[0].unknowns["variants"].source


def test_an_unreadable_ignore_pattern_is_passed_over():
    files = {".gitignore": "build\\\n!\nignored.py\n", "a.py": APP, "ignored.py": APP}
    assert files_found(inventory_of(files)) == ["a.py"]
