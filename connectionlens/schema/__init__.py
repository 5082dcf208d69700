"""The structure of registers and databases: record types, foreign keys, field roles and subjects.

A *collection* is a field whose nodes are records or list items. A *subject* is the entity that one of them
describes. Presets and the user's rules declare keys and subjects; for other sources, discovery proposes rules of the
same form, so one interpreter serves both.
"""
