"""Amazon Bedrock, through boto3 or the AWS SDK for JavaScript."""

from scanner.reading import messages, settings, tools
from scanner.reading.draft import Draft
from scanner.reading.select import field
from scanner.reading.shapes import Framework, Site
from scanner.resolver.standard import before_dumping
from scanner.resolver.values import Args, Foreign, Record


def _read_body(call: Foreign, draft: Draft) -> bool:
    """invoke_model takes the model's own request as JSON."""
    given, frame = draft.select(call, "body"), draft.frame
    body = before_dumping(given, frame) if given else None
    if body is None or not isinstance(request := body.get(), Record):
        draft.messages += [("system", given)] if given else []
        return True
    if system := field(body, "system", frame):
        messages.read_system(draft, system)
    keys = ("messages", "prompt", "input_text", "message")
    key, sent = next(((key, found) for key in keys if (found := field(body, key, frame))), ("", None))
    if sent:
        messages.read_messages(draft, sent, is_text=key != "messages")
    if offered := field(body, "tools", frame) or field(body, "tool_config", frame):
        tools.read_tools(draft, offered)
    as_call = Foreign(call.package, call.path, (("body", Args(draft.where, named=request.entries)),))
    settings.read_settings(draft, as_call, ". inference_config text_generation_config")
    # A body with nothing but an input text is how embeddings are asked for.
    return sent is not None and (draft.model is not None or key != "input_text" or bool(draft.parameters))


BEDROCK = Framework(
    name="bedrock",
    packages="boto3 aioboto3 aiobotocore mypy_boto3_bedrock_runtime @aws-sdk/client-bedrock-runtime",
    sites=(
        Site(
            kind="call",
            calls="converse converse_stream ConverseCommand ConverseStreamCommand",
            provider="bedrock",
            model="model_id",
            system="system",
            messages="messages",
            tools="tool_config",
            settings="inference_config additional_model_request_fields",
        ),
        Site(
            kind="call",
            calls="invoke_model invoke_model_with_response_stream "
            "InvokeModelCommand InvokeModelWithResponseStreamCommand",
            provider="bedrock",
            model="model_id",
            read=_read_body,
        ),
    ),
)
