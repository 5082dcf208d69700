"""The rules file: a TOML file in which users describe their fields, relations, dependencies and matches.

A preset is a rules file bundled with the package. Each section has its own module.
"""
