"""Intentions and habits: how they are stored, judged, given feedback and edited in MEMORY.md."""
