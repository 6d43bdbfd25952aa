"""Finds the components of one file."""

from collections.abc import Set

from msgspec import Struct

from scanner.frameworks.catalog import CATALOG
from scanner.imports import Imports
from scanner.project import Dependencies, Project, Source
from scanner.reading.sites import Found, read_site
from scanner.resolver.world import Context
from scanner.syntax import ir

_FUEL_FOR_A_FILE = 250_000
_FUEL_FOR_A_CALL = 500


class Findings(Struct, frozen=True):
    found: list[Found]
    rests_on: Dependencies


def read_file(path: str, spots: Set[int], project: Project, imports: Imports) -> Findings:
    project.start_log()
    source = project.source(path)
    if source is None:
        return Findings([], project.log)
    sites = _sites(source, spots)
    fuel = min(project.fuel, _FUEL_FOR_A_FILE + _FUEL_FOR_A_CALL * len(sites))
    context = Context(project, imports, CATALOG.compute, CATALOG.recognise, fuel)
    found: list[Found] = []
    try:
        for site in sites:
            if context.fuel > 0 and (component := read_site(source, site, context, CATALOG)):
                found.append(component)
    except Exception as error:  # a fault of ours that one odd file brings out must not cost the whole scan
        project.give_up(path, "scanner_failed", f"Skipped: Pullbench failed on this file ({type(error).__name__}).")
    if context.fuel <= 0:
        project.give_up(
            path, "too_complex", "Read only in part: its calls take more steps to follow than a scan allows."
        )
    project.fuel -= fuel - context.fuel
    return Findings(found, project.log)


def _sites(source: Source, spots: Set[int]) -> list[ir.CallSite]:
    """The calls at those spots, and those of a framework's class under another name or as a base class."""
    names = CATALOG.site_names

    def is_inherited(site: ir.CallSite) -> bool:
        owner = source.module.scopes[source.module.scopes[site.scope].parent or 0]
        return any(
            source.text(base.start, base.end).partition("[")[0].rpartition(".")[2] in names for base in owner.bases
        )

    sites = {
        site.at: site
        for site in source.module.calls
        if site.at in spots
        or source.module.aliases.get(site.name) in names
        or (site.name in ("__init__", "super") and is_inherited(site))
    }
    return [site for _, site in sorted(sites.items())]
