"""Measures the guard and the rules for actions."""
