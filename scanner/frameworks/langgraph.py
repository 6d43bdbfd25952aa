"""LangGraph, for Python and JavaScript. Its nodes call LangChain's models and tools."""

from scanner.frameworks.langchain import read_agent
from scanner.reading.shapes import Framework, Site

LANGGRAPH = Framework(
    name="langgraph",
    packages="langgraph langgraph_supervisor langgraph_swarm deepagents @langchain/langgraph*",
    brings=("langchain",),
    sites=(
        Site(
            kind="workflow",
            calls="StateGraph MessageGraph Graph",
            joins="add_node addNode add_sequence addSequence add_conditional_edges addConditionalEdges",
        ),
        Site(kind="workflow", calls="create_swarm createSwarm", links="0 agents"),
        Site(
            kind="agent",
            calls="create_react_agent createReactAgent create_deep_agent createDeepAgent",
            name="name",
            model="",
            tools="tools 1",
            schema="response_format",
            links="subagents",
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
