"""Data preparation after Staiano (2023): profile a table, recommend actions, and run a pipeline.

`profiling` measures the table. `advice` evaluates the technique catalog (`data/knowledge.toml`) against
the profile and ranks imputation methods. `pipeline_runner` runs the accepted steps.
"""
