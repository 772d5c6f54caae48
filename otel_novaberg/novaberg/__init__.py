"""Adapters for the host Novaberg."""

from otel_novaberg.novaberg.agents import ACTIONS
from otel_novaberg.novaberg.bridge import LogBridge
from otel_novaberg.novaberg.installer import install
from otel_novaberg.novaberg.model import NovaModel
from otel_novaberg.novaberg.topics import known_to_nova

__all__ = ["ACTIONS", "LogBridge", "NovaModel", "install", "known_to_nova"]
