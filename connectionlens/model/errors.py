"""Exceptions that users can act on. Any other exception indicates a bug."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class LensError(Exception):
    """The base class of user-facing errors. The message gives the cause and the remedy."""


class UsageError(LensError):
    """An option, rule or name passed by the user is invalid."""


class QuerySyntaxError(UsageError):
    """A search query is malformed at the zero-based character offset `position`."""

    def __init__(self, reason: str, position: int) -> None:
        super().__init__(f"Invalid query at position {position + 1}: {reason}.")
        self.position = position


class InputError(LensError):
    """A file is unreadable or exceeds a documented limit."""


class ModelUnavailableError(LensError):
    """The model for a language cannot be loaded, so its texts stay pending."""


class StorageError(LensError):
    """The database cannot be started, connected to or written."""


class IncompleteGraphWarning(UserWarning):
    """A query ran on a graph with an unfinished stage or an unread file, so its result may be incomplete."""


def build_unknown_name_error(
    category: str, name: str, choices: Iterable[str], error_context: str = ""
) -> UsageError:
    """Return a `UsageError` for the unknown `name` that suggests the closest of `choices`."""
    choices_by_lowercase = {choice.lower(): str(choice) for choice in choices}
    closest_matches = difflib.get_close_matches(name.lower(), choices_by_lowercase, n=1, cutoff=0)
    hint = f" Did you mean {choices_by_lowercase[closest_matches[0]]!r}?" if closest_matches else ""
    return UsageError(f"{error_context}{': ' if error_context else ''}unknown {category} {name!r}.{hint}")


def validate_choice(category: str, name: str, valid_names: Iterable[str]) -> str:
    """Return `name` if it is in `valid_names`. Raise `UsageError` otherwise."""
    if name not in (choices := list(valid_names)):
        raise build_unknown_name_error(category, name, choices)
    return name


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`. Raise `LensError` with the install command for `extra` if it is missing."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise LensError(
            f'Module {module} is not installed. Run this in the ConnectionLens directory: pip install ".[{extra}]"'
        ) from error
