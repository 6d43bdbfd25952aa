"""Scans a few files given inline, through the real parser processes."""

import tempfile
from pathlib import Path
from textwrap import dedent

from scanner.prompts import Fragment, display
from scanner.scan import scan
from scanner.trees import FolderTree
from tests.repos import write

OPENAI_PY = "from openai import OpenAI\nclient = OpenAI()\n"
OPENAI_TS = 'import OpenAI from "openai";\nconst client = new OpenAI();\n'


def inventory_of(files, **options):
    """Also checks, for every prompt found, that each verbatim fragment's span spells its text."""
    files = {name: dedent(text).removeprefix("\n") if isinstance(text, str) else text for name, text in files.items()}
    with tempfile.TemporaryDirectory() as folder:
        write(folder, files)
        inventory = scan(FolderTree(Path(folder)), **options)
    assert "scanner_failed" not in [warning.code for warning in inventory.warnings]
    for _, component in inventory.components():
        for part in (part for v in component.variants for message in v.messages for part in message.parts):
            if isinstance(part, Fragment) and part.verbatim and isinstance(files[part.file], str):
                content = files[part.file].encode()
                assert content[part.start : part.end].decode() == part.text
                assert content.count(b"\n", 0, part.start) + 1 == part.line
    return inventory


def components_of(files):
    found = [component for _, component in inventory_of(files).components()]
    return sorted(found, key=lambda component: (component.file, component.line))


def variant_of(files):
    (component,) = components_of(files)
    (variant,) = component.variants
    return variant


def said(variant):
    return [(message.role, display(message.parts)) for message in variant.messages]


def groups_of(files):
    return sorted(sorted(each.title for each in system.components) for system in inventory_of(files).systems)


def python_app(code, prompt="PROMPT", model='"gpt-4o"', extra=""):
    messages = f'[{{"role": "system", "content": {prompt}}}]'
    call = f"client.chat.completions.create(model={model}, messages={messages}, {extra})"
    return f"{OPENAI_PY}{dedent(code)}\n{call}\n"


def typescript_app(code, prompt="PROMPT", model='"gpt-4o"', extra=""):
    messages = f'[{{ role: "system", content: {prompt} }}]'
    call = f"await client.chat.completions.create({{ model: {model}, messages: {messages}, {extra} }});"
    return f"{OPENAI_TS}{dedent(code)}\n{call}\n"


def prompts_of(files):
    """The first message of every variant of the only component."""
    (component,) = components_of(files)
    return [said(variant)[0][1] for variant in component.variants]
