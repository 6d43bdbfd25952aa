"""Takes an edit back in the source, and proves that nothing else changed."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from fixer.edits import Edit, last_first, revert, wording
from fixer.fix import NoFix
from fixer.spans import Spelling
from fixer.splices import Splice, proposals
from fixer.syntax import Source
from scanner.inventory import Inventory, Variant
from scanner.prompts import Fragment, Hole, variables
from scanner.trees import EditedTree, Tree

Rescan = Callable[[Tree], Inventory]  # must keep the head's component ids


class Slot(NamedTuple):
    """Where a variant is, in the head and in every draft made from it."""

    component_id: str
    position: int


@dataclass(frozen=True)
class Draft:
    """The head with some edits taken back, and what a scan of that finds."""

    tree: EditedTree
    variants: Mapping[Slot, Variant]


def variants_of(inventory: Inventory) -> dict[Slot, Variant]:
    return {
        Slot(component.id, position): variant
        for _, component in inventory.components()
        for position, variant in enumerate(component.variants)
    }


def touched(before: Draft, after: Draft) -> list[Slot]:
    """The variants whose prompts differ, be it only in the text behind a hole."""

    def prompt(variant: Variant) -> object:
        parts = (part for message in variant.messages for part in message.parts)
        return wording(variant.messages), [part.source for part in parts if not isinstance(part, Fragment)]

    return [slot for slot, variant in after.variants.items() if prompt(variant) != prompt(before.variants[slot])]


def take_back(draft: Draft, slot: Slot, edits: Sequence[Edit], base: Variant, base_tree: Tree, rescan: Rescan) -> Draft:
    """`edits` lead from `base` to the draft's variant at `slot`. Raises NoFix if one has no safe reversal."""
    for edit in last_first(edits):
        now = draft.variants[slot].messages
        wanted = wording(revert(base.messages, now, [edit]))
        old, new = Spelling(base.messages[edit.base_message], base_tree), Spelling(now[edit.head_message], draft.tree)
        supplied = _arguments_remain(old, edit, base, base_tree, draft.variants[slot], draft.tree)
        for files in _safe_rewrites(old, new, edit) if supplied else ():
            tree = EditedTree(draft.tree.original, {**draft.tree.edits, **files})
            variants = variants_of(rescan(tree))
            if _apart_from_prompts(variants) == _apart_from_prompts(draft.variants) and (
                wording(variants[slot].messages) == wanted
            ):
                draft = Draft(tree, variants)
                break
        else:
            raise NoFix(
                f"The cause is {edit.description}, but no edit of the source takes back just that. Revert it by hand."
            )
    return draft


def _apart_from_prompts(variants: Mapping[Slot, Variant]) -> dict[Slot, object]:
    return {
        slot: (v.provider, v.model, v.endpoint, v.parameters, v.tools, v.output_schema, set(v.unknowns), v.eligible)
        for slot, v in variants.items()
    }


def _safe_rewrites(base: Spelling, head: Spelling, edit: Edit) -> Iterator[dict[str, bytes]]:
    tried: list[dict[str, bytes | None]] = []
    by_position = any(isinstance(atom.part, Fragment) and atom.part.template == "percent" for atom in head.atoms)
    for splices in proposals(base, head, edit):
        if by_position and not _same_positions(splices):
            continue
        sources = dict.fromkeys(splice.source for splice in splices)
        files = {source.path: _rewritten(source, [s for s in splices if s.source is source]) for source in sources}
        if files and files not in tried and None not in files.values():
            tried.append(files)
            yield {path: content for path, content in files.items() if content is not None}


def _rewritten(source: Source, splices: list[Splice]) -> bytes | None:
    """The file's new content, or None if the splices would do more than change text."""
    ordered = sorted(splices, key=lambda splice: (splice.span.start, splice.span.stop))
    if any(left.span.stop > right.span.start for left, right in pairwise(ordered)):
        return None
    data = bytearray(source.data)
    for splice in reversed(ordered):
        data[splice.span.start : splice.span.stop] = splice.new
    try:
        # A few encodings have two spellings for one character, and would change bytes far from the edit.
        if source.data.decode().encode(source.encoding) != source.content:
            return None
        content = data.decode().encode(source.encoding)
    except UnicodeError:
        return None
    edited = Source(source.path, content)
    safe = _same_code(source, edited, ordered) and _names_exist(ordered) and edited.faults <= source.faults
    return content if safe else None


def _same_code(source: Source, edited: Source, splices: Sequence[Splice]) -> bool:
    """No text became code: the only new tokens are those of the base's holes."""
    expected = Counter(token.text for token in source.tokens)
    for splice in splices:
        expected.subtract(token.text for token in source.tokens_in(splice.span))
        expected.update(token.text for part in splice.copied for token in part.source.tokens_in(part.span))
    return expected == Counter(token.text for token in edited.tokens)


def _names_exist(splices: Sequence[Splice]) -> bool:
    """The author may have removed a variable along with the sentence that used it."""
    for splice in splices:
        for part in splice.copied:
            if used := {token.text for token in part.source.tokens_in(part.span)}:
                lost = part.source.names_in_scope(part.span) - splice.source.names_in_scope(splice.span)
                if used & lost:
                    return False
    return True


def _same_positions(splices: Sequence[Splice]) -> bool:
    """Python's `%` raises unless there is exactly one `%s` for each argument."""

    def positions(data: bytes) -> int:
        return len(re.findall(rb"%[^(]", data.replace(b"%%", b"")))

    return sum(positions(s.new) - positions(s.source.data[s.span.start : s.span.stop]) for s in splices) == 0


def _arguments_remain(old: Spelling, edit: Edit, base: Variant, base_tree: Tree, head: Variant, tree: Tree) -> bool:
    """Whether `.format` and its like are still given each placeholder that the edit restores.

    A scan reads a placeholder as a hole either way, so look for the argument near the prompt and the call.
    """

    def mentions(name: str, variant: Variant, files: Tree) -> int:
        paths = {place.file for place in variant.places.values()} & files.files.keys()
        argument = re.compile(rf"""\b{name}\s*=(?!=)|["']{name}["']|\b{name}:""".encode())
        return sum(len(argument.findall(content)) for content in files.read(paths).values())

    still_used = {name.partition(".")[0] for message in head.messages for name in variables(message.parts)}
    for index in edit.base:
        part = old.atoms[index].part
        if isinstance(part, Hole) and (span := old.span(index)) and span.template and span.inner is not None:
            named = re.match(rb"(?:%\(|\$?\{*\s*)([^\W\d]\w*)", span.source.data[span.inner.start : span.inner.stop])
            name = named[1].decode() if named and not span.source.tokens_in(span.inner) else ""
            if name and name not in still_used and mentions(name, head, tree) < max(1, mentions(name, base, base_tree)):
                return False
    return True
