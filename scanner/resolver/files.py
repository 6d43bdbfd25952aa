"""Paths, and reading the repository's prompt files and data files through them."""

import glob
import posixpath
import re
from fnmatch import translate

from scanner.imports import ancestors, join
from scanner.project import stem_of
from scanner.prompts import Fragment
from scanner.resolver import text
from scanner.resolver.values import (
    Args,
    FilePath,
    Foreign,
    Items,
    Native,
    Opaque,
    Record,
    Text,
    Value,
    Where,
    made_up,
    ready,
    static,
)
from scanner.resolver.world import Frame

ROOT = "/<repository>"  # where the tree is taken to lie, so that paths built from __file__ are absolute
_WORDING = re.compile(
    r"(?i)(prompt|template|instruction|persona|rule|skill).*\.(txt|md|ya?ml|json)$|\.(j2|jinja2?|prompt|hbs)$"
)
_MOST_MATCHES = 50
_BOM = b"\xef\xbb\xbf"


def path_text(value: Value) -> str | None:
    """A path in which `text.SLOT` stands for each part that only run time knows."""
    if isinstance(value, FilePath):
        return value.path
    return text.flatten(value) if isinstance(value, Text) else text.SLOT if isinstance(value, Opaque) else None


def _places(path: FilePath) -> list[str]:
    """A relative path depends on where the program starts: try the folders above the code, nearest first."""
    wanted = posixpath.normpath(path.path)
    if wanted.startswith(f"{ROOT}/"):
        return [wanted.removeprefix(f"{ROOT}/")]
    return (
        []
        if wanted.startswith(("/", text.SLOT))
        else [join(each, wanted) for each in ancestors(path.where.source.path)]
    )


def matching(path: FilePath, frame: Frame) -> list[str]:
    """The prompt files that a path with run-time parts or stars can name."""
    project = frame.world.context.project
    for place in _places(path):
        fixed = re.split(f"[*{text.SLOT}]", place)[0].rpartition("/")[0]
        project.log.stems.add(stem_of(fixed))
        if fixed and fixed in project.folders and place.count("*") + place.count(text.SLOT) <= 4:
            pattern = re.compile(translate(glob.escape(place).replace("[*]", "*").replace(text.SLOT, "*")))
            if found := sorted(each for each in project.files if pattern.match(each) and _WORDING.search(each)):
                return found if len(found) <= _MOST_MATCHES else []
    return []


def locate(path: FilePath, frame: Frame) -> str | None:
    if text.SLOT not in path.path:
        return next(filter(frame.world.context.project.exists, _places(path)), None)
    found = matching(path, frame)
    return found[frame.choose(tuple(found), tuple(f"with {each}" for each in found))] if found else None


def read(path: FilePath, frame: Frame) -> Value:
    name = posixpath.basename(path.path).partition(".")[0].replace(text.SLOT, "") or "file"
    found = locate(path, frame)
    if found is None:
        is_prompt = "prompt" in path.path.lower() and text.SLOT not in path.path  # as against a file made at run time
        return Opaque(name, path.where, f"{posixpath.basename(path.path)} is absent or a symlink" if is_prompt else "")
    source = frame.world.context.project.source(found)
    if source is None or len(source.content) > text.MAX_LENGTH:
        return Opaque(name, path.where, f"{found} could not be read")
    if not source.content:
        return Opaque(name, path.where)
    start = len(_BOM) if source.content.startswith(_BOM) else 0
    return text.literal(Where(source, start, len(source.content)), "file")


def parse_data(content: Value, frame: Frame) -> Value | None:
    """The JSON or YAML that a whole file holds, with each string pointing at its bytes."""
    content = read(content, frame) if isinstance(content, FilePath) else content
    if isinstance(content, Opaque):
        return content
    first = content.parts[0] if isinstance(content, Text) and content.parts else None
    if not isinstance(first, Fragment) or first.quote != "file":
        return None
    source = frame.world.context.project.source(first.file)
    from scanner.resolver import documents  # imports the YAML parser, which most scans never need

    return documents.load(source, frame.world.context) if source else None


def path_of(args: Args) -> FilePath | None:
    """Join arguments as os.path.join does."""
    segments = [path_text(arg.get()) for arg in args.positional]
    if None in segments or args.rest:
        return None
    return FilePath(posixpath.join(".", *map(str, segments)), args.where)


def path_attribute(path: FilePath, name: str, *, calling: bool) -> Value | None:
    def parent(levels: int) -> FilePath:
        return FilePath(posixpath.normpath(path.path + "/.." * levels), path.where)

    def method(args: Args, frame: Frame) -> Value | None:
        if name in ("read", "read_text", "read_bytes", "text"):
            return read(path, frame)
        if name == "json":
            return parse_data(path, frame)
        if name in ("joinpath", "with_name"):
            start = parent(1) if name == "with_name" else path
            return path_of(Args(args.where, (ready(start, args.where), *args.positional)))
        if name in ("glob", "iterdir") and (
            found := matching(FilePath(f"{path.path}/{static(args.value(0)) or '*'}", path.where), frame)
        ):
            return Items(tuple(ready(FilePath(f"{ROOT}/{each}", path.where), path.where) for each in found))
        if name in ("exists", "is_file"):
            return exists(path, frame)
        return path if name in ("resolve", "absolute", "expanduser", "open", "as_posix", "toString") else None

    if calling:
        return Native(method)
    if name == "parents":
        return Items(tuple(ready(parent(levels), path.where) for levels in range(1, 10)))
    return {"parent": parent(1), "pathname": path}.get(name)


def exists(path: FilePath, frame: Frame) -> Value | None:
    """A file that is not in the tree may still be there at run time."""
    found = (
        locate(path, frame)
        or posixpath.normpath(path.path).removeprefix(f"{ROOT}/") in frame.world.context.project.folders
    )
    return made_up("yes", path.where) if found else Opaque("exists", path.where, usually_empty=True)


def import_meta(here: str, where: Where) -> Value:
    folder = posixpath.dirname(here)
    paths = {"url": here, "filename": here, "dirname": folder, "dir": folder}
    entries = {key: ready(made_up(value, where), where) for key, value in paths.items()}
    return Record({**entries, "env": ready(Foreign("process", "process.env"), where)}, Opaque("import.meta", where))
