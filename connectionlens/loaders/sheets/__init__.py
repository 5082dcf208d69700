"""Spreadsheets: xlsx, xlsb, xls and ods.

`workbook` reads the cell values with calamine. The other modules read, for one format each, what calamine
omits: number formats and comments.
"""
