"""Counting of metapaths between two entity types."""
