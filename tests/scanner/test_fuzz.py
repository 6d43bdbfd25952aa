import json
import random

import pytest

from scanner.document import inventory_document, read_inventory
from tests.scanner.programs import DATA, program
from tests.scanner.scanning import inventory_of


def test_no_program_makes_the_scanner_fail():
    chance = random.Random(0)
    files = {f"p{number}/{name}": text for number in range(300) for name, text in [program(chance)]}
    inventory = inventory_of(files | DATA)
    assert len(inventory.systems) > 100
    written = json.dumps(inventory_document(inventory), allow_nan=False, ensure_ascii=False).encode()
    assert read_inventory(written) == inventory


@pytest.mark.parametrize(
    ("name", "code"),
    [
        (
            "a.py",
            "import crewai\ncrewai.Agent(role=crewai.CrewBase().agents(1), goal=crewai.CrewBase().tasks_config(1))",
        ),
        ("a.ts", 'import { z } from "zod"; import * as ai from "ai"; ai.generateObject({ schema: z.enum(0.5) });'),
    ],
)
def test_what_fuzzing_found(name, code):
    inventory = inventory_of({name: code})
    assert (len(inventory.systems), inventory.warnings) == (1, ())
