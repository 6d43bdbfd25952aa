"""Each framework's calls, tools, schemas and links."""

import re
from pathlib import Path

import pytest

from scanner.document import inventory_document
from scanner.frameworks.catalog import CATALOG
from tests.scanner.scanning import components_of, groups_of, inventory_of, python_app, said, variant_of

ORDER = {"type": "object", "properties": {"id": {"type": "string", "description": "Its number"}}, "required": ["id"]}
STRICT_ORDER = ORDER | {"additionalProperties": False}


def offered(variant):
    return [(tool.name, tool.description, tool.parameters) for tool in variant.tools]


def test_openai_chat_with_tools_and_parameters():
    function = {"name": "find", "description": "Find it", "parameters": ORDER}
    code = f'TOOLS = [{{"type": "function", "function": {function}}}]'
    extra = 'tools=TOOLS, temperature=0.2, max_tokens=50, response_format={"type": "json_object"}, stream=True'
    variant = variant_of({"app.py": python_app(code, '"Hi"', extra=extra)})
    assert (variant.provider, variant.model, variant.eligible) == ("openai", "gpt-4o", True)
    assert variant.parameters == {"temperature": 0.2, "max_tokens": 50, "response_format": {"type": "json_object"}}
    assert offered(variant) == [("find", "Find it", ORDER)]


def test_openai_responses_with_a_pydantic_schema_on_azure():
    code = """
        from openai import AsyncAzureOpenAI
        from pydantic import BaseModel, Field
        class Order(BaseModel):
            id: str = Field(description="Its number")
        async def run(client: AsyncAzureOpenAI, history):
            await client.responses.parse(model="o3", instructions="Extract.", input=[*history], text_format=Order,
                                         reasoning={"effort": "low"})
    """
    variant = variant_of({"app.py": code})
    assert (variant.provider, variant.output_schema) == ("azure", STRICT_ORDER)
    assert variant.parameters == {"reasoning_effort": "low"}
    assert said(variant) == [("system", "Extract."), ("conversation", "{history}")]


@pytest.mark.parametrize(
    ("url", "provider", "endpoint"),
    [
        ('"https://openrouter.ai/api/v1"', "openrouter", None),
        ('os.getenv("OPENAI_BASE_URL")', "openai", None),
        ('os.getenv("GATEWAY")', "openai", "$GATEWAY"),
        ('"https://user:secret@llm.example.com/v1?key=x"', "openai", "https://llm.example.com/v1"),
        ('"https://api.openai.com.example.com/v1"', "openai", "https://api.openai.com.example.com/v1"),
    ],
)
def test_endpoints(url, provider, endpoint):
    variant = variant_of({"app.py": python_app(f"import os\nclient = OpenAI(base_url={url})", '"Hi"')})
    assert (variant.provider, variant.endpoint) == (provider, endpoint)


def test_openai_agents_with_tools_and_hand_offs():
    code = '''
        from agents import Agent, ModelSettings, RunContextWrapper, function_tool, handoff
        @function_tool(name_override="find_order")
        def find(context: RunContextWrapper, id: str):
            """Find it

            Args:
                id: Its number
            """
        refunds = Agent(name="Refunds", instructions=lambda context, agent: f"Help {context.name}.", tools=[find])
        writer = Agent(name="Writer", instructions="Write.")
        triage = Agent[dict](name="Triage", instructions="Route.", model="litellm/x", handoffs=[handoff(agent=refunds)],
                             model_settings=ModelSettings(temperature=0))
        triage.tools.append(writer.as_tool("write", "Writes"))
        alone = Agent(name="Alone", instructions="Hi")
    '''
    files = {"app.py": code, "agents/__init__.py": ""}
    refunds, _, triage, _ = (component.variants[0] for component in components_of(files))
    assert said(refunds) == [("system", "Help {context.name}."), ("conversation", "{input}")]
    assert offered(refunds) == [("find_order", "Find it", STRICT_ORDER)]
    assert (refunds.model, refunds.eligible, bool(refunds.default_model)) == (None, True, True)
    assert [tool.name for tool in triage.tools] == ["write", "transfer_to_refunds"]
    assert triage.parameters == {"temperature": 0}
    assert groups_of(files) == [["Alone"], ["Refunds", "Triage", "Writer"]]


def test_langgraph_groups_the_calls_that_its_nodes_reach():
    files = {
        "chains.py": """
            from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
            from langchain_openai import ChatOpenAI
            class Chains:
                def __init__(self):
                    prompt = ChatPromptTemplate.from_messages(
                        [("system", "Sort {kind} as {{json}}."), MessagesPlaceholder("history"), ("human", "{email}")])
                    self.sort = prompt | ChatOpenAI(model="gpt-4o", temperature=0).with_retry()
        """,
        "nodes.py": """
            from chains import Chains
            class Nodes:
                def __init__(self):
                    self.chains = Chains()
                def sort(self, state):
                    return self.classify(state["email"])
                def classify(self, email):
                    return self.chains.sort.invoke({"email": email, "kind": "mail"})
        """,
        "support.py": """
            from langgraph.graph import StateGraph
            from langgraph.prebuilt import create_react_agent
            from nodes import Nodes
            helper = create_react_agent("anthropic:claude-sonnet-4-5", [], prompt="Help.", name="helper")
            graph = StateGraph(dict)
            graph.add_node("sort", Nodes().sort)
            graph.add_node("help", helper)
            graph.compile().invoke({})
            helper.invoke({})
        """,
    }
    call, agent, _ = components_of(files)
    assert said(call.variants[0]) == [
        ("system", "Sort mail as {json}."),
        ("conversation", "{history}"),
        ("user", "{email}"),
    ]
    assert (agent.variants[0].provider, agent.variants[0].model) == ("anthropic", "claude-sonnet-4-5")
    (system,) = inventory_of(files).systems
    assert (system.name, len(system.components)) == ("Support workflow", 3)


def test_mastra_workflow_reaches_an_agent_through_the_registry():
    files = {
        "agents.ts": """
            import { Agent } from "@mastra/core/agent";
            import { createTool } from "@mastra/core/tools";
            import { openai } from "@ai-sdk/openai";
            import { z } from "zod";
            const inputSchema = z.object({ id: z.string().describe("Its number") });
            const find = createTool({ id: "x", description: "Find it", inputSchema });
            export const orders = new Agent({
              name: "Orders", instructions: ["One.", "Two."], model: openai("gpt-4o"), tools: { find } });
            export const other = new Agent({ name: "Other", instructions: "Hi", model: "groq/llama-3.3-70b" });
        """,
        "index.ts": """
            import { Mastra } from "@mastra/core";
            import { orders, other } from "./agents";
            export const mastra = new Mastra({ agents: { byKey: orders, other } });
        """,
        "flow.ts": """
            import { createStep, createWorkflow } from "@mastra/core/workflows";
            const step = createStep({ execute: async ({ mastra }) => mastra.getAgent("byKey").generate("x") });
            export const flow = createWorkflow({ id: "daily" }).then(step).commit();
        """,
    }
    orders, other, _ = components_of(files)
    assert said(orders.variants[0])[0] == ("system", "One.\nTwo.")
    assert offered(orders.variants[0]) == [("find", "Find it", ORDER)]
    assert (other.variants[0].provider, other.variants[0].model) == ("groq", "llama-3.3-70b")
    assert groups_of(files) == [["Orders", "daily"], ["Other"]]


def test_vercel_ai_through_a_custom_provider():
    code = """
        import { customProvider, generateObject, wrapLanguageModel } from "ai";
        import { createAnthropic } from "@ai-sdk/anthropic";
        import { z } from "zod";
        const smart = wrapLanguageModel({ model: createAnthropic({})("claude-haiku-4-5") });
        const provider = customProvider({ languageModels: { smart } });
        export const run = (text: string) => generateObject({
          model: provider.languageModel("smart"), system: "Extract.", prompt: text, maxOutputTokens: 9,
          schema: z.object({ id: z.string().describe("Its number"), tags: z.array(z.enum(["a"])).optional() }),
        });
    """
    variant = variant_of({"app.tsx": code})
    assert (variant.provider, variant.model) == ("anthropic", "claude-haiku-4-5")
    assert said(variant) == [("system", "Extract."), ("user", "{text}")]
    tags = {"type": "array", "items": {"type": "string", "enum": ["a"]}}
    assert variant.output_schema == ORDER | {"properties": ORDER["properties"] | {"tags": tags}}


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": "import openai, agents\nopenai.OpenAI().embeddings.create(input='x')"},
        {"app.py": "import openai\nfrom twilio.rest import Client\nClient().messages.create(body='Hi')"},
        {"app.py": "from agents import Agent\nAgent(name='x', instructions='Hi')", "agents.py": "class Agent: ..."},
        {"app.py": "import openai\nCODE = 'openai.chat.completions.create(model=1)'"},
        {"app.py": "from langchain_core.tools import tool\n@tool\ndef f(): ...\nf.invoke({})\nretriever.invoke('x')"},
        {"app.ts": 'import "ai"; import { streamText } from "hono/streaming"; streamText(c, () => {});'},
        {"app.ts": 'import "@mastra/core"; import https from "https"; new https.Agent({ name: "x" });'},
        {"tests/test_app.py": python_app("", '"Hi"'), "node_modules/a/app.py": python_app("", '"Hi"')},
    ],
)
def test_look_alikes_make_no_system(files):
    assert components_of(files) == []


def test_vercel_ai_sends_only_the_active_tools():
    code = """
        import { generateText, tool } from "ai";
        const t = tool({ description: "T" });
        generateText({ model: "openai/m", prompt: q, tools: { a: t, b: t }, activeTools: ["a"] });
    """
    assert [tool.name for tool in variant_of({"app.ts": code}).tools] == ["a"]


def test_a_model_picked_from_a_table_at_run_time_is_not_reported_as_the_model():
    code = 'TABLE = {"e": "text-embedding-3", "a": "gpt-4o", "b": "o3"}'
    inventory = inventory_of({"app.py": python_app(code, '"Hi"', "TABLE[request.tier]")})
    (component,) = inventory_document(inventory)["systems"][0]["components"]
    assert (component["model"], [each["model"] for each in component["variants"]]) == (None, ["gpt-4o", "o3"])


def test_a_session_is_followed_into_a_file_that_imports_no_framework():
    files = {
        "bot.js": """
            import { GoogleGenerativeAI } from "@google/generative-ai";
            const model = new GoogleGenerativeAI(key).getGenerativeModel({ model: "m" });
            export const bot = model.startChat({ generationConfig: { responseMimeType: "text/plain" } });
        """,
        "route.jsx": 'import { bot } from "./bot"; bot.sendMessage("Hi " + name); port.sendMessage("x");',
    }
    variant = variant_of(files)
    assert (said(variant), variant.eligible) == ([("user", "Hi {name}")], True)


def test_langchain_s_ready_made_chains():
    code = """
        const { ConversationalRetrievalQAChain, LLMChain } = require("langchain/chains");
        const { PromptTemplate } = require("langchain/prompts");
        const llm = new (require("@langchain/openai").ChatOpenAI)({ model: "m" });
        new LLMChain({ llm, prompt: PromptTemplate.fromTemplate("Answer {q}") }).call({ q });
        ConversationalRetrievalQAChain.fromLLM(llm, store, { qaTemplate: "Use {context}" }).call({ q });
        ConversationalRetrievalQAChain.fromLLM(llm, store).call({ q });
    """
    prompts = [said(component.variants[0]) for component in components_of({"app.js": code})]
    assert prompts == [[("user", "Answer {q}")], [("user", "Use {context}")], [("user", "{?}")]]


def test_mastra_takes_its_first_fallback_model_and_the_options_of_a_run():
    code = """
        import { Agent } from "@mastra/core/agent";
        import { z } from "zod";
        const agent = new Agent({ instructions: "Count.", model: [{ model: "openai/a" }, { model: "openai/b" }] });
        const schema = z.object({ id: z.string().describe("Its number") });
        export const count = (text) =>
          agent.generate(text, { modelSettings: { temperature: 0 }, structuredOutput: { schema } });
    """
    ((_, run),) = (component.variants for component in components_of({"app.ts": code}))
    assert (run.model, run.parameters, run.output_schema) == ("a", {"temperature": 0}, ORDER)


def test_every_framework_is_in_the_catalog_and_the_support_table():
    root = Path(__file__).parents[2]
    declared = re.findall(
        r'Framework\(\s*name="([\w-]+)"', "".join(path.read_text() for path in root.glob("scanner/frameworks/*.py"))
    )
    assert sorted(declared) == sorted(framework.name for framework in CATALOG.frameworks)
    table = (root / "docs/frameworks.md").read_text()
    assert [name for name in declared if f"`{name}`" not in table] == []
