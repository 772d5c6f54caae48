"""Detectors find recurring patterns in a pair's turns.

A new detector is a module here with `CATEGORY` and `detect`, listed in `registry.py`.
"""
