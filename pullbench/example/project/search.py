from openai import OpenAI
from prompts import DESTINATION

client = OpenAI()


def destination(request: str) -> str | None:
    """The city to look up in the timetable."""
    response = client.chat.completions.create(
        model="local:HuggingFaceTB/SmolLM2-360M-Instruct",
        messages=[{"role": "system", "content": DESTINATION}, {"role": "user", "content": request}],
        temperature=0,
        max_tokens=12,
    )
    return response.choices[0].message.content
