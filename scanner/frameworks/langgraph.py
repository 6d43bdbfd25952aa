"""LangGraph, for Python and JavaScript. Its nodes call LangChain's models and tools."""

from scanner.frameworks.langchain import read_agent
from scanner.reading import links
from scanner.reading.draft import Draft
from scanner.reading.shapes import Framework, Site
from scanner.resolver.values import Foreign, static


def _name_from_compile(call: Foreign, draft: Draft) -> bool:
    names = (args.options().entries.get("name") for _, args in links.later_calls(draft, "compile"))
    draft.name = next((static(name.get()) for name in names if name), None)
    return True


LANGGRAPH = Framework(
    name="langgraph",
    packages="langgraph langgraph_supervisor langgraph_swarm deepagents @langchain/langgraph*",
    brings=("langchain",),
    sites=(
        Site(
            kind="workflow",
            calls="StateGraph MessageGraph Graph",
            joins="add_node addNode add_sequence addSequence add_conditional_edges addConditionalEdges",
            read=_name_from_compile,
        ),
        Site(kind="workflow", calls="create_swarm createSwarm", links="0 agents"),
        Site(
            kind="agent",
            calls="create_react_agent createReactAgent create_deep_agent createDeepAgent",
            name="name",
            model="",
            tools="tools 1",
            schema="response_format",
            hooks="pre_model_hook middleware",
            links="subagents",
            runs="invoke ainvoke stream astream",
            read=read_agent("model llm 0"),
        ),
        Site(
            kind="agent",
            calls="create_supervisor createSupervisor",
            name="supervisor_name",
            model="",
            links="0 agents",
            read=read_agent("model llm"),
        ),
    ),
)
