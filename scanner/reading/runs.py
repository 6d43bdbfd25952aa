"""Finds where an agent is run. What the code writes into the user's message there is part of its prompt too."""

from scanner.imports import stem_of_module
from scanner.project import Source
from scanner.prompts import Fragment
from scanner.reading import messages, models, schemas, settings
from scanner.reading.draft import Draft
from scanner.reading.select import field, plain_key
from scanner.resolver import calls
from scanner.resolver.references import Caller
from scanner.resolver.values import Args, Foreign, Items, Lazy, Record, Slot, Text
from scanner.resolver.world import Frame, World

_INPUTS = ("input", "user_prompt", "message", "task", "user_msg")
_OPTIONS = frozenset({"modelsettings", "structuredoutput", "output", "outputtype", "temperature", "runconfig", "model"})
_FEW = 12
_STEPS = 1_000
_A_PROMPT = 200  # a shorter message with no variable in it is an example question


def read_runs(draft: Draft, methods: str) -> None:
    """The first way is the agent by itself, taking any conversation. Each run with wording is another."""
    context, origin = draft.frame.world.context, draft.where
    key = "runs", origin.source.path, origin.start
    if key not in context.memo:
        own = _runs_in(origin.source, methods, draft)
        context.memo[key] = [run for run, has_wording in own or _runs_elsewhere(methods, draft) if has_wording]
    found: list[Caller] = context.memo[key]
    labels, files = ("", *(run.label for run in found)), (origin.source.path, *(run.source.path for run in found))
    if found and (index := draft.frame.world.choose(key, labels, *files, is_caller=True)):
        frame = found[index - 1].frame(draft.frame.world)
        if given := _input(found[index - 1], frame, draft):
            _read_run(draft, calls.arguments(found[index - 1].site, frame), given)


def _read_run(draft: Draft, args: Args, given: Lazy) -> None:
    run = Foreign("", "()", (("", args),))
    if history := draft.select(run, "message_history"):
        messages.read_messages(draft, history)
    messages.read_messages(draft, given, is_text=True)
    if model := draft.select(run, "run_config.model model"):
        models.read_model(draft, model, draft.provider or "", routes=True)
    settings.read_settings(draft, run, "run_config.model_settings model_settings" + " ." * (not args.rest))
    if schema := draft.select(run, "structured_output.schema output experimental_output output_type result_type"):
        schemas.read_output(draft, schema)


def _runs_elsewhere(methods: str, draft: Draft) -> list[tuple[Caller, bool]]:
    project, here = draft.frame.world.context.project, draft.where.source.path
    name = draft.variable if draft.frame.scope.kind == "module" else draft.frame.scope.name
    paths = (
        [path for path in project.mentioning(name, like=draft.where.source) if path != here]
        if name.isidentifier()
        else []
    )
    if len(paths) > _FEW:
        paths = sorted(set(paths).intersection(project.mentioning(stem_of_module(here), like=draft.where.source)))
    sources = filter(None, map(project.source, paths if len(paths) <= _FEW else ()))
    return [run for source in sources for run in _runs_in(source, methods, draft)]


def _runs_in(source: Source, methods: str, draft: Draft) -> list[tuple[Caller, bool]]:
    found = []
    for site in (site for name in methods.split() for site in source.calls_by_name.get(name, ())):
        run = Caller(source, site)
        world = World(draft.frame.world.context, exploring=False, fuel=_STEPS)
        if given := _input(run, run.frame(world), draft):
            options = calls.arguments(site, run.frame(world)).options().entries
            found.append((run, _has_wording(given) or not _OPTIONS.isdisjoint(map(plain_key, options))))
    return sorted(found, key=lambda each: each[0].site.at)


def _input(run: Caller, frame: Frame, draft: Draft) -> Lazy | None:
    """None unless this runs our agent, be it as `agent.run(input)` or as `Runner.run(agent, input)`."""

    def is_ours(value: object) -> bool:
        return isinstance(value, Foreign) and any(args.where == draft.where for _, args in value.calls)

    callee = calls.callee_of(run.site, frame)
    if not isinstance(callee, Foreign):
        return None
    args = calls.arguments(run.site, frame)
    if not is_ours(callee):
        if not is_ours(args.value(0, "starting_agent")):
            return None
        args = Args(args.where, args.positional[1:], args.named)
    given = args.get(0) or next((args.named[name] for name in _INPUTS if name in args.named), None)
    is_state = given and isinstance(state := given.get(), Record) and "role" not in state.entries
    return field(given, "messages", frame) or field(given, "prompt", frame) if given and is_state else given


def _has_wording(given: Lazy, depth: int = 0) -> bool:
    value = given.get()
    if isinstance(value, Items | Record) and depth < 3:
        inner = value.items if isinstance(value, Items) else value.entries.values()
        return any(_has_wording(each, depth + 1) for each in inner)
    parts = value.parts if isinstance(value, Text) else ()
    length = sum(len(part.text.strip()) for part in parts if isinstance(part, Fragment))
    return length > (0 if any(isinstance(part, Slot) for part in parts) else _A_PROMPT)
