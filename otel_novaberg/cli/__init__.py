"""The command `otel-novaberg`."""
