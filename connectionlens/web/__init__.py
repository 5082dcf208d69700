"""The web app: a JSON API over `Lens` in `routes/`, and a single-page front end in `static/`.

Static files contain no data and need no authentication. Every route under `/api` requires the bearer
token.
"""
