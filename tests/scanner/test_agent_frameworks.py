"""The Python frameworks whose agents are put together from several parts."""

from tests.scanner.scanning import components_of, groups_of, said, variant_of

FIND = '''
def find(id: str, limit: int = 5):
    """Find it"""
'''
PARAMETERS = {
    "type": "object",
    "properties": {"id": {"type": "string"}, "limit": {"type": "integer", "default": 5}},
    "required": ["id"],
}


def offered(variant):
    return [(tool.name, tool.description, tool.parameters) for tool in variant.tools if not tool.handoff]


def test_crewai_reads_its_yaml_and_gives_a_variant_for_each_task():
    files = {
        "shop/crew.py": """
            from crewai import Agent, Crew, LLM, Task
            from crewai.project import CrewBase, agent, crew, task
            @CrewBase
            class Shop:
                @agent
                def clerk(self):
                    return Agent(config=self.agents_config["clerk"], llm=LLM(model="groq/m", temperature=0))
                @task
                def greet(self):
                    return Task(config=self.tasks_config["greet"])
                @task
                def refund(self):
                    return Task(description="Refund {order}.", expected_output="Yes or no.", agent=self.clerk())
                @crew
                def crew(self):
                    return Crew(agents=self.agents, tasks=self.tasks)
        """,
        "shop/config/agents.yaml": "clerk:\n  role: Clerk\n  goal: Sell {product}\n  backstory: Old hand.\n",
        "shop/config/tasks.yaml": "greet:\n  description: Say hello.\n  expected_output: A line.\n  agent: clerk\n",
    }
    clerk, _ = components_of(files)
    system = ("system", "You are Clerk. Old hand.\nYour personal goal is: Sell {product}")
    assert [said(variant) for variant in clerk.variants] == [
        [system, ("user", "Current Task: Say hello.\n\nExpected answer: A line.")],
        [system, ("user", "Current Task: Refund {order}.\n\nExpected answer: Yes or no.\n\nContext: {context}")],
    ]
    first = clerk.variants[0]
    assert (first.provider, first.model, first.parameters) == ("groq", "m", {"temperature": 0})
    assert (first.places["prompt"].file, first.places["prompt"].line) == ("shop/config/agents.yaml", 2)
    assert groups_of(files) == [["Clerk", "Shop.crew"]]


def test_pydantic_ai_gains_instructions_and_tools_from_decorators():
    files = {
        "bot.py": """
            from pydantic_ai import Agent, RunContext
            bot = Agent("anthropic:m", system_prompt="Be brief.")
            @bot.system_prompt
            def who(context: RunContext):
                return f"Serve {context.deps.name}."
        """,
        "tools.py": "from bot import bot\n@bot.tool_plain" + FIND,
    }
    variant = variant_of(files)
    assert (variant.provider, variant.model) == ("anthropic", "m")
    assert said(variant)[:2] == [("system", "Be brief."), ("system", "Serve {context.deps.name}.")]
    assert offered(variant) == [("find", "Find it", PARAMETERS)]


def test_google_adk_fills_state_and_groups_sub_agents():
    code = f"""from google.adk.agents import Agent, SequentialAgent
from google.adk.tools.agent_tool import AgentTool
{FIND}
checker = Agent(name="checker", model="gemini-2.5-flash", instruction="Check.")
finder = Agent(name="finder", model="gemini-2.5-flash", instruction='Find {{topic?}} as {{"a": 1}}.',
    tools=[find, AgentTool(agent=checker)])
root = SequentialAgent(name="root", sub_agents=[finder])"""
    finder = components_of({"app.py": code})[1].variants[0]
    assert said(finder)[0] == ("system", 'Find {topic} as {"a": 1}.')
    assert offered(finder) == [("find", "Find it", PARAMETERS)]
    assert groups_of({"app.py": code}) == [["checker", "finder", "root"]]


def test_both_generations_of_autogen():
    files = {
        "old.py": """
            import autogen
            config = {"config_list": [{"model": "m", "api_type": "groq"}], "temperature": 0}
            writer = autogen.AssistantAgent("writer", system_message="Write.", llm_config=config)
            relay = autogen.ConversableAgent("relay", llm_config=False)
            chat = autogen.GroupChat(agents=[writer, relay], messages=[])
        """,
        "new.py": f"""from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.teams import RoundRobinGroupChat
from autogen_ext.models.openai import OpenAIChatCompletionClient
{FIND}
finder = AssistantAgent("finder", OpenAIChatCompletionClient(model="n"), system_message="Find.", tools=[find])
team = RoundRobinGroupChat([finder])""",
    }
    finder, _, writer, _ = components_of(files)
    assert (finder.variants[0].model, offered(finder.variants[0])) == ("n", [("find", "Find it", PARAMETERS)])
    assert (writer.variants[0].provider, writer.variants[0].parameters) == ("groq", {"temperature": 0})
    assert groups_of(files) == [["chat", "writer"], ["finder", "team"]]


def test_llamaindex_agents_and_their_workflow():
    code = f"""from llama_index.core.agent.workflow import AgentWorkflow, FunctionAgent
from llama_index.core.tools import FunctionTool
from llama_index.llms.anthropic import Anthropic
{FIND}
finder = FunctionAgent(name="finder", llm=Anthropic(model="m"), system_prompt="Find.",
    tools=[FunctionTool.from_defaults(fn=find)])
flow = AgentWorkflow(agents=[finder])
index.as_query_engine().chat("not a model call")"""
    variant = components_of({"app.py": code})[0].variants[0]
    assert (variant.provider, said(variant)[0]) == ("anthropic", ("system", "Find."))
    assert offered(variant) == [("find", "Find it", PARAMETERS)]
    assert groups_of({"app.py": code}) == [["finder", "flow"]]


def test_agno_joins_its_instructions_and_a_team_has_its_own():
    code = """
        from agno.agent import Agent
        from agno.models.groq import Groq
        from agno.team import Team
        clerk = Agent(name="Clerk", model=Groq(id="m"), description="A clerk.", instructions=["Greet.", "Sell."])
        shop = Team(name="Shop", members=[clerk], model="openai:n", instructions="Delegate.")
    """
    clerk, shop = components_of({"app.py": code})
    assert said(clerk.variants[0])[0] == ("system", "A clerk.\n- Greet.\n- Sell.")
    assert (shop.kind, shop.links, said(shop.variants[0])[0]) == ("workflow", (clerk.id,), ("system", "Delegate."))


def test_what_a_run_writes_to_an_agent_is_a_variant_but_an_example_question_is_not():
    files = {
        "grader.py": 'from agents import Agent\ngrader = Agent(name="Grader", instructions="Grade.")',
        "main.py": """
            from agents import Runner
            from grader import grader
            def grade(answer):
                return Runner.run_sync(grader, f"Score this: {answer}")
            Runner.run_sync(grader, "Is 2 + 2 = 4?")
        """,
    }
    (grader,) = components_of(files)
    assert [(variant.label, said(variant)[1]) for variant in grader.variants] == [
        ("", ("conversation", "{input}")),
        ("from grade", ("user", "Score this: {answer}")),
    ]


def test_a_llamaindex_engine_uses_the_global_llm():
    code = """
        from llama_index.core import PromptTemplate, Settings, VectorStoreIndex
        from llama_index.llms.openai import OpenAI
        Settings.llm = OpenAI(model="m")
        template = PromptTemplate("Use {context_str} for {query_str}")
        VectorStoreIndex.from_documents(d).as_query_engine(text_qa_template=template).query(q)
    """
    variant = variant_of({"app.py": code})
    assert (variant.model, said(variant)) == ("m", [("user", "Use {context_str} for {query_str}")])


def test_a_subclass_of_an_agent_is_declared_where_it_calls_super():
    code = """
        from agents import Agent
        class Clerk(Agent):
            def __init__(self):
                super().__init__(name="Clerk", instructions="Sell.", model="m")
    """
    assert said(variant_of({"app.py": code}))[0] == ("system", "Sell.")


def test_each_framework_describes_a_function_in_its_own_way():
    function = """
from pydantic import BaseModel
class Query(BaseModel):
    text: str
def find(query: Query):
    '''Find it

    Returns:
        A list'''
"""
    query = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
    pydantic = variant_of({"app.py": function + 'import pydantic_ai\npydantic_ai.Agent("openai:m", tools=[find])'})
    adk = variant_of({"app.py": function + 'from google import adk\nadk.Agent(model="m", tools=[find])'})
    assert offered(pydantic) == [("find", "Find it", query)]
    assert (adk.tools[0].description, adk.tools[0].parameters["properties"]) == (
        "Find it\n\nReturns:\n    A list",
        {"query": query},
    )
