"""A paired run in which a real, small model picks the strategy. It needs `pip install torch transformers`."""
