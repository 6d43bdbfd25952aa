"""Every framework that the scanner knows. Where two claim a package, the earlier is asked first."""

from scanner.frameworks.langchain import LANGCHAIN
from scanner.frameworks.langgraph import LANGGRAPH
from scanner.frameworks.mastra import MASTRA
from scanner.frameworks.openai import OPENAI
from scanner.frameworks.openai_agents import OPENAI_AGENTS
from scanner.frameworks.vercel_ai import VERCEL_AI
from scanner.reading.shapes import Catalog

CATALOG = Catalog([OPENAI, OPENAI_AGENTS, LANGGRAPH, LANGCHAIN, MASTRA, VERCEL_AI])
