"""Random programs that put every kind of value through everything that the resolver computes."""

from scanner.frameworks.catalog import CATALOG
from scanner.resolver.standard import FUNCTIONS

ATOMS = [
    *["0", "-1", "2", "0.5", "1e999", "99999999999999", "x", "v", "f", "C", "self", "[]", "{}", "[x]", "C()"],
    *[
        '""',
        '"a"',
        '"system"',
        '"{"',
        '"{0} {a.b} {{"',
        '"%s %(a)d %"',
        '"$a"',
        '"a.yaml"',
        '"a.j2"',
        '"/"',
        '"\\ud800é"',
    ],
    *['"{% if a %}{{ b }}{% else %}"', '"{{#each a}}{{/each}}{{}}"', '"inf"', '"object"', '"json_schema"'],
]
METHODS = """format join strip split rsplit replace replaceAll slice substring repeat concat get pop keys items map
filter find includes partition startswith read_text joinpath render substitute bind pipe invoke bind_tools partial clone
with_structured_output from_messages from_template describe optional extend pick min as_tool get_template"""
KEYS = """model messages role content system prompt input instructions tools name type function parameters schema config
temperature response_format base_url handoffs llm text tool_choice description contents body json"""
ZOD = "object array enum union literal string optional"
CALLS = sorted(
    (framework.packages.split(), call)
    for framework in CATALOG.frameworks
    for calls in (
        *(shape.calls for shape in (*framework.sites, *framework.models, *framework.tools)),
        *framework.computed,
    )
    for call in calls.split()
    if call != "*"
)
SITES = [
    (framework.packages.split(), call)
    for framework in CATALOG.frameworks
    for site in framework.sites
    for call in site.calls.split()
]
DATA = {"a.yaml": "a: &a [*a, {b: 'c'}]\n<<: *a\n? [k]\n: 1e3\nt: |\n", "a.j2": "{% for %}{% endfor %}{{ a|b }}"}


class Writer:
    def __init__(self, chance, python):
        self.pick, self.python, self.imports = chance.choice, python, []

    def imported(self, package, path):
        alias = f"m{len(self.imports)}"
        package = package.replace("*", "")
        self.imports.append(f"import {package} as {alias}" if self.python else f'import * as {alias} from "{package}";')
        return f"{alias}.{path}"

    def library(self, choices):
        packages, call = self.pick(choices)
        fitting = [each for each in packages if each.replace("*", "").isidentifier() or not self.python]
        return self.imported(self.pick(fitting or ["openai"]), call)

    def arguments(self, depth):
        positional = [self.expression(depth) for _ in range(self.pick([0, 1, 1, 2]))]
        named = {self.pick(KEYS.split()): self.expression(depth) for _ in range(self.pick([0, 0, 1, 3, 6]))}
        if self.python:
            return ", ".join(positional + [f"{key}={value}" for key, value in named.items()])
        return ", ".join(positional + ["{" + ", ".join(map(": ".join, named.items())) + "}"] * bool(named))

    def expression(self, depth):
        if depth <= 0:
            return self.pick([*ATOMS, "None" if self.python else "null"])

        def inner():
            return self.expression(depth - self.pick([1, 1, 2, 3]))

        def standard():
            package, _, name = self.pick(sorted(FUNCTIONS)).partition(".")
            is_global = package in ("builtins", "globalThis") or not package.isidentifier()
            return name or "f" if is_global else self.imported(package, name or "default")

        forms = [
            lambda: f"({inner()}).{self.pick(METHODS.split())}({self.arguments(depth - 1)})",
            lambda: f"{standard()}({self.arguments(depth - 1)})",
            lambda: f"{self.library(CALLS)}({self.arguments(depth - 1)})",
            lambda: f"({inner()} {self.pick(['+', '*', '%', '/', '|', '==', 'in', '<', '-'])} {inner()})",
            lambda: f"({inner()})[{inner()}]",
            lambda: f"({inner()})({inner()})",
            lambda: f"[{inner()}, {self.pick(['', '*' if self.python else '...'])}{inner()}]",
            lambda: f'{{"{self.pick(KEYS.split())}": {inner()}, "{self.pick(KEYS.split())}": {inner()}}}',
            lambda: f'[{{"role": "system", "content": {inner()}}}]',
            lambda: f"({inner()} if {inner()} else {inner()})" if self.python else f"(x ? {inner()} : {inner()})",
            lambda: f"[{inner()} for x in {inner()}]" if self.python else f"((x) => ({inner()}))",
            lambda: f"({inner()} or {inner()})" if self.python else f"`a${{{inner()} ?? {inner()}}}`",
            lambda: (
                f"({inner()})[{inner()}:]"
                if self.python
                else self.imported("zod", f"{self.pick(ZOD.split())}({inner()})")
            ),
        ]
        return self.pick(forms)()


def program(chance):
    """A file's name and its text."""
    writer = Writer(chance, python=chance.random() < 0.6)
    a, b, c, d, e = (writer.expression(2) for _ in range(5))
    if writer.python:
        setup = f"v = {a}\nfor x in {b}:\n    v += {c}\n    v.append(x)\n"
        setup += f"def f(x: {d} = v): return {e}\nclass C:\n    a: {d} = v"
    else:
        setup = f"let v = {a};\nfor (const x of {b}) {{ v += {c}; v.push(x); }}\n"
        setup += f"const f = (x = {d}) => ({e});\nclass C {{}}"
    keys = chance.sample(KEYS.split(), 12)
    options = ", ".join(
        f"{key}{'=' if writer.python else ': '}{writer.expression(chance.choice([0, 1, 3]))}" for key in keys
    )
    call = f"{writer.library(SITES)}({options if writer.python else '{' + options + '}'})"
    return "app.py" if writer.python else "app.ts", "\n".join([*writer.imports, setup, call])
