"""Named-entity recognition: text to entity spans.

`routing` assigns each value an extraction mode, which `field_type_inference` refines from a sample of its
field. An `Extractor` splits texts into segments, runs a tagger on those not in its cache, post-processes the
spans and adds the pattern matches. `backends` selects how a model runs; `compact` is the default model.
"""

from connectionlens.extraction.extractor import Extractor

__all__ = ["Extractor"]
