"""What reflection needs to know of a pipeline."""

from otel_novaberg.model.part import Part


class Outlook(Part):
    """How intentions are worded, and what counts as an objection or as feedback."""
