"""Stores, evaluates and edits rules: the intentions from reflection, and the habits that the user states."""
