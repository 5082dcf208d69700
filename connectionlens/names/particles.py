"""Name particles, which keep their spelling in any language: `Piet van der Berg`."""

import re

_PARTICLE_LIST = "al da das de del della den der des di do dos du el la las le les los ten ter van von zu"
PARTICLES = frozenset(_PARTICLE_LIST.split())


def build_particle_pattern(*extra_words: str) -> str:
    """Return a regular expression that matches one lower-case particle or one of `extra_words`."""
    return f"(?:{'|'.join(map(re.escape, sorted(PARTICLES.union(extra_words), reverse=True)))})"
