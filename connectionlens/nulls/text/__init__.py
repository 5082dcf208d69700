"""Detection of disguised missing values in free text."""
