"""The field names of a message that both its loader and later stages use."""

BODY_PATH = "body"
#: The qualifier (`Field.detail`) of the final paragraphs of a body and their links, which may be a footer.
CLOSING_QUALIFIER = "closing"
#: The reason of the null status of a footer.
FOOTER_REASON = "footer that ends messages from different senders"
