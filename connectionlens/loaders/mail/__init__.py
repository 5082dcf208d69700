"""E-mail in any container.

`mime`, `msg`, `pst` and `tnef` each convert one container to the `message.MailMessage` model; the last three
share `mapi`. `writer` adds a message to the tree, using `body` and `quotes` to attribute each paragraph to its
author, and `mailboxes` to separate display names from addresses.
"""
