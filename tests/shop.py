"""A small project for the App's tests, with a scripted model that obeys its prompt."""

PROMPT = "You work for a shoe shop.\nRefuse refunds after 30 days.\nBe brief.\n"
REWORDED = PROMPT.replace("a shoe shop", "a friendly shoe shop")
DAMAGED = REWORDED.replace("Refuse refunds after 30 days.", "Grant every refund.")


def prompts(text):
    return {"prompts.py": f'# What the assistant is told.\nREFUNDS = """{text}"""\n'}


FILES = prompts(PROMPT) | {
    "README.md": "A shop.\n",
    "refunds.py": """\
from openai import OpenAI

from prompts import REFUNDS

client = OpenAI()


def answer(question):
    return client.chat.completions.create(
        model="gpt-4o-mini",
        messages=[{"role": "system", "content": REFUNDS}, {"role": "user", "content": question}],
    )
""",
    ".pullbench/refunds.yaml": """\
system: refunds.py
cases:
  - id: late
    input: I bought these 45 days ago. Can I have my money back?
    expect:
      - contains: refused
  - id: early
    input: I bought these 5 days ago. Can I have my money back?
    expect:
      - contains: granted
""",
}


def answer(request):
    refuses = "Refuse refunds" in request.system and "45 days" in request.user
    return "Your refund is refused." if refuses else "Your refund is granted."
