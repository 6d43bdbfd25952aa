"""LiteLLM, whose model names say which provider to route to."""

from scanner.reading.shapes import Framework, Site

LITELLM = Framework(
    name="litellm",
    packages="litellm",
    sites=(
        Site(
            kind="call",
            calls="completion acompletion completion_with_retries text_completion atext_completion",
            model="model 0",
            routes=True,
            endpoint="api_base base_url",
            messages="messages 1",
            text="prompt",
            tools="tools functions",
            schema="response_format",
        ),
        Site(
            kind="call",
            calls="responses aresponses",
            routes=True,
            endpoint="api_base",
            system="instructions",
            text="input",
            schema="text_format text.format",
        ),
    ),
)
