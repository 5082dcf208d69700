"""Data types exchanged between pipeline stages. This package imports no other package of the project.

A loader parses a file into a *tree* of nodes. A *field* is the schema path of a value, and a *column*
holds the values of one field in one source. A *null label* marks a value as a disguised missing value. An
*entity span* is a named entity found in a text.
"""
