"""Random histories of edits, scanned for real at every step. A failure names its language and seed."""

import copy
import json

import pytest

from scanner.document import inventory_document, read_inventory
from tests.scanner import projects as edits
from tests.scanner.projects import generate, is_valid, source_of
from tests.scanner.scanning import inventory_of

STEPS = 10
ALONE = [
    edits.rescan,
    edits.reformat,
    edits.insert_lines,
    edits.rewrite_prompt,
    edits.change_model,
    edits.add_call_above,
    edits.rename,
    edits.change_declared_name,
    edits.move_file,
    edits.move_code,
    edits.add_member,
]
TOGETHER = [
    (edits.rewrite_prompt, edits.add_call_above),
    (edits.rewrite_prompt, edits.change_model, edits.reformat, edits.insert_lines),
    (edits.rewrite_prompt, edits.move_file),
    (edits.rewrite_prompt, edits.add_member),
    (edits.move_file, edits.rename),
    (edits.move_file, edits.change_model, edits.add_call_above),
    (edits.rename, edits.reword_prompt, edits.change_model),
    (edits.rename, edits.add_member),
    (edits.move_code, edits.rename, edits.reword_prompt),
]
COMING_AND_GOING = [(edits.make_copy,), (edits.make_copy, edits.rewrite_prompt), (edits.remove,), (edits.restore,)]


def scanned(project, previous):
    """The inventory, read back from its JSON, and the system's and the component's id for each tag."""
    files = source_of(project)
    inventory = inventory_of(files, previous=previous)
    ids = {
        int(files[each.file].splitlines()[each.line - 1].rpartition("@")[2]): (system.id, each.id)
        for system, each in inventory.components()
    }
    assert sorted(ids) == sorted(site.tag for unit in project.units() for site in unit.sites)
    assert len({component for _, component in ids.values()}) == len(ids)
    everything = [system.id for system in (*inventory.systems, *inventory.unseen)]
    assert len(set(everything)) == len(everything)
    assert len({system.name for system in inventory.systems}) == len(inventory.systems)
    return read_inventory(json.dumps(inventory_document(inventory)).encode()), ids


def edited(project, commit, *, needs_no_twin):
    """The project after these edits to one of its components, or as it was if they do not apply."""
    unit = project.random.choice(project.units())
    site = project.random.choice(unit.sites)
    after, unit, site = copy.deepcopy((project, unit, site))
    others = [each for each in (*after.units(), *(gone for _, gone in after.removed)) if each is not unit]
    has_twin = any(one.request == two.request for each in others for one in each.sites for two in unit.sites)
    if needs_no_twin and has_twin:
        return project
    for edit in commit:
        edit(after, unit, site)
    return after if is_valid(after) and after.units() else project


@pytest.mark.parametrize("language", ["py", "ts"])
@pytest.mark.parametrize("seed", range(6))
def test_everything_keeps_its_ids_and_nothing_new_gets_an_old_one(language, seed):
    project = generate(language, seed)
    inventory, history = scanned(project, None)
    for _ in range(STEPS):
        commit = project.random.choice([*((edit,) for edit in ALONE), *TOGETHER, *COMING_AND_GOING * 2])
        # Moved, renamed and reworded at once, a copy has nothing left that its twin lacks.
        project = edited(project, commit, needs_no_twin=edits.reword_prompt in commit)
        inventory, ids = scanned(project, inventory)

        assert {tag: ids[tag] for tag in ids if tag in history} == {t: history[t] for t in history if t in ids}, commit
        earlier_systems, earlier_components = map(set, zip(*history.values(), strict=True))
        for unit in project.units():
            is_joining = unit.kind != "calls" and any(site.tag in history for site in unit.sites)
            for system, component in (ids[site.tag] for site in unit.sites if site.tag not in history):
                assert component not in earlier_components, commit
                assert (system in earlier_systems) == is_joining, commit
        assert {system.id for system in inventory.unseen} == earlier_systems - {system for system, _ in ids.values()}
        history |= ids


@pytest.mark.parametrize("language", ["py", "ts"])
@pytest.mark.parametrize("seed", range(6))
def test_a_heap_of_edits_may_cost_an_id_but_never_hands_it_to_another(language, seed):
    project = generate(language, f"heap{seed}")
    inventory, before = scanned(project, None)
    for _ in range(8):
        project = edited(project, project.random.sample(ALONE, 3), needs_no_twin=False)
    _, after = scanned(project, inventory)
    owners = {component: tag for tag, (_, component) in before.items()}
    kept = {tag: owners[component] for tag, (_, component) in after.items() if component in owners}
    assert kept == {tag: tag for tag in kept}
    assert len(kept) > len(before) / 2
