"""The `table` subcommands."""
