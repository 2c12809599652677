"""Retraining: snapshot, train, export, judge, promote.

Each step may run on another machine, so they pass everything through the installation's store.
"""
