"""The user's and Nova's half of a turn, from the state and from `turn_roh`."""

from collections.abc import Iterable, Mapping
from typing import Any

from otel_novaberg.model.fingerprint import fingerprint
from otel_novaberg.model.profile import NodeRun
from otel_novaberg.model.record import USER_KEY_PREFIX, Art, Decision, Outcome, Side, Unchosen
from otel_novaberg.support.lookup import lookup

# Our key, and the field of the host's Emotion.
_FIELDS = {
    "tone": "tone",
    "dynamic": "relationship_dynamic",
    "emotion": "emotion",
    "arousal": "arousal",
    "intent": "intent",
    "mode": "mode",
    "style": "language_style",
    "vector": "emotions_vector",
}
_PERCEIVED = tuple(key for key in _FIELDS if key != "vector")
_SETTLED_BY_EI_CALC = ("mode", "style", "vector")
# What a failed Perzeption leaves behind. Mode and style are missing here, as EI-Calc goes on to change them.
_DEFAULTS = {"tone": "sachlich", "relationship_dynamic": "neutral", "emotion": "neutral", "intent": "smalltalk"}


def read_perzeption(run: NodeRun) -> Decision:
    return _half_in_state(run, Side.AGENT if run.step == "perzeption_assistant" else Side.USER, _PERCEIVED)


def read_ei_calc(run: NodeRun) -> Decision:
    if run.step == "ei_calc_persist":
        return _half_in_state(run, Side.AGENT, _SETTLED_BY_EI_CALC)
    if run.state.get("ei_calc_rolle") != "character":
        return _half_in_state(run, Side.USER, _SETTLED_BY_EI_CALC)
    # Before the reply. Nova's emotion in this turn is what Perzeption later finds in it.
    leading = lookup(run.state, "nova_emotions_verlauf.0")
    return Decision(
        choice={
            "leading_emotion": lookup(leading, "emotion"),
            "leading_weight": lookup(leading, "gewicht"),
            "conflict": run.state.get("nova_emotion_konflikt"),
        }
    )


def read_db_zugriff(run: NodeRun) -> Decision:
    """This is where, in an impulse or a retry, a copy of Nova takes the user's place."""
    payload = run.state.get("event_payload")
    trigger = run.state.get("event_source")
    if lookup(payload, "thinker_unsicher_retry"):
        trigger = "retry"
    elif lookup(payload, "reiz_herkunft") == "eigener_impuls":
        trigger = "impulse"
    copied = () if run.state.get("event_source", "user") == "user" else _FIELDS
    return Decision(choice={"trigger": trigger}, unchosen={USER_KEY_PREFIX + key: Unchosen.COPY for key in copied})


def read_entry(art: Art, node: str, content: Mapping[str, Any]) -> Decision | None:
    """Find the choices that the host's own log holds."""
    if art is Art.TURN_ROH:
        return _both_halves(content)
    if node == "gv_node" and content.get("schritt") == "landschaft":
        return Decision(choice={"cluster": content.get("cluster")})
    return None


def _both_halves(turn_roh: Mapping[str, Any]) -> Decision:
    nova = _half(turn_roh.get("nova_emotion"), Side.AGENT, _FIELDS)
    user = _half(turn_roh.get("user_emotion"), Side.USER, _FIELDS)
    choice = {**nova.choice, **fingerprint(turn_roh.get("response"))}
    if turn_roh.get("herkunft") == "eigener_impuls":
        choice["trigger"] = "impulse"
        user = Decision(unchosen=dict.fromkeys(_FIELDS, Unchosen.COPY))
    return Decision(
        choice=choice | {USER_KEY_PREFIX + key: value for key, value in user.choice.items()},
        unchosen={**nova.unchosen} | {USER_KEY_PREFIX + key: why for key, why in user.unchosen.items()},
    )


def _half_in_state(run: NodeRun, side: Side, keys: Iterable[str]) -> Decision:
    if side is Side.USER and run.state.get("event_source", "user") != "user":
        return Decision(side=side, unchosen=dict.fromkeys(keys, Unchosen.COPY))
    return _half(lookup(run.state, "external.emotion" if side is Side.USER else "internal.emotion"), side, keys)


def _half(emotion: object, side: Side, keys: Iterable[str]) -> Decision:
    values = {key: lookup(emotion, _FIELDS[key]) for key in keys}
    unchosen = {}
    fell_back = lookup(emotion, "prompt_topic") == "" and all(
        lookup(emotion, field) == default for field, default in _DEFAULTS.items()
    )
    if fell_back:
        # Nova's vector comes from her earlier turns; the user's takes in the default emotion.
        unchosen = {key: Unchosen.FALLBACK for key in values if key != "vector" or side is Side.USER}
    if "vector" in values and lookup(emotion, "emotions_vector_quelle") == "zu_wenig_turns":
        unchosen["vector"] = Unchosen.FALLBACK
    return Decision(
        side=side,
        choice={key: value for key, value in values.items() if key not in unchosen},
        unchosen=unchosen,
        outcome=Outcome.FALLBACK if fell_back else None,
    )
