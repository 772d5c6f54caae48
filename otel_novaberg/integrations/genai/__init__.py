"""Records any framework from its OpenTelemetry GenAI or OpenInference spans.

`mapping` reads one span into a `SpanStep`, `frameworks` corrects that for each framework's quirks, and `spans` masks
and cuts it. The span processor, the OTLP receiver and the import all take these steps, and then leave it to `traces`
to find the span's owner.
"""
