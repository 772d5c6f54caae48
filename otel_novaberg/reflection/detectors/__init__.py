"""Detectors find recurring patterns in a pair's turns.

A new detector is a module here with `CATEGORY`, `detect` and `successes`, listed in `registry.py`.
"""
