"""Takes a LangChain chain apart, to find its model and the prompt that feeds it."""

from msgspec.structs import replace

from scanner.frameworks import langchain_prompts as prompts
from scanner.reading import messages, models, schemas, settings, tools
from scanner.reading.draft import Draft
from scanner.resolver import classes, evaluate, formatting, objects
from scanner.resolver.operators import PIPE
from scanner.resolver.values import Foreign, Instance, Items, Lazy, Many, Opaque, Record, Text, ready

_SEQUENCES = (PIPE, "RunnableSequence", "from", "RunnableParallel", "RunnableMap", "assign", "RunnableBranch")
# Ready-made chains, with where each takes its prompt and its model.
_CHAINS = {
    "LLMChain ConversationChain load_qa_chain loadQAStuffChain load_summarize_chain": ("prompt 1.prompt", "llm 0"),
    "create_stuff_documents_chain createStuffDocumentsChain": ("prompt 1", "llm 0"),
    "create_history_aware_retriever createHistoryAwareRetriever": ("prompt rephrase_prompt 2", "llm 0"),
    "from_chain_type from_llm fromLLM": (
        "chain_type_kwargs.prompt combine_docs_chain_kwargs.prompt prompt qa_template",
        "llm 0",
    ),
    "create_retrieval_chain createRetrievalChain": ("retriever 0", "combine_docs_chain 1"),
}
_MAX_NESTING = 8


def _stages(given: Lazy, draft: Draft, nesting: int = 0) -> list[Lazy]:
    """The runnables of a chain, in the order in which they run."""
    value = given.get()
    if nesting > _MAX_NESTING or not draft.frame.world.spend():
        return []
    if isinstance(value, Instance):
        value = classes.as_library_object(value, draft.frame) or value
    if isinstance(value, Items | Record):
        parts = list(value.items if isinstance(value, Items) else value.entries.values())
    elif not isinstance(value, Foreign) or not value.calls:
        return [given]
    elif any(name == "pipe" for name, _ in value.calls):
        piped = value.calls[-1][1].positional if value.name == "pipe" else ()
        return _stages(ready(models.receiver_of(value), given.where), draft, nesting) + [
            stage for each in piped for stage in _stages(each, draft, nesting + 1)
        ]
    else:
        parts = _parts(value, draft)
    nested = [stage for part in parts for stage in _stages(part, draft, nesting + 1)]
    return nested or [ready(value, given.where, given.name)]


def _parts(chain: Foreign, draft: Draft) -> list[Lazy]:
    name, args = chain.calls[0]
    built = replace(chain, calls=chain.calls[:1])
    if name in (*_SEQUENCES, "RunnableWithMessageHistory"):
        return [*args.positional, *args.named.values()]
    for names, (prompt, model) in _CHAINS.items():
        if name in names.split() and (found := draft.select(built, model)):
            built_in = Opaque("prompt", args.where, f"{name} uses a prompt that is built into LangChain")
            return [draft.select(built, prompt) or ready(built_in, args.where), found]
    return []


def _is_model(stages: list[Lazy], index: int, draft: Draft) -> bool:
    """Whatever unknown thing a prompt is piped into is a model."""
    value = stages[index].get()
    if isinstance(value, Foreign):
        return models.built_model(value, draft) is not None
    return isinstance(value, Opaque) and index > 0 and prompts.is_template(stages[index - 1].get())


def read_model(given: Lazy, draft: Draft) -> None:
    """The model, and what methods such as bind_tools have added to it."""
    with draft.frame.world.setup():
        models.read_model(draft, given, "", routes=True)
    value = given.get()
    if not isinstance(value, Foreign):
        return
    for index, (name, _) in enumerate(value.calls):
        step = replace(value, calls=value.calls[: index + 1])
        if name in ("with_structured_output", "withStructuredOutput") and (schema := draft.select(step, "schema 0")):
            schemas.read_output(draft, schema)
        elif name in ("bind_tools", "bindTools", "bind", "withConfig"):
            settings.read_settings(draft, step, ".")
            if offered := draft.select(step, "tools 0" if name.lower().endswith("tools") else "tools functions"):
                tools.read_tools(draft, offered)
            if schema := draft.select(step, "response_format"):
                schemas.read_output(draft, schema)


def read_invocation(call: Foreign, draft: Draft) -> bool:
    """A chain with several models gives a variant for each, the last first."""
    with draft.frame.world.setup():
        stages = _stages(ready(models.receiver_of(call), draft.where), draft)
    found = [index for index in reversed(range(len(stages))) if _is_model(stages, index, draft)]
    if not found:
        return False
    labels = tuple(f"step {number}" for number in range(len(found), 0, -1))
    index = found[draft.frame.choose((draft.where.source.path, draft.where.start), labels)]
    messages.read_messages(draft, _fed_by(stages[:index], _input(call), draft))
    read_model(stages[index], draft)
    return True


def _input(call: Foreign) -> Lazy:
    args = call.calls[-1][1]
    given = args.get(0, "input") or args.named.get("messages") or ready(Record(args.named, args.rest), args.where)
    if "batch" not in call.name:
        return given
    first = next(iter(evaluate.items_of(given)), given)
    return ready(Opaque(given.name, given.where, inputs=(given,)), given.where) if isinstance(first, Many) else first


def _fed_by(earlier: list[Lazy], given: Lazy, draft: Draft) -> Lazy:
    if not earlier:
        return given
    last = earlier[-1]
    template = last.get()
    if isinstance(template, Foreign) and prompts.is_template(template):
        return prompts.render(template, objects.as_record(given).entries if len(earlier) == 1 else {}, draft.frame)
    if isinstance(template, Text):
        return ready(formatting.braces(template, lambda _: None, last.where), last.where)
    made = messages.called_if_function(last, draft.frame)
    if made is not last or (isinstance(template, Opaque) and template.reason):
        return made
    return ready(Opaque("prompt", last.where, "the step before the model could not be followed", (last,)), last.where)
