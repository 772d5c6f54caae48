"""A shop's support agent on LangChain's real `create_agent`, with a scripted model and simulated users."""
