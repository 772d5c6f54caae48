"""Applies intentions inside a node: as a prompt block, as bounded weights, or as a bounded shift."""

from otel_novaberg.reflection.steering.levers import Steering

__all__ = ["Steering"]
