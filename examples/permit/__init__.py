"""A permit for a small street event, as a chain of judgement contracts. Scripted model, simulated data."""
