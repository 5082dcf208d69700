"""PDF files and images: pages of paragraphs and tables.

`worker` runs in a subprocess, because PDFium is not thread-safe, cannot be interrupted and can crash on a
malformed file; `client` sends it requests, and `loader` turns the replies into nodes. In the worker,
`text_layer` and `ocr` give each page's words with their boxes, `bidi` orders right-to-left text, `lines`,
`layout` and `paragraphs` group the words, and `pagination` handles what spans pages.
"""
