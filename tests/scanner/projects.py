"""Random projects of calls, agent teams and graphs, the edits that people make to them, and their source code."""

import copy
import random
import re
from dataclasses import dataclass, field

WORDS = re.findall(
    r"\w+",
    """refund order invoice customer ticket summary travel flight hotel recipe lesson essay contract clause patient
    budget review release incident outage poem story headline market stock weather route parcel warranty return policy
    tone brief polite formal answer explain list compare check avoid never always cite quote rank score label draft
    translate shorten expand verify escalate greet thank warn suggest plan""",
)
MODELS = ["gpt-4o", "gpt-4o-mini", "gpt-4.1"]


@dataclass(eq=False)
class Site:
    """One component. Its tag is written in a comment on its line, which is how a test finds it again."""

    tag: int
    name: str  # of its variable or function
    declared: str
    prompt: str
    request: str  # the user message, which outlasts a rewrite of the prompt
    model: str


@dataclass(eq=False)
class Unit:
    """A function with calls, an agent with those that it hands off to, or a graph (first) with its steps."""

    kind: str
    name: str
    sites: list[Site]


@dataclass
class Project:
    language: str
    random: random.Random
    files: dict[str, list[Unit]] = field(default_factory=dict)
    removed: list[tuple[str, Unit]] = field(default_factory=list)
    padding: int = 0
    spread: bool = False
    serial: int = 0

    def number(self):
        self.serial += 1
        return self.serial

    def name(self):
        return f"{'_'.join(self.random.sample(WORDS, 2))}{self.number()}"

    def path(self):
        return f"{self.random.choice(['app', 'app/ai', 'lib'])}/{self.name()}.{self.language}"

    def sentence(self, length):
        return " ".join(self.random.sample(WORDS, length))

    def site(self):
        prompt = f"You are a helpful assistant. {self.sentence(12)}."
        return Site(self.number(), self.name(), self.name(), prompt, self.sentence(5), self.random.choice(MODELS))

    def unit(self, kind):
        size = self.random.randint(*{"calls": (1, 3), "team": (1, 3), "graph": (2, 4)}[kind])
        return Unit(kind, self.name(), [self.site() for _ in range(size)])

    def units(self):
        return [unit for units in self.files.values() for unit in units]

    def file_of(self, unit):
        return next(path for path, units in self.files.items() if unit in units)

    def put(self, unit, path):
        units = self.files.setdefault(path, [])
        units.insert(self.random.randint(0, len(units)), unit)

    def anywhere(self):
        return self.random.choice([*self.files, self.path()])


def generate(language, seed):
    project = Project(language, random.Random(f"{language}{seed}"))
    paths = [project.path() for _ in range(3)]
    for kind in ("calls", "calls", "calls", "team", "team", "graph"):
        project.put(project.unit(kind), project.random.choice(paths))
    return project


def rescan(project, unit, site):
    pass


def reformat(project, unit, site):
    project.spread = not project.spread


def insert_lines(project, unit, site):
    project.padding += project.random.randint(1, 9)


def rewrite_prompt(project, unit, site):
    site.prompt = project.sentence(14)


def reword_prompt(project, unit, site):
    site.prompt += f" {project.sentence(3)}."


def change_model(project, unit, site):
    site.model = project.random.choice([model for model in MODELS if model != site.model])


def add_call_above(project, unit, site):
    if unit.kind == "calls":
        unit.sites.insert(unit.sites.index(site), project.site())
    else:
        project.files[project.file_of(unit)].insert(0, project.unit("calls"))


def rename(project, unit, site):
    """The function around a call, or the variable of an agent or graph."""
    unit.name, site.name = project.name(), project.name()


def change_declared_name(project, unit, site):
    site.declared = project.name()


def move_file(project, unit, site):
    project.files[project.path()] = project.files.pop(project.file_of(unit))


def move_code(project, unit, site):
    project.files[project.file_of(unit)].remove(unit)
    project.put(unit, project.anywhere())


def add_member(project, unit, site):
    """In a team, the new agent may become the one that leads."""
    unit.sites.insert(project.random.randint(unit.kind == "graph", len(unit.sites)), project.site())


def make_copy(project, unit, site):
    twin, path = copy.deepcopy(unit), project.anywhere()
    clashes = path == project.file_of(unit) or any(names_in(unit) & names_in(u) for u in project.files.get(path, ()))
    for each in twin.sites:
        each.tag = project.number()
        each.name = project.name() if clashes else each.name
    twin.name = project.name() if clashes else twin.name
    project.put(twin, path)


def names_in(unit):
    return {unit.name, *(site.name for site in unit.sites)}


def remove(project, unit, site):
    path = project.file_of(unit)
    project.files[path].remove(unit)
    project.removed.append((path, unit))


def restore(project, unit, site):
    if project.removed:
        path, unit = project.removed.pop(project.random.randrange(len(project.removed)))
        project.put(unit, path)


def is_valid(project):
    """No file defines a name twice."""
    names = ([name for unit in units for name in names_in(unit)] for units in project.files.values())
    return all(len(listed) == len(set(listed)) for listed in names)


def source_of(project):
    head, write = {"py": (_PYTHON, _python), "ts": (_TYPESCRIPT, _typescript)}[project.language]
    gap = "\n" * (1 + project.padding)
    files = {
        path: gap.join([head, *(line for unit in units for line in write(unit))]) + "\n"
        for path, units in project.files.items()
    }
    # Each component opens on its tagged line; "~" marks where a formatter may break the rest.
    return {path: text.replace("~", "\n        " if project.spread else " ") for path, text in files.items()}


_PYTHON = """from agents import Agent
from langgraph.graph import StateGraph
from openai import OpenAI
client = OpenAI()"""
_TYPESCRIPT = """import { Agent } from "@openai/agents";
import { StateGraph } from "@langchain/langgraph";
import OpenAI from "openai";
const client = new OpenAI();"""


def _messages(site):
    return f'[{{"role": "system",~"content": "{site.prompt}"}},~{{"role": "user", "content": "{site.request}" + text}}]'


def _python(unit):
    def function(name, sites):
        yield f"def {name}(text):"
        for site in sites:
            options = f'model="{site.model}",~messages={_messages(site)}'
            yield f"    client.chat.completions.create(  # @{site.tag}\n {options})"

    first, *rest = unit.sites
    if unit.kind == "calls":
        yield from function(unit.name, unit.sites)
    elif unit.kind == "team":
        for site in (*rest, first):
            others = ", ".join(each.name for each in rest if site is first)
            yield (
                f'{site.name} = Agent(  # @{site.tag}\n name="{site.declared}",~instructions="{site.prompt}",~'
                f'model="{site.model}",~handoffs=[{others}])'
            )
    else:
        for site in rest:
            yield from function(site.name, [site])
        yield f"{first.name} = StateGraph(dict)  # @{first.tag}"
        yield from (f'{first.name}.add_node("{site.name}",~{site.name})' for site in rest)


def _typescript(unit):
    def function(name, sites):
        yield f"export async function {name}(text: string) {{"
        for site in sites:
            options = f'model: "{site.model}",~messages: {_messages(site)}'
            yield f"  await client.chat.completions.create({{ // @{site.tag}\n {options} }});"
        yield "}"

    first, *rest = unit.sites
    if unit.kind == "calls":
        yield from function(unit.name, unit.sites)
    elif unit.kind == "team":
        for site in (*rest, first):
            others = ", ".join(each.name for each in rest if site is first)
            yield (
                f'const {site.name} = new Agent({{ // @{site.tag}\n name: "{site.declared}",~'
                f'instructions: "{site.prompt}",~model: "{site.model}",~handoffs: [{others}] }});'
            )
    else:
        for site in rest:
            yield from function(site.name, [site])
        yield f"const {first.name} = new StateGraph({{}}) // @{first.tag}"
        yield "".join(f'  .addNode("{site.name}",~{site.name})' for site in rest) + ";"
