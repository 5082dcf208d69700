"""The graph in compressed sparse row form, and the algorithms over it."""
