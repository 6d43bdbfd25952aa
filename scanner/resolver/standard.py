"""The functions of standard and utility libraries that prompts commonly pass through, by their import path."""

import json
import posixpath
from collections.abc import Callable

from msgspec.structs import replace

from scanner.resolver import (
    calls,
    conditions,
    evaluate,
    files,
    formatting,
    methods,
    objects,
    operators,
    templates,
    text,
    user_input,
)
from scanner.resolver.values import (
    Args,
    Class,
    Const,
    FilePath,
    Foreign,
    Instance,
    Items,
    Lazy,
    Native,
    Opaque,
    Record,
    Text,
    Value,
    Where,
    made_up,
    plain,
    ready,
    spot_of,
    static,
    truth,
    whole_number,
)
from scanner.resolver.world import Frame

Implementation = Callable[[Args, Frame], Value | None]
_TYPES = {"str": Text, "list": Items, "tuple": Items, "dict": Record}


def compute(call: Foreign, frame: Frame) -> Value | None:
    """None unless this is one of ours. If it is and the arguments defeat us, the result is a run-time value."""
    path, args = call.path.removesuffix("()"), call.args
    implementation = FUNCTIONS.get(path) or user_input.reader_for(call)
    if implementation is None or args is None:
        return None
    name = args.positional[0].name if args.positional else call.name
    return implementation(args, frame) or Opaque(name, args.where, inputs=args.positional)


def _first(args: Args, frame: Frame) -> Value:
    return args.value(0)


def _getenv(args: Args, frame: Frame) -> Value:
    name = static(args.value(0, "key")) or "environment"
    variable = objects.environment_variable(name, Opaque(name, args.where))
    default = args.get(1, "default")
    return conditions.defaulted(variable, default, name, frame) if default else variable


def _getattr(args: Args, frame: Frame) -> Value | None:
    name = static(args.value(1))
    if name is None:
        return None
    found = ready(objects.attribute(args.value(0), name, Opaque(name, args.where), frame), args.where, name)
    default = args.get(2)
    return conditions.or_else(found, default, frame, null_only=True) if default else found.get()


def _isinstance(args: Args, frame: Frame) -> Value:
    value, wanted = args.value(0), args.value(1)
    kinds = [item.get() for item in wanted.items] if isinstance(wanted, Items) else [wanted]
    if not isinstance(value, Text | Items | Record | Const):
        return Opaque("isinstance", args.where)
    if any(isinstance(kind, Foreign) and _TYPES.get(kind.name) is type(value) for kind in kinds):
        return Const(True, args.where)
    is_sure = all(isinstance(kind, Class) or (isinstance(kind, Foreign) and kind.name in _TYPES) for kind in kinds)
    return Const(False, args.where) if is_sure else Opaque("isinstance", args.where)


def _string(args: Args, frame: Frame) -> Value:
    value = args.value(0)
    if isinstance(value, FilePath | Opaque | Foreign | Instance):
        return value if isinstance(value, FilePath | Opaque) else text.as_opaque(args.positional[0])
    return text.concatenate(args.positional[:1], args.where)


def _number(args: Args, frame: Frame) -> Value | None:
    value = args.value(0)
    try:
        number = float(static(value) or "")
    except ValueError:
        return value if isinstance(value, Const | Opaque) else None
    return Const(int(number) if number.is_integer() else number, args.where)


def _boolean(args: Args, frame: Frame) -> Value:
    known = truth(args.value(0), python=frame.source.python)
    return args.value(0) if known is None else Const(known, args.where)


def _length(args: Args, frame: Frame) -> Value:
    counted = objects.attribute(args.value(0), "length", Opaque("length", args.where), frame)
    return counted if whole_number(counted) is not None else Opaque("length", args.where)


def _list(args: Args, frame: Frame) -> Value:
    return Items(evaluate.items_of(args.positional[0]) if args.positional else ())


def _sorted(args: Args, frame: Frame) -> Value | None:
    items = args.value(0)
    if not isinstance(items, Items) or args.named or None in [static(item.get()) for item in items.items]:
        return None
    return Items(tuple(sorted(items.items, key=lambda item: static(item.get()) or "")))


def _enumerate(args: Args, frame: Frame) -> Value | None:
    items, where = args.value(0), args.where
    if not isinstance(items, Items) or not items.complete:
        index = ready(Opaque("index", where), where)
        return (
            operators.mapped(args.positional[0], Native(lambda one, _: Items((index, one.positional[0]))), frame)
            if args.positional
            else None
        )
    numbered = enumerate(items.items, whole_number(args.value(1, "start")) or 0)
    return Items(tuple(ready(Items((ready(Const(number, where), where), item)), where) for number, item in numbered))


def _dict(args: Args, frame: Frame) -> Value:
    first = args.get(0)
    start = (
        Record({})
        if first is None
        else operators.from_pairs(first)
        if isinstance(first.get(), Items)
        else objects.as_record(first)
    )
    return Record({**start.entries, **args.named}, start.rest or args.rest)


def _on_object(method: str) -> Implementation:
    def call(args: Args, frame: Frame) -> Value | None:
        subject = args.value(0)
        return methods.dict_method(subject, method, args, frame) if isinstance(subject, Record) else None

    return call


def _starts_static(data: Value) -> bool:
    """Most of what is dumped is run-time data, which its first entry shows."""
    first = list(data.entries.values())[:1] if isinstance(data, Record) else []
    return not any(isinstance(entry.get(), Opaque | Foreign | Instance) for entry in first)


def _to_json(args: Args, frame: Frame) -> Value | None:
    python = frame.source.python
    if args.positional:
        frame.world.dumped[args.where.source.path, args.where.start] = args.positional[0]
    given = args.value(0)
    if isinstance(given, Record) and not frame.world.briefly(lambda: _starts_static(given)):
        return None
    try:
        data = plain(given)
    except ValueError:
        return None
    indent = whole_number(args.value(2, "indent"))
    ascii_only = (
        python and truth(args.named["ensure_ascii"].get(), python=True) if "ensure_ascii" in args.named else python
    )
    separators = None if python or indent else (",", ":")
    dumped = json.dumps(data, indent=indent and min(indent, 10), ensure_ascii=bool(ascii_only), separators=separators)
    return made_up(dumped, args.where)


def before_dumping(given: Lazy, frame: Frame) -> Lazy | None:
    """The data that a JSON text was made from."""
    value = given.get()
    spot = (value.where.source.path, value.where.start) if isinstance(value, Opaque) else spot_of(value)
    return frame.world.dumped.get(spot) if spot else None


def _partial(args: Args, frame: Frame) -> Value:
    def call(more: Args, inner: Frame) -> Value | None:
        merged = replace(more, positional=args.positional[1:] + more.positional, named={**args.named, **more.named})
        return calls.apply(args.value(0), merged, inner)

    return Native(call, args.get(0))


def _on_text(change: Callable[[Text, Where], Value]) -> Implementation:
    def call(args: Args, frame: Frame) -> Value | None:
        value = args.value(0, "text")
        return change(value, args.where) if isinstance(value, Text) else value

    return call


def _string_template(template: Text, where: Where) -> Value:
    fill = Native(lambda args, _: formatting.dollars(template, methods.lookup_in(args), args.where))
    return Record(dict.fromkeys(["substitute", "safe_substitute"], ready(fill, where)))


def _on_path(use: Callable[[FilePath, Frame], Value | None]) -> Implementation:
    def call(args: Args, frame: Frame) -> Value | None:
        given = args.value(0, "file")
        path = files.path_text(given) if not isinstance(given, Opaque) else None
        return (
            None if path is None else use(given if isinstance(given, FilePath) else FilePath(path, args.where), frame)
        )

    return call


def _url(args: Args, frame: Frame) -> Value | None:
    relative, base = static(args.value(0)), static(args.value(1))
    return FilePath(posixpath.join(base, "..", relative), args.where) if relative and base else None


def _package_folder(args: Args, frame: Frame) -> Value | None:
    package = static(args.value(0))
    found = frame.world.context.imports.resolve(frame.source.path, package) if package else frame.source.path
    folder = found and (posixpath.dirname(found) if found.endswith(".py") else found)
    return None if folder is None else FilePath(f"{files.ROOT}/{folder}", args.where)


def _front_matter(args: Args, frame: Frame) -> Value | None:
    given = args.value(0)
    whole = files.read(given, frame) if isinstance(given, FilePath) else given
    body = text.remove(whole, r"(?s)\A---\n.*?\n---\n", args.where) if isinstance(whole, Text) else whole
    content = text.strip(body) if isinstance(body, Text) and frame.source.python else body
    return Record({"content": ready(content, args.where)}, Opaque("metadata", args.where))


def _with_fields(args: Args, frame: Frame) -> Value:
    original = args.value(0)
    return (
        replace(original, assigned={**original.assigned, **args.named}) if isinstance(original, Instance) else original
    )


def _wrapper(args: Args, frame: Frame) -> Value:
    return Native(_first) if not args.positional else args.value(0)


def _table(entries: dict[str, Implementation]) -> dict[str, Implementation]:
    return {path: implementation for paths, implementation in entries.items() for path in paths.split()}


FUNCTIONS = _table(
    {
        "os.getenv os.environ.get os.environ.setdefault globalThis.Deno.env.get decouple.config": _getenv,
        "builtins.getattr": _getattr,
        "builtins.isinstance": _isinstance,
        "builtins.str globalThis.String": _string,
        "builtins.int builtins.float globalThis.Number globalThis.parseInt globalThis.parseFloat": _number,
        "builtins.bool globalThis.Boolean": _boolean,
        "builtins.len": _length,
        "builtins.list builtins.tuple builtins.set builtins.frozenset globalThis.Array.from": _list,
        "builtins.sorted": _sorted,
        "builtins.enumerate": _enumerate,
        "builtins.dict types.SimpleNamespace collections.OrderedDict": _dict,
        "globalThis.Map globalThis.Object.fromEntries": _dict,
        "globalThis.Object.assign": lambda args, _: evaluate.record((None, arg) for arg in args.positional),
        "globalThis.Object.keys": _on_object("keys"),
        "globalThis.Object.values": _on_object("values"),
        "globalThis.Object.entries": _on_object("entries"),
        "@posthog/ai.withTracing @posthog/ai/vercel.withTracing braintrust.wrapAISDKModel": _first,
        "dataclasses.replace": _with_fields,
        "frontmatter.load frontmatter.loads gray-matter": _front_matter,
        "typing.cast": lambda args, _: args.value(1),
        "functools.partial": _partial,
        "json.dumps globalThis.JSON.stringify": _to_json,
        "json.load json.loads yaml.safe_load yaml.load yaml.full_load globalThis.JSON.parse js-yaml.load yaml.parse": (
            lambda args, frame: files.parse_data(args.value(0), frame)
        ),
        "textwrap.dedent": _on_text(text.dedent),
        "inspect.cleandoc dedent ts-dedent ts-dedent.dedent outdent outdent.outdent endent common-tags.stripIndent": (
            _on_text(text.tidy)
        ),
        "jinja2.Template": templates.jinja_template,
        "jinja2.Environment jinja2.sandbox.SandboxedEnvironment": templates.jinja_environment,
        "jinja2.FileSystemLoader": templates.jinja_loader,
        "handlebars.compile": templates.compiled,
        "mustache.render chevron.render pystache.render nunjucks.renderString": templates.rendered_at_once,
        "string.Template": _on_text(_string_template),
        "pathlib.Path pathlib.PurePath os.path.join path.join path.resolve": lambda args, _: files.path_of(args),
        "builtins.open io.open codecs.open aiofiles.open globalThis.Bun.file": _on_path(lambda path, _: path),
        "os.path.dirname path.dirname": _on_path(lambda path, _: files.path_attribute(path, "parent", calling=False)),
        "os.path.exists os.path.isfile fs.existsSync": _on_path(files.exists),
        "fs.readFileSync fs.promises.readFile fs/promises.readFile fs-extra.readFile globalThis.Deno.readTextFile": (
            _on_path(files.read)
        ),
        "os.getcwd pathlib.Path.cwd process.cwd globalThis.process.cwd": lambda args, _: FilePath(".", args.where),
        "globalThis.URL": _url,
        "importlib.resources.files": _package_folder,
        "copy.copy copy.deepcopy globalThis.structuredClone globalThis.Object.freeze": _first,
        "globalThis.Promise.resolve": _first,
        "os.path.abspath os.path.realpath os.path.normpath url.fileURLToPath pydantic.SecretStr": _first,
        "functools.cache functools.lru_cache react.cache react.useCallback langsmith/traceable.traceable": _wrapper,
        "langsmith.wrappers.wrap_openai langsmith.wrappers.wrap_anthropic langsmith/wrappers.wrapOpenAI": _first,
        "braintrust.wrap_openai braintrust.wrapOpenAI langfuse.observeOpenAI @langfuse/openai.observeOpenAI": _first,
        "instructor.patch instructor.from_openai instructor.from_anthropic instructor.from_groq": _first,
        "react.useMemo": lambda args, frame: calls.apply(args.value(0), Args(args.where), frame),
    }
)
