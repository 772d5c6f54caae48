"""What a test does when a program that it needs is not installed."""

import os

import pytest


def unavailable(reason):
    """Skip the test, or under CI fail it: a run that guards the main branch must not pass by leaving a check out."""
    give_up = pytest.fail if os.environ.get("CI", "").lower() in ("1", "true") else pytest.skip
    give_up(reason)
