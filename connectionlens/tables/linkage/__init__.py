"""Record linkage and deduplication.

`linker` runs the steps. `encoded_column` normalizes the columns and `text_columns` selects the model.
`blocking` generates candidate pairs. Structured rows are compared by `comparison_levels` and `name_comparison`
and scored by `fellegi_sunter`; free-text rows are scored by `self_training`; `classifier` learns from labels.
`clustering` groups the scored pairs. `collective_blocking` and `record_fusion` apply matching dependencies.
"""
