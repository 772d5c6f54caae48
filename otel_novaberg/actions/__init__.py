"""Reads what a pair's actions have done, and holds their calls to the rules `once` and `requires`."""
