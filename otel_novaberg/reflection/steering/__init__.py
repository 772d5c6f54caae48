"""How intentions act inside a node: a prompt block, bounded weights, a bounded shift."""

from otel_novaberg.reflection.steering.levers import Steering, Steerings

__all__ = ["Steering", "Steerings"]
