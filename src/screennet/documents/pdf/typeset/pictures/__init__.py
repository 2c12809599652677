"""All that a typeset page paints that is not a letter. Start at `plan.py`."""
