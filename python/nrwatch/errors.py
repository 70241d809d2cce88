"""The error that stands for a user's mistake."""


class InputError(ValueError):
    """Bad usage or input. The message is one line that names the cause; commands exit with 2."""
