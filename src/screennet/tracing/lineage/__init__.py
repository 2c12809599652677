"""Marks that are passed on. docs/passing-on.md describes the steps.

When one recipient's copy is pasted into a later document, every copy of that document carries her
mark. So a mark in a leak names its copy only if no later copy could have given that leak.
"""
