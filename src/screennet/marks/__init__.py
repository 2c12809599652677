"""The kinds of mark, one folder each, and what they share.

`mark.py` says what a mark must do, and `schemes.py` says which marks a copy has.
"""
