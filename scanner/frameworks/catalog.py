"""Every framework that the scanner knows. Where two claim a package, the earlier is asked first."""

from scanner.frameworks.agno import AGNO
from scanner.frameworks.anthropic import ANTHROPIC
from scanner.frameworks.autogen import AUTOGEN
from scanner.frameworks.bedrock import BEDROCK
from scanner.frameworks.crewai import CREWAI
from scanner.frameworks.google_adk import GOOGLE_ADK
from scanner.frameworks.google_genai import GOOGLE_GENAI
from scanner.frameworks.groq import GROQ
from scanner.frameworks.http import HTTP
from scanner.frameworks.langchain import LANGCHAIN
from scanner.frameworks.langgraph import LANGGRAPH
from scanner.frameworks.litellm import LITELLM
from scanner.frameworks.llamaindex import LLAMAINDEX
from scanner.frameworks.mastra import MASTRA
from scanner.frameworks.mistral import MISTRAL
from scanner.frameworks.ollama import OLLAMA
from scanner.frameworks.openai import OPENAI
from scanner.frameworks.openai_agents import OPENAI_AGENTS
from scanner.frameworks.pydantic_ai import PYDANTIC_AI
from scanner.frameworks.vercel_ai import VERCEL_AI
from scanner.reading.shapes import Catalog

CATALOG = Catalog(
    [
        OPENAI,
        ANTHROPIC,
        GOOGLE_GENAI,
        LITELLM,
        GROQ,
        MISTRAL,
        OLLAMA,
        BEDROCK,
        OPENAI_AGENTS,
        LANGGRAPH,
        LANGCHAIN,
        CREWAI,
        PYDANTIC_AI,
        GOOGLE_ADK,
        AUTOGEN,
        LLAMAINDEX,
        AGNO,
        MASTRA,
        VERCEL_AI,
        HTTP,
    ]
)
