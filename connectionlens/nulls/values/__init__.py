"""Detection of disguised missing values among short values."""
