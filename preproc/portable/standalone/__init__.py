"""The parts of an export's translate.py that need no model library. Start at `model`."""


class InputError(ValueError):
    """A fault in the user's text or options, which the command reports without a traceback."""
