"""The reasons that a change cannot be judged, each with its cure."""

import heapq
import re
from collections.abc import Iterator

import yaml

from bench.access import ModelAccess
from bench.cases import Case
from bench.requests import check_sendable, misfit, slots
from bench.results import NoEvidence
from pipeline.changes import unread_changes
from pipeline.config import FOLDER
from pipeline.report import Gap
from scanner.inventory import Component, Inventory, Variant
from scanner.prompts import Fragment, display
from scanner.trees import Tree, read_file

_DISTINCTIVE = 24  # characters of prompt text that would not be in a file by chance
_LINES_SOUGHT = 50


def unsendable(base: Variant | None, head: Variant, access: ModelAccess) -> Gap | None:
    for side, variant in (("", head), ("The base cannot be run for comparison. ", base)):
        try:
            refusal = variant and access.refusal(check_sendable(variant))
        except NoEvidence as reason:
            return Gap("unreadable", f"{side}{reason}")
        if refusal:
            return Gap("model_unavailable", f"{side}{refusal}")
    return None


def unread(base: Variant | None, head: Variant) -> Gap | None:
    if not (names := unread_changes(base, head)):
        return None
    return Gap(
        "unresolved_change",
        f"The change reaches code that could not be read, and that a case cannot exercise: {', '.join(names)}. "
        "Review that part yourself, or write it as literals and plain variables.",
    )


def fits(case: Case, variant: Variant) -> bool:
    return not misfit(variant, case) and (case.input is None or slots(variant, case).takes_input)


def unfilled(case: Case, base: Variant | None, head: Variant, *, required: bool) -> Gap | None:
    problem = misfit(head, case)
    if not problem and base and not required and (on_base := misfit(base, case)):
        problem = f"The base cannot be run for comparison. {on_base}"
    if not problem and not any(variant and fits(case, variant) for variant in (base, head)):
        problem = (
            f"The prompt has no place for the `input` of the case {case.id!r} ({case.file}:{case.line}). "
            "Remove `input`, or leave one variable out of `vars` for it."
        )
    return Gap("unfilled", problem) if problem else None


def no_cases(component: Component, variant: Variant, inventory: Inventory, tree: Tree, cause: str) -> Gap:
    stem = _slug(component.title)[:60] or "cases"
    names = (f"{FOLDER}/{stem}{f'-{n}' if n > 1 else ''}.yaml" for n in range(1, len(tree.files) + 3))
    path = next(name for name in names if name not in tree.files and name != f"{FOLDER}/config.yaml")
    message = f"{cause} Save this as {path}, and fill it in:"
    return Gap("no_cases", message, suggestion=_starter(component, variant, inventory))


def _slug(title: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title)
    return re.sub(r"[^a-z0-9]+", "-", words.lower()).strip("-")


def _starter(component: Component, variant: Variant, inventory: Inventory) -> str:
    document: dict[str, object] = {"system": component.file}
    others = [c for _, c in inventory.components() if c.file == component.file and c is not component]
    if others:
        ambiguous = any(component.title in (other.name, other.symbol, other.title) for other in others)
        document["component"] = component.id if ambiguous else component.title
    names = slots(variant, Case("", None, {}, ())).unfilled
    case: dict[str, object] = {"id": f"typical-{_slug(component.title)}".strip("-")}
    if len(names) == 1 or any(message.role == "conversation" for message in variant.messages):
        case["input"] = "A message that a user really sends"
        names = slots(variant, Case("", "", {}, ())).unfilled
    if names:
        case["vars"] = dict.fromkeys(names, "A real value")
    case["expect"] = [{"contains": "Words that a good answer must have"}]
    return yaml.safe_dump(document | {"cases": [case]}, sort_keys=False, allow_unicode=True, width=200)


def relinked() -> Gap:
    return Gap(
        "links_changed",
        "What this hands work to has changed. Each prompt is benched by itself, so review the new route yourself.",
    )


def replaced(case: Case) -> Gap:
    return Gap(
        "replaced",
        f"This prompt fails the case {case.id!r} ({case.file}:{case.line}), which may have been meant for a prompt "
        "that this change removes. Say with `component` which prompt the case is for.",
    )


def lost(variant: Variant, head: Inventory, tree: Tree) -> Gap | None:
    """A prompt that left the inventory while its text stayed in the source has probably only left our sight."""
    fragments = (p for message in variant.messages for p in message.parts if isinstance(p, Fragment) and p.verbatim)
    lines = [(line.strip(), fragment.file) for fragment in fragments for line in fragment.text.split("\n")]
    contents = {file: read_file(tree, file) or b"" for file in {file for _, file in lines}}
    messages = (m for _, component in head.components() for each in component.variants for m in each.messages)
    sent = "\n".join(display(message.parts) for message in messages)
    # Any line will do, since the same change may have edited the others.
    for text, file in heapq.nlargest(_LINES_SOUGHT, lines, key=lambda line: len(line[0])):
        offset = contents[file].find(text.encode(errors="replace"))
        if len(text) >= _DISTINCTIVE and offset >= 0 and text not in sent:
            return Gap(
                "lost",
                "The prompt's text is still here, but the call that sends it can no longer be found. Delete the text "
                "if it is unused; otherwise review this change yourself.",
                file,
                contents[file].count(b"\n", 0, offset) + 1,
            )
    return None


def unread_files(base: Inventory, head: Inventory) -> Iterator[Gap]:
    reasons = {warning.file: warning.message for warning in head.warnings}
    for path, blob in sorted(head.skipped.items()):
        if base.skipped.get(path) != blob:
            yield Gap(
                "skipped_file",
                f"This file changed and could hold a prompt, but was not read. {reasons.get(path, '')}".strip()
                + f" If it holds none, list it under `exclude` in {FOLDER}/config.yaml on the target branch.",
                path,
                1,
            )
