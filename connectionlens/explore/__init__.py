"""Queries over a built graph: full-text search, connection search, entity profiles and screening.

`snapshot` holds the graph as arrays, `graph.steiner` finds minimum-cost trees in it, and `answer_builder`
converts each tree into steps with quotations. `results` defines the public result types.
"""
