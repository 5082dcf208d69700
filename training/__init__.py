"""Scripts that produce the bundled models and tables."""
