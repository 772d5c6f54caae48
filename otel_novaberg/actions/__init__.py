"""Reads a pair's earlier calls of its actions, and enforces the rules `once` and `requires`."""
