"""Counted nouns in English messages."""


def format_count(count: int, noun: str) -> str:
    """Return `1 tie` or `1,200 ties`. The plural of `noun` must be regular."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
