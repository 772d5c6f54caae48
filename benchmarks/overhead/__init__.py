"""CPU that a tracer adds to a node, and memory that it adds to the agent."""
