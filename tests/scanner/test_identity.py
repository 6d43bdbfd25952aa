import json

import pytest
from msgspec.structs import replace

from scanner.document import inventory_document, read_inventory
from scanner.errors import InputError
from scanner.identity import MOST_UNSEEN, carry_over, not_seen
from scanner.inventory import Component, Hint, Inventory, Variant
from scanner.prompts import Fragment, Message
from scanner.reading.sites import Found
from scanner.systems import group

REFUNDS = "Decide whether this order may be refunded, and say why."
POEMS = "Write four rhyming lines about the weather."
TICKETS = "Sort support tickets by urgency; reply with one label."


def call(file, symbol, prompt, model="gpt-4o", *, kind="call", name=None, links=()):
    message = Message("system", (Fragment(prompt, file, 1, 0, 0, '"'),))
    return Component("", kind, "openai", file, 0, name, symbol, (Variant((message,), model=model),), links)


def agent(name, *links):
    return call("team.py", name, f"{name} " * 3, kind="agent", name=name, links=links)


def after(previous, *components):
    """The inventory of these components, in this order in their files. Links are given by symbol."""
    spots = {each.symbol: (each.file, line) for line, each in enumerate(components)}
    found = [
        Found(replace(each, line=line), line, tuple(spots[link] for link in each.links))
        for line, each in enumerate(components)
    ]
    if previous is None:
        return Inventory(group(found))
    systems = carry_over(previous, group(found))
    return Inventory(systems, unseen=not_seen(previous, systems))


def ids(inventory):
    """Each component's system, in the order in which they were given."""
    return [system.id for system, _ in sorted(inventory.components(), key=lambda pair: pair[1].line)]


def hints(inventory):
    return [(hint.relation, hint.system) for system in inventory.systems for hint in system.hints]


def test_first_ids_depend_on_neither_prompt_nor_line():
    one = after(None, call("a.py", "refund", REFUNDS))
    other = after(None, call("a.py", "poem", TICKETS), call("a.py", "refund", POEMS, "o3"))
    assert ids(one) == ids(other)[1:]


def test_two_branches_give_one_new_system_one_id():
    main = after(None, call("a.py", "refund", REFUNDS))
    one = after(main, call("a.py", "refund", REFUNDS), call("b.py", "poem", POEMS))
    other = after(main, call("a.py", "sort", TICKETS), call("b.py", "poem", "Write a haiku."))
    assert ids(one)[1] == ids(other)[1]


@pytest.mark.parametrize("where", [("0.py", "refund"), ("z.py", "refund"), ("a.py", "other"), ("old/a.py", "refund")])
@pytest.mark.parametrize("prompt", [REFUNDS, POEMS])
def test_the_original_keeps_its_id_beside_a_copy_even_if_rewritten(where, prompt):
    first = after(None, call("a.py", "refund", REFUNDS))
    copy, original = ids(after(first, call(*where, REFUNDS), call("a.py", "refund", prompt)))
    assert [original] == ids(first) != [copy]


@pytest.mark.parametrize(
    "now",
    [
        [call("a.py", "poem", POEMS)],
        [call("b.py", "refund", REFUNDS), call("c.py", "refund", REFUNDS)],
        [call("a.py", "refund", POEMS), call("a.py", "refund", "Sort tickets.")],
    ],
    ids=["renamed and rewritten", "moved to two places", "one of two in its place"],
)
def test_an_unsure_match_is_new_with_a_hint_that_lasts(now):
    first = after(None, call("a.py", "refund", REFUNDS))
    second = after(first, *now)
    assert not set(ids(first)) & set(ids(second))
    assert hints(second) == [("resembles", *ids(first))] * len(now)
    assert second.unseen == first.systems
    assert after(second, *now) == second


def test_what_is_unrelated_gets_neither_id_nor_hint():
    first = after(None, call("api/refund/route.ts", "POST", REFUNDS))
    second = after(first, call("api/poem/route.ts", "main", POEMS))
    assert (ids(first) == ids(second), hints(second)) == (False, [])


def test_a_shared_preamble_or_a_usual_name_joins_nothing():
    preamble = "You work for Acme and are brief, polite and exact in all that you say to any of its customers. "
    kept = call("api/sort/route.ts", "POST", preamble + TICKETS)
    first = after(None, kept, call("api/refund/route.ts", "POST", preamble + REFUNDS))
    second = after(first, kept, call("api/poem/route.ts", "POST", preamble + POEMS))
    assert ids(second)[1] not in ids(first)


def test_calls_that_change_places_or_move_as_twins_keep_their_ids():
    first = after(None, *(call("a.py", "run", prompt) for prompt in (REFUNDS, POEMS, POEMS)))
    second = after(first, *(call("b.py", "go", prompt) for prompt in (POEMS, POEMS, REFUNDS)))
    refunds, poem, twin = ids(first)
    assert ids(second) == [poem, twin, refunds]


def test_a_rewritten_call_follows_its_neighbour_into_a_renamed_function():
    first = after(None, call("a.py", "run", REFUNDS), call("a.py", "run", POEMS))
    assert ids(after(first, call("b.py", "go", REFUNDS), call("b.py", "go", TICKETS))) == ids(first)


def test_a_new_system_in_the_first_place_of_a_moved_and_vanished_one_has_an_id_of_its_own():
    first = after(None, call("a.py", "refund", REFUNDS))
    gone = after(after(first, call("b.py", "money_back", REFUNDS)))
    newcomer = after(gone, call("a.py", "refund", POEMS))
    assert ids(newcomer) != ids(first)
    returned = after(newcomer, call("a.py", "refund", POEMS), call("c.py", "again", REFUNDS))
    assert (ids(returned), returned.unseen) == (ids(newcomer) + ids(first), ())


def test_a_merge_keeps_the_larger_id_and_undoing_it_gives_both_back():
    apart = agent("triage", "sales"), agent("sales"), agent("billing")
    first = after(None, *apart)
    team, _, billing = ids(first)
    merged = after(first, agent("triage", "sales", "billing"), *apart[1:])
    assert (set(ids(merged)), hints(merged)) == ({team}, [("absorbed", billing)])

    grown = agent("billing", "tax", "audit"), agent("tax"), agent("audit")
    merged = after(merged, agent("triage", "sales", "billing"), agent("sales"), *grown)
    undone = after(merged, *apart[:2], *grown)
    assert (ids(undone), hints(undone), undone.unseen) == ([team, team, billing, billing, billing], [], ())


def test_after_a_split_the_leader_keeps_the_id_and_components_keep_theirs():
    first = after(None, agent("sales"), agent("triage", "sales"))
    second = after(first, agent("sales"), agent("triage"))
    sales, triage = ids(second)
    assert (sales != triage == ids(first)[0], hints(second)) == (True, [("split_from", triage)])
    assert {each.id for _, each in first.components()} == {each.id for _, each in second.components()}


def test_a_remnant_does_not_inherit_a_whole_team():
    team = agent("triage", "sales", "billing"), agent("sales"), agent("billing")
    first = after(None, *team)
    remnant = after(first, agent("sales"))
    assert remnant.systems[0].hints == (Hint("split_from", ids(first)[0], "Triage"),)
    assert ids(after(remnant, *team)) == ids(first)


def test_the_longest_unseen_are_forgotten_first():
    old = after(None, *(call(f"{n}.py", "old", f"old{n}") for n in range(MOST_UNSEEN)))
    recent = after(old, call("a.py", "refund", REFUNDS))
    assert after(recent).unseen == (*recent.systems, *old.systems[:-1])


def test_thousands_of_lookalikes_follow_their_folder():
    def tree(root, prompt):
        return [call(f"{root}/shop{n}/agent.py", "main", prompt) for n in range(2000)]

    first = after(None, *tree("src", REFUNDS))
    assert ids(after(first, *tree("packages/shops", POEMS)[::-1])) == ids(first)[::-1]


def test_an_inventory_that_uses_an_id_twice_is_refused():
    (system,) = after(None, call("a.py", "refund", REFUNDS)).systems
    document = json.dumps(inventory_document(Inventory((system,), unseen=(system,))))
    with pytest.raises(InputError, match=f"{system.id}' twice"):
        read_inventory(document.encode())
