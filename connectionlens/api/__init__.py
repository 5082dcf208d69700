"""The public Python API: a facade over the pipeline and the queries, one module per group of operations."""
