"""A shop's support agent on a real LangGraph graph, with a scripted model and simulated users."""
