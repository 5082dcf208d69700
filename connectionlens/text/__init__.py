"""Text processing shared by all stages: normalization, sentences, languages, dates, numbers and word lists."""
