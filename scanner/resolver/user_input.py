"""Values that a person sets at run time, and that the code gives a default: options, widgets and React's state."""

from collections.abc import Callable
from functools import partial

from scanner.resolver import calls, conditions, evaluate
from scanner.resolver.values import (
    Args,
    Foreign,
    Items,
    Lazy,
    Many,
    Native,
    Opaque,
    Record,
    Value,
    Where,
    ready,
    static,
    whole_number,
)
from scanner.resolver.world import Frame

Reader = Callable[[Args, Frame], Value | None]


def _setting(name: str, default: Lazy | None, where: Where, frame: Frame) -> Value:
    given = Opaque(name, where)
    return conditions.defaulted(given, default, name, frame) if default else given


def _parsed_arguments(args: Args, frame: Frame) -> Value:
    """Each option with the default that the same file gives it."""
    source = args.where.source
    entries = {}
    for site in source.calls_by_name.get("add_argument", ()):
        declared = calls.arguments(site, frame.world.frame(source, source.module.scopes[site.scope]))
        flags = [static(flag.get()) or "" for flag in declared.positional]
        dest = declared.named.get("dest")
        name = (dest and static(dest.get())) or max(flags, key=len, default="").lstrip("-").replace("-", "_")
        entries[name] = Lazy(
            partial(_setting, name, declared.named.get("default"), args.where, frame), name, args.where
        )
    return Record(entries, Opaque("args", args.where))


def _widget(position: int, keyword: str) -> Reader:
    return lambda args, frame: _setting("", args.get(position, keyword), args.where, frame)


def _chosen(args: Args, frame: Frame) -> Value:
    options = args.get(1, "options")
    items = evaluate.items_of(options) if options else ()
    index = whole_number(args.value(2, "index")) if args.get(2, "index") else 0
    default = items[index] if index is not None and 0 <= index < len(items) else None
    return _setting("", None if isinstance(default, Many) else default, args.where, frame)


def _state(args: Args, frame: Frame) -> Value:
    initial = args.get(0)
    is_scalar = initial and not isinstance(initial.get(), Record | Items)
    value = Lazy(partial(_setting, "", initial if is_scalar else None, args.where, frame), "", args.where)
    return Items((value, ready(Native(lambda *_: None), args.where)))


_READERS: dict[tuple[str, str], Reader] = {
    ("argparse", "parse_args"): _parsed_arguments,
    ("typer", "Option"): _widget(0, "default"),
    ("typer", "Argument"): _widget(0, "default"),
    ("streamlit", "selectbox"): _chosen,
    ("streamlit", "radio"): _chosen,
    ("streamlit", "text_input"): _widget(1, "value"),
    ("streamlit", "text_area"): _widget(1, "value"),
    ("streamlit", "slider"): _widget(3, "value"),
    ("streamlit", "number_input"): _widget(3, "value"),
    ("react", "useState"): _state,
}


def reader_for(call: Foreign) -> Reader | None:
    return _READERS.get((call.package, call.name))
