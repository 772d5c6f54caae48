"""A companion of Novaberg's shape on real LangGraph graphs, with a scripted, seeded model. Its data is simulated.

log = connect(store, "novaberg")
companion = Companion(log)
companion.run_turn(("ada", "nova"), "Hat das Tribunal etwas beanstandet?")["response"]
play_history(companion, turns=200)  # three weeks of PAIR, on every path
"""

from otel_novaberg.model.errors import needs_extra

with needs_extra("langgraph"):
    from otel_novaberg.demo.companion import Companion
    from otel_novaberg.demo.history import PAIR, play_history
    from otel_novaberg.demo.storage import LABELS

__all__ = ["LABELS", "PAIR", "Companion", "play_history"]
