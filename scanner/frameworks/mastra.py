"""Mastra. Its models are the Vercel AI SDK's, or strings such as "openai/gpt-4o"."""

from scanner.reading import links
from scanner.reading.select import select_all
from scanner.reading.shapes import Framework, Site, ToolShape
from scanner.resolver.values import Foreign, Record, Value, static
from scanner.resolver.world import Frame


def _from_registry(call: Foreign, frame: Frame) -> Value | None:
    """In a repository with several `new Mastra(...)`, the nearest that has the key is meant."""
    key = static(call.calls[-1][1].value(0)) or ""
    for _, registry in links.calls_nearby(frame, "Mastra", 5):
        for table in select_all(registry, "agents workflows", frame):
            if isinstance(entries := table.get(), Record) and key in entries.entries:
                return entries.entries[key].get()
    return None


MASTRA = Framework(
    name="mastra",
    packages="@mastra/*",
    sites=(
        Site(
            kind="agent",
            calls="Agent",
            name="name id",
            model="model.0.model model.id model",
            routes=True,
            endpoint="model.url",
            system="instructions",
            schema="default_options.structured_output.schema",
            settings="default_options.model_settings default_generate_options default_stream_options",
            links="agents workflows",
            runs="generate stream generateVNext streamVNext generateLegacy streamLegacy",
        ),
        Site(
            kind="workflow",
            calls="createWorkflow Workflow LegacyWorkflow",
            name="id name",
            links="steps",
            joins="then step parallel branch dowhile dountil foreach map",
        ),
        Site(kind="workflow", calls="AgentNetwork NewAgentNetwork", name="name id", links="agents workflows"),
    ),
    tools=(ToolShape(calls="createTool Tool", name="id", parameters="input_schema", function=""),),
    computed={"getAgent getWorkflow": _from_registry},
    telltale=r"(?i:mastra)\.(getAgent|getWorkflow)$",
)
