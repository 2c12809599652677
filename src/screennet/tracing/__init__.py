"""From a leak to a verdict: find the page, align it, read the mark, and score the copies."""
