"""Say in a sentence what the answers of a `connect` result, or their absence, mean."""

from connectionlens.explore.results import Connections
from connectionlens.text.plurals import format_count


def describe_outcome(result: Connections, has_filters: bool) -> str:
    """Return an empty string if the answers need no qualification."""
    if result.timed_out:
        return (
            f"The search ran out of time: {'better answers' if result.answers else 'a connection'} may exist."
        )
    sentences = []
    if not result.answers and all(term.found for term in result.terms):
        subject, scope = (
            "meaningful " * bool(result.weak_count) + "connection",
            " within these limits" * has_filters,
        )
        sentences.append(
            f"No {subject} was found{scope}."
            if result.complete
            else f"The graph is incomplete, so a {subject} may exist, although its finished part shows none{scope}."
        )
    if result.rejected_count:
        sentences.append(f"Skipped {format_count(result.rejected_count, 'answer')} with a step marked false.")
    return " ".join(sentences)
