"""Records the runs of a compiled LangGraph graph. This module loads without LangGraph; `instrument` needs it."""

from collections.abc import Callable, Mapping, Sequence

from otel_novaberg.recording import treat_as_interruption

# A value, a path into the state or the config, or a function of the state (and the config).
TurnIdSource = str | Callable[..., object]
PairSource = Sequence[str] | Callable[..., object]
LabelSource = Mapping[str, object] | Callable[..., Mapping[str, object]]

# LangGraph raises these to pause. They also pass through a `log.turn` in a graph that is not instrumented.
treat_as_interruption("GraphBubbleUp", "GraphInterrupt", "GraphDelegate")
