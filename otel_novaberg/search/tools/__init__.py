"""Offers the search to a model: as typed arguments, as a LangChain tool and over MCP."""
