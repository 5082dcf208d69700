"""Benchmarks of foreign key discovery and of the answers on registers and databases."""
