"""Each provider's SDK gives the same request, however it spells it."""

import pytest

from tests.scanner.scanning import components_of, said, variant_of

SCHEMA = '{"type": "object", "properties": {"id": {"type": "string"}}}'
ORDER = {"type": "object", "properties": {"id": {"type": "string"}}}
CHAT = '[{"role": "system", "content": "Be brief."}, {"role": "user", "content": question}]'
USER = '[{"role": "user", "content": question}]'

PYTHON = {
    "anthropic": f"""import anthropic
anthropic.Anthropic().messages.create(model="m", system=[{{"type": "text", "text": "Be brief."}}], messages={USER},
    temperature=0)""",
    "google": """from google import genai
from google.genai import types
genai.Client().models.generate_content(model="m", contents=question,
    config=types.GenerateContentConfig(system_instruction="Be brief.", temperature=0))""",
    "google ": """import google.generativeai as genai
model = genai.GenerativeModel("models/m", system_instruction="Be brief.", generation_config={"temperature": 0})
model.start_chat(history=[]).send_message(question)""",
    "groq": f'from groq import Groq as G\nG().chat.completions.create(model="m", messages={CHAT}, temperature=0)',
    "groq ": f'from litellm import acompletion as ask\nask("groq/m", {CHAT}, temperature=0)',
    "mistral": """from mistralai import Mistral, SystemMessage, UserMessage
Mistral().chat.complete(model="m", messages=[SystemMessage(content="Be brief."), UserMessage(content=question)],
    temperature=0)""",
    "ollama": f'import ollama\nollama.chat("m", {CHAT}, options={{"temperature": 0}})',
    "ollama ": 'import ollama\nollama.generate("m", question, system="Be brief.", options={"temperature": 0})',
    "bedrock": """import boto3
boto3.client("bedrock-runtime").converse(modelId="m", system=[{"text": "Be brief."}],
    messages=[{"role": "user", "content": [{"text": question}]}], inferenceConfig={"temperature": 0})""",
    "bedrock ": f"""import boto3, json
body = json.dumps({{"system": "Be brief.", "messages": {USER}, "temperature": 0}})
boto3.client("bedrock-runtime").invoke_model(modelId="m", body=body)""",
    "openai": f"""import asyncio, openai
asyncio.to_thread(openai.OpenAI().chat.completions.create, model="m", messages={CHAT}, temperature=0)""",
    "deepseek": f"""import requests
BASE = "https://api.deepseek.com"
requests.post(f"{{BASE}}/chat/completions", json={{"model": "m", "messages": {CHAT}, "temperature": 0}})""",
    "openai ": """from llama_index.core.llms import ChatMessage, MessageRole
from llama_index.llms.openai import OpenAI
OpenAI(model="m", temperature=0).chat([ChatMessage(role=MessageRole.SYSTEM, content="Be brief."),
    ChatMessage(role="user", content=question)])""",
}
TYPESCRIPT = {
    "anthropic": f"""import Anthropic from "@anthropic-ai/sdk";
new Anthropic().messages.stream({{ model: "m", system: "Be brief.", messages: {USER}, temperature: 0 }});""",
    "google": """import { GoogleGenAI } from "@google/genai";
const config = { systemInstruction: "Be brief.", temperature: 0 };
const chat = new GoogleGenAI({}).chats.create({ model: "m", config });
chat.sendMessage({ message: question });""",
    "google ": """const { GoogleGenerativeAI } = require("@google/generative-ai");
const options = { model: "m", systemInstruction: "Be brief.", generationConfig: { temperature: 0 } };
new GoogleGenerativeAI(key).getGenerativeModel(options).generateContent([question]);""",
    "groq": f"""import Groq from "groq-sdk";
new Groq().chat.completions.create({{ model: "m", messages: {CHAT}, temperature: 0 }});""",
    "ollama": f"""import ollama from "ollama";
ollama.chat({{ model: "m", messages: {CHAT}, options: {{ temperature: 0 }} }});""",
    "openrouter": f"""const body = JSON.stringify({{ model: "m", messages: {CHAT}, temperature: 0 }});
fetch("https://openrouter.ai/api/v1/chat/completions", {{ method: "POST", body }});""",
    "openai": """import { ChatOpenAI } from "@langchain/openai";
import { ChatPromptTemplate } from "@langchain/core/prompts";
const prompt = ChatPromptTemplate.fromMessages([["system", "Be brief."], ["human", "{question}"]]);
prompt.pipe(new ChatOpenAI({ model: "m", temperature: 0 })).pipe(parser).invoke(input);""",
}
CASES = [("app.py", *case) for case in PYTHON.items()] + [("app.ts", *case) for case in TYPESCRIPT.items()]


@pytest.mark.parametrize(("file", "provider", "code"), CASES)
def test_the_same_request(file, provider, code):
    variant = variant_of({file: code})
    assert (variant.provider, variant.model, variant.parameters) == (provider.strip(), "m", {"temperature": 0})
    assert said(variant) == [("system", "Be brief."), ("user", "{question}")]
    assert variant.eligible


@pytest.mark.parametrize(
    "code",
    [
        f"""import anthropic
anthropic.Anthropic().messages.create(model="m", messages=m,
    tools=[{{"name": "find", "description": "Find it", "input_schema": {SCHEMA}}}])""",
        """from google import genai
from google.genai import types
schema = types.Schema(type=types.Type.OBJECT, properties={"id": types.Schema(type="STRING")})
find = types.FunctionDeclaration(name="find", description="Find it", parameters=schema)
tool = types.Tool(function_declarations=[find])
genai.Client().models.generate_content(model="m", contents=q, config={"tools": [tool]})""",
        f"""import boto3
spec = {{"name": "find", "description": "Find it", "inputSchema": {{"json": {SCHEMA}}}}}
boto3.client("bedrock-runtime").converse(modelId="m", messages=m, toolConfig={{"tools": [{{"toolSpec": spec}}]}})""",
    ],
)
def test_the_same_tool(code):
    (tool,) = variant_of({"app.py": code}).tools
    assert (tool.binding, tool.name, tool.description, tool.parameters) == ("find", "find", "Find it", ORDER)


def test_an_image_is_a_part_of_the_prompt_that_no_case_can_supply():
    code = 'import ollama\nollama.chat("m", [{"role": "user", "content": "Describe it.", "images": [path]}])'
    variant = variant_of({"app.py": code})
    assert (said(variant), variant.eligible) == ([("user", "Describe it.\n{?}")], False)


def test_an_untraceable_client_is_found_but_its_provider_is_not_guessed():
    code = f'def ask(services, question):\n    services.ai.chat.completions.create(model="m", messages={CHAT})'
    assert components_of({"app.py": code}) == []
    variant = variant_of({"app.py": code, "services.py": "import openai"})
    assert (variant.provider, variant.model, variant.eligible) == (None, "m", False)


@pytest.mark.parametrize(
    "code",
    [
        'from google import genai\ngenai.Client().models.generate_content(model="gemini-2.5-flash-image", contents=q)',
        'import boto3\nboto3.client("bedrock-runtime").invoke_model(modelId="amazon.titan-embed-text-v2:0", body=b)',
        "import ollama\nollama.embeddings(model='m', prompt=q)",
        'import requests\nrequests.post("/api/chat", json={"model": "m", "messages": m})',
    ],
)
def test_images_embeddings_and_an_app_s_own_api_are_left_out(code):
    assert components_of({"app.py": code}) == []
