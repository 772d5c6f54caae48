"""A paired run in which a real, small model picks the strategy. It needs torch and transformers 5.27."""
