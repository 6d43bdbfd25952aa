"""Fills a draft from a call's arguments, as its framework's description directs."""

import re

from scanner.reading import links, messages, models, runs, schemas, settings, tools
from scanner.reading.draft import Draft
from scanner.reading.select import select_all
from scanner.reading.shapes import UNTRACED, Site
from scanner.resolver.values import Foreign, Lazy, Opaque, ready, truth

_NOT_FOR_TEXT = re.compile(r"embed|whisper|-tts|^tts-|dall-e|imagen|-image|stability\.|nova-(canvas|reel)|rerank")


def fill(draft: Draft, call: Foreign, shape: Site) -> bool:
    """False if the call turns out to be no component."""
    frame = draft.frame
    rest = call.calls[-1][1].options().rest
    if shape.sends and not draft.select(call, shape.sends) and not rest:
        return False
    draft.whole_docstrings = shape.whole_docstrings
    draft.name = draft.text(call, shape.name)
    draft.members += select_all(call, shape.links, frame)
    for _, args in links.later_calls(draft, shape.joins):
        draft.members += [*args.positional, *args.named.values()]
    if shape.kind != "workflow" or shape.system:
        rest = rest or _unreadable_options(call, shape)
        hidden = ready(rest, rest.where, rest.name) if rest else None  # arguments that we cannot see into
        _fill_wording(draft, call, shape, hidden)
        with frame.world.setup():
            _fill_setup(draft, call, shape, hidden)
    if shape.read and not shape.read(call, draft):
        return False
    if _NOT_FOR_TEXT.search(draft.model or ""):
        return False
    if shape.runs:
        runs.read_runs(draft, shape.runs)
    is_led = shape.kind == "agent" or (shape.kind == "workflow" and draft.messages)  # as a team is by its own prompt
    if is_led and all(role not in ("conversation", "user") for role, _ in draft.messages):
        draft.messages.append(("conversation", ready(Opaque("input", draft.where), draft.where, "input")))
    return True


def _unreadable_options(call: Foreign, shape: Site) -> Opaque | None:
    """In JavaScript, the options object itself may be a run-time value."""
    args = call.calls[-1][1]
    first = args.value(0)
    takes_options = not args.where.source.python and "0" not in f"{shape.messages} {shape.text} {shape.model}".split()
    return first if takes_options and shape.model and isinstance(first, Opaque) else None


def _fill_wording(draft: Draft, call: Foreign, shape: Site, hidden: Lazy | None) -> None:
    if system := draft.select(call, shape.system) or (shape.system and shape.kind == "agent" and hidden):
        messages.read_system(draft, system)
    if earlier := draft.select(call, shape.history):
        messages.read_messages(draft, earlier)
    if listed := draft.select(call, shape.messages):
        messages.read_messages(draft, listed)
    elif written := draft.select(call, shape.text):
        messages.read_messages(draft, written, is_text=True)
    elif (shape.messages or shape.text) and hidden:
        messages.read_messages(draft, hidden)
    if (servers := draft.select(call, shape.servers)) and truth(servers.get(), python=True) is not False:
        draft.unknown["tools from its servers"] = servers
    for hook in shape.hooks.split():
        if function := draft.select(call, hook):
            draft.unknown[hook] = function
    if offered := draft.select(call, shape.tools):
        tools.read_tools(draft, offered)
    if output := draft.select(call, shape.schema):
        schemas.read_output(draft, output)


def _fill_setup(draft: Draft, call: Foreign, shape: Site, hidden: Lazy | None) -> None:
    if model := draft.select(call, shape.model) or (hidden if shape.model else None):
        models.read_model(draft, model, shape.provider, routes=shape.routes)
    else:
        draft.provider, draft.default_model = shape.provider or None, shape.default_model or None
    models.read_endpoint(draft, draft.select(call, shape.endpoint))
    settings.read_settings(draft, call, shape.settings)
    if call.calls[0][0] == UNTRACED:
        draft.provider = None
