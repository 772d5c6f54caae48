"""From an ended span to the store: processor, spool, shipper and OTLP."""
