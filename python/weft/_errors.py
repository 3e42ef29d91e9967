"""What weft raises, and what it warns of."""

import warnings
from collections.abc import Iterable


class Error(Exception):
    """The base of weft's exceptions. The message says what failed, where, and the cure."""


class ArgumentError(Error, ValueError):
    """An argument means nothing, or names what the run does not have."""


class InputError(Error, OSError):
    """A trace, dump or store is missing, damaged or of the wrong kind."""


class NotFoundError(InputError, FileNotFoundError):
    """There is no such trace, and no such run in the store."""


class TraceWarning(UserWarning):
    """Something was repaired, guessed or left out, so a figure may be in doubt."""


for _public in Error, ArgumentError, InputError, NotFoundError, TraceWarning:
    _public.__module__ = "weft"


def warn(messages: Iterable[str]) -> None:
    """For a public function: the warnings point at its caller."""
    for message in messages:
        warnings.warn(message, TraceWarning, stacklevel=3)
