"""The pieces of JSON Schema that both languages' types are turned into."""

from typing import Any

Schema = dict[str, Any]

SIMPLE = {
    **dict.fromkeys(["str", "string", "EmailStr", "HttpUrl", "AnyUrl", "Path", "UUID", "date", "datetime"], "string"),
    **dict.fromkeys(["email", "url", "uuid", "STRING"], "string"),
    **dict.fromkeys(["int", "bigint", "PositiveInt", "NonNegativeInt", "conint"], "integer"),
    **dict.fromkeys(["float", "number", "Decimal", "PositiveFloat", "confloat"], "number"),
    **dict.fromkeys(["bool", "boolean"], "boolean"),
    **dict.fromkeys(["dict", "Dict", "Mapping", "record"], "object"),
    "null": "null",
}
SIZES = {"string": "Length", "array": "Items"}


def object_of(properties: Schema, required: list[str]) -> Schema:
    return {"type": "object", "properties": properties} | ({"required": required} if required else {})


def enum_of(values: object) -> Schema:
    if not isinstance(values, list):
        raise ValueError("not a list of choices")
    return ({"type": "string"} if all(isinstance(value, str) for value in values) else {}) | {"enum": values}


def strict(schema: Any) -> Any:
    """As the OpenAI libraries send it: every property required, and no others allowed."""
    if isinstance(schema, list):
        return [strict(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    inner = {key: strict(value) for key, value in schema.items() if not (key == "default" and value is None)}
    if inner.get("type") == "object" and isinstance(inner.get("properties"), dict):
        inner |= {"required": list(inner["properties"]), "additionalProperties": False}
    return inner
