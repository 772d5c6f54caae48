"""What turns mean: `reader` fetches their facts, `judge` judges them, and the other modules count the verdicts."""
