"""Records the runs of an agent of the OpenAI Agents SDK. It needs none of the SDK's tracing, and sends none."""
