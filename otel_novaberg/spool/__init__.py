"""Takes each ended span to the store or an OTLP endpoint.

The emitter writes it to a spool on disk, and a shipper's thread sends the spool on.
"""
