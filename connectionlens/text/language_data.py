"""Word lists for sentence splitting, with one file in `data/` for each language code.

`titles` are abbreviations that never end a sentence, `endings` are abbreviations that may, and `openers` are
words that start a sentence and are never a surname.
"""

from functools import cache

from connectionlens.text.word_lists import load_language_files


@cache
def get_language_words(list_name: str) -> frozenset[str]:
    """Return the union of the list `list_name` over all languages."""
    files = load_language_files("text").values()
    return frozenset(word for word_lists in files for word in word_lists.get(list_name, "").split())
