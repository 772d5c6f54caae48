"""Makes rows of other instrumentations' spans, whose owner is told by the spans above them.

A `Span` is spooled when it ends, without an owner. The shipper adds it to this machine's `SpanTree`, `owner` reads the
spans above it, `rows` makes its rows, and `publisher` stores them. If a span that comes later changes a row, that row
is replaced. So the result depends on which spans there are, and not on their order or on the way that they took.
"""
