"""Mastra. Its models are the Vercel AI SDK's, or strings such as "openai/gpt-4o"."""

from scanner.reading.shapes import Framework, Lookup, Site, ToolShape

MASTRA = Framework(
    name="mastra",
    packages="@mastra/*",
    sites=(
        Site(
            kind="agent",
            calls="Agent",
            name="name id",
            model="model.id model",
            routes=True,
            endpoint="model.url",
            system="instructions",
            schema="default_options.structured_output.schema",
            settings="default_options.model_settings default_generate_options default_stream_options",
            links="agents workflows",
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
    lookup=Lookup(methods="getAgent getWorkflow", constructor="Mastra", tables="agents workflows"),
)
