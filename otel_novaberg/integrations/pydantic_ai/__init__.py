"""Records the runs of a Pydantic AI agent through its capabilities."""
