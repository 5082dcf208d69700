"""Operations on dirty tables: record linkage, constraint repair, data preparation and rule learning.

No operation mutates its `Table` arguments. A disguised missing value is treated as null.
"""
