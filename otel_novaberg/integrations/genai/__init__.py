"""Records any framework from its OpenTelemetry GenAI or OpenInference spans.

`mapping` reads one span into a `SpanStep`, `frameworks` corrects that where a framework has its own way, and `spans` makes
it safe to keep. The span processor, the OTLP receiver and the import all go that way, and then leave it to `traces` to
find the span's owner.
"""
