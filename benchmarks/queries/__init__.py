"""Six questions at ten million spans, beside the Collector's layout in the same engine."""
