"""The table operations that read or write a graph. The rest of `tables` needs no database."""
