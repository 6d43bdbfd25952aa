"""The OpenAI SDK, for Python and JavaScript, with its Azure clients."""

from scanner.reading import json_schema, schemas
from scanner.reading.draft import Draft
from scanner.reading.shapes import Framework, Site, ToolShape
from scanner.resolver.values import Class, Const, Foreign, Record, Value, made_up, ready
from scanner.resolver.world import Frame

_ENDPOINT = "^base_url ^api_base"


def _finish(call: Foreign, draft: Draft) -> bool:
    if "Azure" in call.path:
        draft.provider, draft.endpoint = "azure", None
    if call.name == "parse":
        draft.output_schema = json_schema.strict(draft.output_schema)
    return True


def _pydantic_tool(call: Foreign, frame: Frame) -> Value | None:
    args = call.calls[-1][1]
    model, where = args.value(0, "model"), args.where
    if not isinstance(model, Class):
        return None
    function = {
        "name": ready(made_up(model.scope.name, where), where),
        "description": ready(made_up(schemas.docstring(model.scope, model.outer), where), where),
        **args.named,
        "parameters": ready(model, where),
        "strict": ready(Const(True, where), where),
    }
    return Record({"function": ready(Record(function), where)})


OPENAI = Framework(
    name="openai",
    packages="openai openai/* @azure/openai langfuse",
    sites=(
        Site(
            kind="call",
            calls="chat.completions.create chat.completions.parse chat.completions.stream chat.completions.runTools "
            "chat.completions.with_raw_response.create chat.completions.with_streaming_response.create "
            "ChatCompletion.create ChatCompletion.acreate createChatCompletion",
            provider="openai",
            model="model engine deployment_id",
            endpoint=_ENDPOINT,
            messages="messages",
            tools="tools functions",
            schema="response_format response_model",
            read=_finish,
        ),
        Site(
            kind="call",
            calls="responses.create responses.parse responses.stream responses.with_raw_response.create",
            provider="openai",
            endpoint=_ENDPOINT,
            system="instructions",
            text="input",
            schema="text_format text.format",
            read=_finish,
        ),
        Site(
            kind="call",
            calls="completions.create Completion.create Completion.acreate createCompletion",
            provider="openai",
            model="model engine",
            endpoint=_ENDPOINT,
            text="prompt",
            read=_finish,
        ),
        Site(
            kind="agent",
            calls="beta.assistants.create",
            name="name",
            provider="openai",
            endpoint=_ENDPOINT,
            system="instructions",
            schema="response_format",
            read=_finish,
        ),
    ),
    tools=(ToolShape(calls="zodFunction zodResponsesFunction", function="", strict=True),),
    telltale=r"\.(chat\.completions\.(?:create|parse)|responses\.(?:create|parse))$",
    computed={"pydantic_function_tool": _pydantic_tool},
)
