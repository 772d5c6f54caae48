"""Records any framework from its OpenTelemetry GenAI or OpenInference spans.

`mapping` reads one span, `traces` sorts spans into their traces, and `trace` makes a turn of one. The span processor,
the OTLP receiver and the import all go that way.
"""
