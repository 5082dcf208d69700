"""The embedded PostgreSQL server of a graph directory."""
