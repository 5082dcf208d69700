"""Relation extraction from disclosure statements and from structured records."""
