"""Convert the exceptions that parser libraries raise for bad input to `InputError`."""

from collections.abc import Iterator
from contextlib import contextmanager

from connectionlens.model.errors import InputError

PASSWORD_ERROR = "file is protected by a password; save a copy without it"


@contextmanager
def translate_errors(subject: str, *error_types: type[Exception]) -> Iterator[None]:
    """Raise `InputError` for `error_types`, and for a panic in a Rust extension. `subject` names the format."""
    try:
        yield
    except BaseException as error:
        # Each PyO3 extension has its own PanicException class, which cannot be imported.
        if isinstance(error, InputError) or not (
            isinstance(error, error_types) or type(error).__name__ == "PanicException"
        ):
            raise
        cause = str(error).strip().partition("\n")[0].partition(" (errno=")[0]
        # libarchive, office-oxide and Arrow have no exception class or code for this, so the wording decides.
        if any(word in cause.lower() for word in ("password", "passphrase", "encrypt")):
            raise InputError(PASSWORD_ERROR) from error
        raise InputError(f"{subject} is corrupt or truncated: {cause}") from error
