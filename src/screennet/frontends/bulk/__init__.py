"""Runs that many workers share, in three steps: plan, work through a batch, sum up.

The steps pass nothing to each other but a run's name and a batch's. Any of them can be repeated.
"""
