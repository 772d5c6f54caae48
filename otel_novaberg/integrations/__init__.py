"""One package for each agent framework. Each records through `recording`, and nothing else knows the framework."""
