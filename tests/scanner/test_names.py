import pytest

from scanner.inventory import Component, System
from scanner.names import distinctly_named, system_name


def component(file, symbol, kind="call", name=None):
    return Component("id", kind, "openai", file, 1, name, symbol, ())


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (component("a.py", "x", "agent", "FAQ Agent"), "FAQ Agent"),
        (component("a.py", "x", "agent", "reply-judge"), "Reply judge"),
        (component("a.py", "Shop.ask_gpt_for_sql"), "Ask GPT for SQL"),
        (component("a.ts", "TicketSorter.run"), "Ticket sorter"),
        (component("a.py", "SALES_AGENT", "agent"), "Sales agent"),
        (component("app/api/translate/route.ts", "POST"), "Translate"),
        (component("tax_advice/agent.py", "root_agent", "agent", "root_agent"), "Tax advice agent"),
        (component("src/search_graph/graph.py", "builder", "workflow"), "Search graph"),
        (component("main.py", "run_agent"), "Run agent"),
        (component("main.py", "résumé_prüfen"), "Résumé prüfen"),
        (component("_.py", "_"), "Call"),
    ],
)
def test_the_nearest_telling_name(entry, expected):
    assert system_name([entry]) == expected


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["sort_email", "write_email", "search"], "Email workflow"),
        (["make_plan", "search", "reflect"], "Workflow: Make plan, Search and 1 more"),
        (["check_tone", "check_facts"], "Workflow: Check tone, Check facts"),
    ],
)
def test_a_graph_among_generic_names_is_named_for_its_steps(steps, expected):
    members = [component("src/graph.py", "builder", "workflow"), *(component("src/nodes.py", step) for step in steps)]
    assert system_name(members) == expected


@pytest.mark.parametrize(
    ("systems", "expected"),
    [
        ([("Chat", "x/code/a.ts"), ("Chat", "x/text/a.ts")], ["Chat (code)", "Chat (text)"]),
        ([("Chat", "x/a.py"), ("chat", "x/b.py")], ["Chat (a.py)", "chat (b.py)"]),
        ([("Chat", "a.py"), ("Chat", "a.py"), ("Chat 2", "a.py")], ["Chat", "Chat 3", "Chat 2"]),
    ],
)
def test_namesakes_are_told_apart_once_and_for_all(systems, expected):
    named = distinctly_named(System("id", name, (component(file, "f"),)) for name, file in systems)
    assert [system.name for system in named] == expected
    assert distinctly_named(named) == named
