"""Examples. Run one from the repository's root, as in `python -m examples.permit --store DIR`."""
