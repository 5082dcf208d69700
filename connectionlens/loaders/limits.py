"""Upper bounds on input size and nesting depth. Exceeding one raises an `InputError` that names it."""

from connectionlens.model.errors import InputError

#: Nesting depth of elements, objects or arrays.
MAX_DEPTH = 200
#: Characters in one value or one line.
MAX_VALUE_LENGTH = 50_000_000
#: Nesting depth of archives and attachments.
MAX_CONTAINER_DEPTH = 8
#: Compressed data may expand by this ratio, or to `MIN_EXPANSION_LIMIT_BYTES` if that is larger.
MAX_EXPANSION_RATIO = 250
MIN_EXPANSION_LIMIT_BYTES = 64 * 2**20
#: Timeouts for one page and for one file that a subprocess parses.
PAGE_TIMEOUT_SECONDS = 120
FILE_TIMEOUT_SECONDS = 3600
#: Warnings listed for one file; further ones are only counted.
MAX_LISTED_WARNINGS = 20


def make_depth_error(location: str) -> InputError:
    return InputError(f"{location}: nested more than {MAX_DEPTH} levels deep, which is the limit")


def make_length_error(location: str) -> InputError:
    return InputError(f"{location}: a value of more than {MAX_VALUE_LENGTH:,} characters, which is the limit")


def check_expansion(compressed_bytes: int, expanded_bytes: int) -> None:
    """Raise `InputError` if the expansion ratio is that of a decompression bomb."""
    if expanded_bytes > max(MIN_EXPANSION_LIMIT_BYTES, compressed_bytes * MAX_EXPANSION_RATIO):
        raise InputError(
            f"data expands more than {MAX_EXPANSION_RATIO} times, which is the limit. "
            "If the file is trusted, extract it first"
        )
