"""Detectors find recurring patterns in a pair's turns. `survey.py` lists and runs them."""
