"""CrewAI, with the YAML files of a @CrewBase class. Each task given to an agent is a variant of that agent."""

import posixpath
import re

from scanner.reading import links, messages, models, schemas, tools
from scanner.reading.draft import Draft
from scanner.reading.shapes import Framework, ModelShape, Site, ToolShape
from scanner.resolver import calls, classes, files, formatting, text
from scanner.resolver.values import (
    Args,
    FilePath,
    Foreign,
    Instance,
    Items,
    Lazy,
    Opaque,
    Value,
    made_up,
    ready,
    static,
)
from scanner.resolver.world import Frame
from scanner.syntax import ir

_INPUT = re.compile(r"\{(?P<field>[A-Za-z_][\w-]*+)\}")


def _given(key: str) -> str:
    return f"{key} config.{key}"


def _composed(draft: Draft, call: Foreign, **before: str) -> Lazy | None:
    """The arguments named, each after its few words of framing, with the crew's inputs as holes."""
    parts: list[Lazy] = []
    for key, words in before.items():
        if given := draft.select(call, _given(key)):
            parts += ready(made_up(words, given.where), given.where), formatting.placeholders(given, _INPUT)
    return ready(text.concatenate(parts, draft.where), parts[1].where) if parts else None


def _read_agent(call: Foreign, draft: Draft) -> bool:
    draft.name = draft.name.strip() if draft.name and "{" not in draft.name else None
    system = _composed(draft, call, role="You are ", backstory=". ", goal="\nYour personal goal is: ")
    if system := system or draft.select(call, "config"):
        messages.read_system(draft, system)
    if model := draft.select(call, "config.llm") if draft.select(call, "llm") is None else None:
        models.read_model(draft, model, "openai", routes=True)
    nearby = list(links.calls_nearby(draft.frame, "Task", 4))
    if tasks := [task for task in nearby if _is_assigned(task, draft)]:
        labels = tuple(f"from {name}" for name, _ in tasks)
        _, task = tasks[draft.frame.choose((draft.where.source.path, draft.where.start, "task"), labels)]
        if request := _composed(draft, task, description="Current Task: ", expected_output="\n\nExpected answer: "):
            draft.messages.append(("user", request if task is nearby[0][1] else _with_context(request)))
        if offered := draft.select(task, "tools"):
            draft.tools = []
            tools.read_tools(draft, offered)
        if output := draft.select(task, "output_pydantic output_json"):
            schemas.read_output(draft, output)
    draft.note("framework_wording", "CrewAI adds instructions of its own, which a bench leaves out.", draft.where)
    return True


def _with_context(request: Lazy) -> Lazy:
    """Every task but the first is also given what those before it produced."""
    where = request.where
    parts = request, ready(made_up("\n\nContext: ", where), where), ready(Opaque("context", where), where, "context")
    return ready(text.concatenate(parts, where), where)


def _is_assigned(task: tuple[str, Foreign], draft: Draft) -> bool:
    """By the agent object or, in YAML, by the name of the method that builds it."""
    given = draft.select(task[1], _given("agent"))
    agent = given.get() if given else None
    if isinstance(agent, Foreign):
        return any(args.where == draft.where for _, args in agent.calls)
    return static(agent) == draft.frame.scope.name and task[1].calls[-1][1].where.source is draft.where.source


def _config_file(call: Foreign, frame: Frame) -> Value | None:
    """@CrewBase replaces the path in `agents_config` or `tasks_config` with the file's content."""
    instance = call.calls[-1][1].value(0)
    if not isinstance(instance, Instance):
        return None
    declared = classes.member(instance.of, call.name, instance)
    relative = static(declared.get()) if declared else f"config/{call.name.removesuffix('_config')}.yaml"
    where = instance.of.outer.where(instance.of.scope)
    folder = posixpath.dirname(f"{files.ROOT}/{where.source.path}")
    return files.parse_data(FilePath(posixpath.join(folder, relative), where), frame) if relative else None


def _decorated(call: Foreign, frame: Frame) -> Value | None:
    """`self.agents` and `self.tasks` hold what the methods marked @agent and @task return."""
    where = call.calls[-1][1].where
    instance = call.calls[-1][1].value(0)
    if not isinstance(instance, Instance):
        return None
    source = instance.of.outer.source

    def is_marked(method: ir.Scope) -> bool:
        return any(f"{source.text(each.start, each.end)}s".endswith(call.name) for each in method.decorators)

    marked = classes.methods_of(instance.of, instance, is_marked)
    built = (calls.apply(method, Args(where), frame) for method in marked)
    return Items(tuple(ready(each, where) for each in built if each))


CREWAI = Framework(
    name="crewai",
    packages="crewai crewai_tools",
    sites=(
        Site(
            kind="agent",
            calls="Agent",
            name=_given("role"),
            model="llm",
            provider="openai",
            routes=True,
            default_model="gpt-6-luna",
            settings="",
            read=_read_agent,
        ),
        Site(kind="workflow", calls="Crew", name="name", links="agents tasks manager_agent"),
    ),
    models=(ModelShape(calls="LLM"),),
    tools=(ToolShape(calls="tool", name="0"),),
    computed={
        "CrewBase().agents_config CrewBase().tasks_config": _config_file,
        "CrewBase().agents CrewBase().tasks": _decorated,
    },
)
