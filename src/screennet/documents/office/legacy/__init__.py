"""The older formats: .doc, .xls, .ppt and .rtf.

LibreOffice turns them into OpenDocument files, which are then cleaned like any other. On the way it
would work out fields and formulas afresh, and forget that some things were deleted or hidden.
So the modules here see to those first.
"""
