"""Words what is left open about a request, each with its reason and place."""

from collections.abc import Iterator, Mapping

from scanner.inventory import Notice
from scanner.prompts import Message, Unknown
from scanner.reading.draft import Draft


def _about(code: str, what: str, unknown: Unknown) -> Notice:
    return Notice(code, f"{what}: {unknown.reason}.", unknown.file, unknown.line)


def _at_call(code: str, message: str, draft: Draft) -> Notice:
    return Notice(code, message, draft.where.place.file, draft.where.place.line)


def _is_parameter(what: str) -> bool:
    return what not in ("model", "output_schema", "tools") and not what.startswith(("tool ", "tools "))


def blocking(draft: Draft, messages: tuple[Message, ...], unknowns: Mapping[str, Unknown]) -> Iterator[Notice]:
    """Those that rule a bench out."""
    for part in (part for message in messages for part in message.parts if isinstance(part, Unknown)):
        yield _about("unresolved_prompt", "The prompt is not fully known", part)
    if not messages:
        yield _at_call("unresolved_prompt", "No messages were found in this call.", draft)
    for what, unknown in unknowns.items():
        if what == "model":
            yield _about("unresolved_model", "The model is not known", unknown)
        elif what == "output_schema":
            yield _about("unresolved_schema", "The output schema is not known", unknown)
        elif not _is_parameter(what):
            subject = f"The {what} are" if what.startswith("tools") else f"The definition of the {what} is"
            yield _about("unresolved_tools", f"{subject} not known", unknown)
    if not (draft.model or draft.default_model or "model" in unknowns):
        yield _at_call("unresolved_model", "No model was found in the code.", draft)
    elif draft.model and not draft.provider:
        yield _at_call("unresolved_provider", f"The code does not say which provider serves {draft.model}.", draft)


def other(draft: Draft, unknowns: Mapping[str, Unknown], *, has_prompt: bool) -> Iterator[Notice]:
    yield from draft.notices
    if parameters := [what for what in unknowns if _is_parameter(what)]:
        names = ", ".join("further arguments" if what == "settings" else what for what in parameters)
        first = unknowns[parameters[0]]
        message = f"Set at run time, and so left to the provider's default in a bench: {names}."
        yield Notice("unresolved_parameter", message, first.file, first.line)
    if draft.default_model and not draft.model and "model" not in unknowns:
        message = f"No model is named, so a bench uses the framework's current default, {draft.default_model}."
        yield _at_call("default_model", message, draft)
    if draft.endpoint:
        yield _at_call("custom_endpoint", f"The code names its own endpoint, {draft.endpoint}.", draft)
    if not has_prompt:
        yield _at_call("no_prompt", "All the text that it sends arrives at run time.", draft)
