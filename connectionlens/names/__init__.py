"""Parsing, validation and comparison of person names, organization names, territories and identifiers.

This package is the only implementation of these subjects, and every pipeline stage may import it.
"""
