"""The one error that every front end shows as a message and not as a crash."""


class InputError(Exception):
    """Something the user gave us is wrong. The message names the cause and the cure."""
