"""Full-text search.

`syntax` parses a query, `matchers` compiles it into index conditions and text predicates, and `engine` runs
it. `records` and `dates` add the filters and facets that depend on a value's record.
"""
