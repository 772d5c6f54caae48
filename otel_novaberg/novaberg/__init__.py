"""Glue for the host Novaberg."""

from otel_novaberg.novaberg.bridge import LogBridge

__all__ = ["LogBridge"]
