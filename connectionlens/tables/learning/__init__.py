"""Rule learning over dirty tables without prior cleaning (DLearn; Picado et al.).

A repair assigns each group of rows under a functional dependency one of its modal values, and unifies each
value with at most one similar value. Repairs are never materialized. Each fact carries repair literals
(`facts`), and a clause covers an example if it subsumes facts with consistent repair literals
(`subsumption`), which is equivalent to holding in some repair.
"""

from connectionlens.tables.learning.clauses import Theory
from connectionlens.tables.learning.learner import ExampleMatch, Learner, LearningResult, Rule, apply_rules

__all__ = ["ExampleMatch", "Learner", "LearningResult", "Rule", "Theory", "apply_rules"]
