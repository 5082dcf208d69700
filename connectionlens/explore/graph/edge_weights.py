"""Edge costs. The cost of an answer is the sum over its edges and matches.

The unit is a tenth of a bit. An edge has a base cost for its kind, plus one bit each time that its specificity
halves. The minimum-cost tree therefore has the highest product of specificities and confidences.
"""

import numpy as np
from numpy.typing import ArrayLike

from connectionlens.explore.graph.csr import Int64Array

COST_PER_BIT = 10

#: The two edges of a relation, even an ambiguous one, cost less than any other path through its record.
RELATION_COST, AMBIGUOUS_RELATION_COST = 3, 9
CHILD_COST, LINK_COST, VALUE_COST, MENTION_COST, SIMILARITY_COST = 2, 10, 12, 20, 30
#: Two items of a list are rarely related, however short the list.
LIST_ITEM_PENALTY = 10
#: A shared town or country carries little information, however few records mention it.
LOCATION_PENALTY = 100
#: The initial cost of a value that only contains the words of a term, as opposed to an entity.
KEYWORD_COST = 40
#: The initial cost of an entity whose name matches the term with score 0. An exact match costs nothing.
MAX_MISMATCH_PENALTY = 60
#: An answer that costs this much more than the best one is not listed.
MAX_COST_GAP = 400
#: An answer through a similarity link with a lower confidence is weak.
MIN_SIMILARITY = 0.8


def compute_edge_costs(
    base_cost: ArrayLike, out_degree: ArrayLike, in_degree: ArrayLike, confidence: ArrayLike = 1.0
) -> Int64Array:
    """Return the cost of each edge. The degrees count the edges of the same kind at its two endpoints."""
    likelihood = 2 / np.add(out_degree, in_degree) * np.clip(confidence, 0.01, 1)
    return np.asarray(np.rint(np.add(base_cost, -COST_PER_BIT * np.log2(likelihood))), np.int64)


def compute_score(cost: int) -> float:
    """Return 1 for cost 0, halved every ten bits."""
    return float(f"{0.5 ** (cost / COST_PER_BIT / 10):.4g}")
