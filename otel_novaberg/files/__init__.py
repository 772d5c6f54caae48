"""Import and export of files, and the reading of OTLP requests."""
