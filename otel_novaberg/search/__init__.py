"""Question, plan, rows, answer: what the agent really did, or "weiß ich nicht"."""
