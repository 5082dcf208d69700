"""PostgreSQL access: all SQL, the migrations and the embedded server."""
