"""Turns and decisions as spans, by hand and from LangGraph."""
