"""Files and OTLP requests into records."""
