"""The words in which people ask about a pipeline."""

from otel_novaberg.model.part import Part


class Vocabulary(Part):
    """What a question may call the profile's nodes, keys and values, beyond their own names."""
