"""Detection of disguised missing values (nulls).

`detect_nulls` runs without a NER model. Short values go through `placeholders`, `redactions` and the
detectors in `values`, which include the three of FAHES. Free text goes through `text`, which splits it
into clauses and classifies each with a bundled random forest.

`refine_null_labels` runs with a NER model on fields that have an entity profile. It audits the recall of
the default mode, or applies the profile and forest methods of Bouganim, Galhardas and Manolescu.

The word lists and patterns of each language are in `data/`.
"""

from connectionlens.nulls.detector import detect_nulls, detect_table_nulls, refine_null_labels
from connectionlens.nulls.entity_profiles import get_entity_profile

__all__ = ["detect_nulls", "detect_table_nulls", "get_entity_profile", "refine_null_labels"]
