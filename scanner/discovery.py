"""Finds the components of one file, having first ruled out, without parsing, the files that can hold none."""

import re
import sys
from functools import cache

from msgspec import Struct

from scanner.frameworks.catalog import CATALOG
from scanner.imports import Imports, package_name
from scanner.inventory import Notice
from scanner.project import Dependencies, Project
from scanner.reading.shapes import Framework
from scanner.reading.sites import Found, read_site
from scanner.resolver.references import imported_within
from scanner.resolver.world import Context

_IMPORT_HOPS = 3
_STACK = 12_000  # evaluation nests up to world.MAX_DEPTH, at several Python frames a level


class Findings(Struct, frozen=True):
    found: list[Found]
    warnings: list[Notice]
    rests_on: Dependencies


@cache
def _call_pattern(framework_name: str) -> re.Pattern[bytes]:
    """Matches the text of any call that could be one of the framework's components."""
    framework = next(each for each in CATALOG.frameworks if each.name == framework_name)
    endings = {ending.rpartition(").")[2] for site in framework.sites for ending in site.calls.split()}
    return re.compile(
        rb"|".join(re.escape(ending.rpartition(".")[2]).encode() + rb"\s*+(?:[(<\[,]|as\b)" for ending in endings)
    )


def _frameworks_imported(path: str, imports: Imports) -> list[Framework]:
    packages = [
        name.partition(".")[0] if path.endswith(".py") else package_name(name) for name in imports.specifiers(path)
    ]
    return [framework for package in packages for framework in CATALOG.owning(package)]


def could_hold_components(path: str, project: Project, imports: Imports) -> bool:
    words = project.words[path]
    if not any(b" %b " % name.encode() in words for name in CATALOG.site_names):
        return False
    content = project.content(path) or b""
    context = Context(project, imports, CATALOG.compute)
    for hops in (0, _IMPORT_HOPS):
        names = {f.name for near in imported_within(path, hops, context) for f in _frameworks_imported(near, imports)}
        if any(
            _call_pattern(name).search(content) for name in names | ({"langchain"} if "langgraph" in names else set())
        ):
            return True
    return False


def read_file(path: str, project: Project, imports: Imports) -> list[Found]:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK))
    source = project.source(path)
    if source is None:
        return []
    sites = {site.at: site for name in CATALOG.site_names for site in source.calls_by_name.get(name, ())}
    context = Context(project, imports, CATALOG.compute)
    return [found for _, site in sorted(sites.items()) if (found := read_site(source, site, context, CATALOG))]
