"""Finds the file that an import names, the way Python, Node and TypeScript's path aliases would."""

import json
import posixpath
import re
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from scanner.project import Project, stem_of
from scanner.syntax.parsers import dialect_of

_SCRIPT_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".mjs", ".cts", ".cjs", ".json")
_COMPILED = re.compile(r"\.[cm]?jsx?$")  # TypeScript imports name the compiled file
_CONFIGS = ("tsconfig.json", "tsconfig.app.json", "tsconfig.base.json", "jsconfig.json")
_JSON_EXTRAS = re.compile(rb'("(?:[^"\\\n]|\\.)*+")|//[^\n]*|/\*.*?(?:\*/|\Z)|,(?=\s*+[}\]])', re.DOTALL)
# Each starts with a literal, which is what makes a search quick.
_PYTHON_IMPORT = re.compile(rb"\n[ \t]*+(?:try: *)?(?:from +([\w.]+) +import *(\([^()]*|[^\n]*)|import +([\w., ]+))")
_SCRIPT_IMPORTS = [
    re.compile(keyword + rb"""\s*+\(?\s*+["']([^"'\n]{1,200})["']""") for keyword in (b"from", b"import", b"require")
]


def ancestors(path: str) -> Iterator[str]:
    """The folders that hold `path`, nearest first, ending with the root ("")."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def stem_of_module(path: str) -> str:
    """The word that an import of this file ends with."""
    stem = stem_of(path)
    return stem_of(path.rpartition("/")[0]) if stem in ("index", "__init__") and "/" in path else stem


def join(*parts: str) -> str:
    """A path that climbs out of the tree keeps its "..", and so matches no file."""
    joined = posixpath.normpath("/".join(filter(None, parts)))
    return "" if joined == "." else joined


@lru_cache(maxsize=10_000)
def package_name(specifier: str) -> str:
    """Strip what Deno, Node and CDNs put around a package's name: npm:openai@4 is openai."""
    specifier = re.sub(r"^(npm:|jsr:|node:|https://[^/]+/(x/)?)", "", specifier)
    return re.sub(r"(?<=\w)@[^/]*|/mod\.ts$|\?.*", "", specifier)


def package_of(importer: str, specifier: str) -> str:
    return specifier.partition(".")[0] if importer.endswith(".py") else package_name(specifier)


def specifiers_in(path: str, content: bytes) -> list[str]:
    """What a file appears to import, judged without parsing it. Good enough to choose what to parse."""
    if path.endswith(".py"):
        statements = _PYTHON_IMPORT.findall(b"\n" + content.removeprefix(b"\xef\xbb\xbf"))
        return list(dict.fromkeys(name for match in statements for name in _python_modules(*match)))
    found = (name for pattern in _SCRIPT_IMPORTS for name in pattern.findall(content))
    return list(dict.fromkeys(name.decode(errors="replace") for name in found))


class Imports:
    def __init__(self, project: Project, libraries: "re.Pattern[str]") -> None:
        self.project = project
        self.libraries = libraries  # the packages that frameworks know
        self._json: dict[str, dict[str, Any]] = {}
        self._by_name: dict[str, list[str]] = {}
        for path in project.files:
            if path.endswith((".py", "/package.json")) and "node_modules/" not in path:
                self._by_name.setdefault(stem_of(path.removesuffix("/__init__.py")), []).append(path)

    def resolve(self, importer: str, specifier: str) -> str | None:
        """A file or, for a Python package with no __init__.py, a folder. None if the module is not in the tree."""
        python = importer.endswith(".py")
        key = importer if python else importer.rpartition("/")[0], specifier
        find = self._python if python else self._script
        return self.project.remembered(key, lambda: find(importer, specifier.partition("?")[0]))

    def targets(self, path: str) -> list[str]:
        """The files that it appears to import."""

        def find() -> list[str]:
            found = (self.resolve(path, each) for each in specifiers_in(path, self.project.content(path) or b""))
            return [target for target in found if target and dialect_of(target)]

        return self.project.remembered(path, find)

    def python_module(self, base: str) -> str | None:
        self.project.log.stems.add(stem_of(base))
        for path in (join(base, "__init__.py"), f"{base}.py"):
            if path in self.project.files:
                return path
        return base if base in self.project.folders else None

    def _python(self, importer: str, specifier: str) -> str | None:
        name = specifier.lstrip(".")
        tail = name.replace(".", "/")
        if dots := len(specifier) - len(name):
            return self.python_module(join(importer, *[".."] * dots, tail))
        package = name.partition(".")[0]
        if package in sys.stdlib_module_names:
            return None
        is_library = bool(self.libraries.fullmatch(package))
        roots = [
            root
            for folder in ancestors(importer)
            for root in ([folder] if is_library else [folder, join(folder, "src")])
        ]
        found = [path for root in roots if (path := self.python_module(join(root, tail))) not in (None, importer)]
        if not found and not is_library:
            # In a monorepo, or after a change to sys.path, a package's root can be any folder.
            endings = f"/{tail}.py", f"/{tail}/__init__.py"
            elsewhere = [path for path in self._by_name.get(stem_of(tail), ()) if path.endswith(endings)]
            roots_of = {path: path[: path.rindex(f"/{tail}")] for path in elsewhere if path != importer}
            found = [path for path, root in roots_of.items() if f"{root}/__init__.py" not in self.project.files]
            found = found if len(found) == 1 else []
        # The tree's own root may be the package, when only that folder is scanned.
        if not found and not is_library and "__init__.py" in self.project.files and "/" in tail:
            return self.python_module(tail.partition("/")[2])
        return min(found, key=lambda path: path not in self.project.files, default=None)

    def _script(self, importer: str, specifier: str) -> str | None:
        if specifier.startswith("."):
            return self._script_file(join(importer, "..", specifier))
        if self.libraries.fullmatch(package_name(specifier)):
            return None
        return next(filter(None, map(self._script_file, self._bases(importer, specifier))), None)

    def _script_file(self, base: str) -> str | None:
        bare = _COMPILED.sub("", base)
        self.project.log.stems.add(stem_of(base))
        files = self.project.files
        stems = (bare, join(base, "index")) if base in self.project.folders else (bare,)
        return base if base in files else next((s + e for s in stems for e in _SCRIPT_ENDINGS if s + e in files), None)

    def _bases(self, importer: str, specifier: str) -> Iterator[str]:
        for alias, target in self._aliases(importer.rpartition("/")[0]):
            prefix, star, _ = alias.partition("*")
            if specifier.startswith(prefix) if star else specifier == alias:
                yield target.replace("*", specifier[len(prefix) :])
        # Bundlers declare these aliases in code, which we do not run, but they all mean the same.
        if match := re.match(r"(?:@/|~/|#/?|\$(?=lib/)|(?=src/))(.+)", specifier):
            yield from (join(folder, inner, match[1]) for folder in ancestors(importer) for inner in ("src", ""))
        segments = specifier.split("/")
        length = 2 if specifier.startswith("@") else 1
        name, inside = "/".join(segments[:length]), "/".join(segments[length:])
        if path := self.project.remembered("workspace", self._workspace).get(name):
            manifest = self._read_json(path)
            entry = _table(manifest.get("exports")).get(f"./{inside}".rstrip("/"), not inside and manifest.get("main"))
            declared = [entry] if isinstance(entry, str) else []
            yield from (join(path, "..", each) for each in (*declared, f"src/{inside}", inside))

    def _aliases(self, folder: str) -> list[tuple[str, str]]:
        """The path aliases in force in a folder, nearest first."""

        def find() -> list[tuple[str, str]]:
            own = [alias for name in _CONFIGS for alias in self._declared_aliases(join(folder, name), 0)]
            return own + (self._aliases(folder.rpartition("/")[0]) if folder else [])

        return self.project.remembered(("aliases", folder), find)

    def _declared_aliases(self, config_path: str, hops: int) -> Iterator[tuple[str, str]]:
        config = self._read_json(config_path)
        if not config:
            return
        options = _table(config.get("compilerOptions"))
        base = join(config_path, "..", str(options.get("baseUrl", "")))
        for alias, targets in sorted(_table(options.get("paths")).items(), key=lambda item: -len(item[0])):
            yield from ((alias, join(base, str(target))) for target in (targets if isinstance(targets, list) else ()))
        if "baseUrl" in options:
            yield "*", join(base, "*")
        parent = config.get("extends")
        if isinstance(parent, str) and parent.startswith(".") and hops < 5:
            yield from self._declared_aliases(join(config_path, "..", parent.removesuffix(".json") + ".json"), hops + 1)

    def _workspace(self) -> dict[str, str]:
        """The manifest of each package in the tree, by the package's name."""
        self.project.log.stems.add("package")
        manifests = (path for path in self._by_name.get("package", ()) if path.endswith(".json"))
        return {str(self._read_json(path).get("name")): path for path in manifests}

    def _read_json(self, path: str) -> dict[str, Any]:
        if not self.project.exists(path):
            return {}
        self.project.log.files.add(path)
        if path not in self._json:
            try:
                # Once for the comments, and again for the commas that they hid.
                bare = _JSON_EXTRAS.sub(rb"\1", _JSON_EXTRAS.sub(rb"\1", self.project.content(path) or b""))
                self._json[path] = _table(json.loads(bare))
            except (ValueError, RecursionError):
                self._json[path] = {}
        return self._json[path]


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _python_modules(package: bytes, names: bytes, plain: bytes) -> list[str]:
    """`from a import b` may name the module a.b as well as a."""
    if plain:
        return [name.split()[0] for name in plain.decode().split(",") if name.strip()]
    base = package.decode()
    prefix = base if base.endswith(".") else f"{base}."
    return [base, *(prefix + name.decode() for name in re.findall(rb"\b[a-z_]\w*", names)[:50])]
