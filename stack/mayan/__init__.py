"""Mayan EDMS with ScreenNet's app, for `make mayan` and the tests.

Mayan has a Python of its own, which runs the modules in `inside/`.
"""
