"""The state of a long investigation: watchlists that are screened after each load, and cases.

Both store copies of text from sources, so `remove` erases those copies before it purges the database.
"""
