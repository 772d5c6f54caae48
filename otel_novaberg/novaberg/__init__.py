"""Glue for the host Novaberg."""
