"""How much each kind of step proves, and the sentences that say why a step is an answer's weakest."""

from enum import IntEnum, auto

from connectionlens.explore.results import Strength
from connectionlens.explore.strength import WeaknessKind


class StepRating(IntEnum):
    """The most doubtful aspect of a step, from the strongest evidence to the weakest."""

    STATED = auto()
    FIELDS = auto()
    DISCOVERED_KEY = auto()
    EXTRACTED = auto()
    SAME_NAME = auto()
    SAME_PERSON_NAME = auto()
    SHARED_ATTRIBUTE = auto()
    SENTENCE = auto()
    KEYWORD = auto()
    COOCCURRENCE = auto()
    AMBIGUOUS = auto()
    PLACEHOLDER = auto()
    INFERRED = auto()

    @property
    def strength(self) -> Strength:
        return Strength.STRONG if self < StepRating.SAME_PERSON_NAME else Strength.MODERATE

    @property
    def description(self) -> str:
        return _RATING_DESCRIPTIONS[self]


_RATING_DESCRIPTIONS = {
    StepRating.STATED: "The record states it.",
    StepRating.FIELDS: "Only the names of the fields say how the two relate.",
    StepRating.DISCOVERED_KEY: "The key was discovered from the values, not declared.",
    StepRating.EXTRACTED: "The relation was read by a program.",
    StepRating.SAME_NAME: "Only the name says that both records mean the same entity.",
    StepRating.SAME_PERSON_NAME: "Only the name says that both records mean the same person.",
    StepRating.SHARED_ATTRIBUTE: "The two sides only have an address or an item in common.",
    StepRating.SENTENCE: "The names share a sentence, but no relation was read from it.",
    StepRating.KEYWORD: "The name is matched as words only.",
    StepRating.COOCCURRENCE: "The names share a record that states no relation between them.",
    StepRating.AMBIGUOUS: "The text fits several people.",
    StepRating.PLACEHOLDER: "The linked record may be a placeholder.",
    StepRating.INFERRED: "It is a guess from similar names.",
}
_WEAKNESS_DESCRIPTIONS = {
    WeaknessKind.LOCATION: "“{}” is a location, which unrelated records share.",
    WeaknessKind.GENERIC_VALUE: "“{}” is a category or recurring text in its field, and identifies nothing there.",
    WeaknessKind.LOOSE_SIMILARITY: "It rests on a loose similarity of names, at “{}”.",
    WeaknessKind.COMMON_WORD: "The name is also an ordinary word, and is matched only as that in “{}”.",
    WeaknessKind.HIGH_FAN_OUT: "A route like this reaches so many names that it is likely coincidence; “{}” adds most.",
}


def describe_weakness(kind: WeaknessKind, label: str) -> str:
    """Return why an answer is weak. `label` names the responsible entity, value or record."""
    return _WEAKNESS_DESCRIPTIONS[kind].format(label)
