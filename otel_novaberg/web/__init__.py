"""What `serve` offers: OTLP at /v1/traces, and the page."""
