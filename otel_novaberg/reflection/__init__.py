"""Turns recurring behaviour into rules with evidence.

`detectors/` finds patterns, `rules/` stores and evaluates the rules, and `steering/` applies them in a node.
"""
