"""Records the runs of a compiled LangGraph graph."""
