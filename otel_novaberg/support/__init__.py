"""Helpers that any part may use: text, masking, times, ids, threads and the fault guard."""
