"""Reads what each of Novaberg's nodes chose from the state that it leaves.

A node that leaves the state unchanged may still have chosen, because a default value can be a choice.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from otel_novaberg.model.fingerprint import fingerprint
from otel_novaberg.model.profile import NodeRun
from otel_novaberg.model.record import USER_KEY_PREFIX, Art, Decision, Outcome, Side, Unchosen
from otel_novaberg.support.dotted_paths import value_at

_PLANNED = {"strategy": "strategie", "purpose": "absicht", "vehicle": "vehikel"}
_LAYERS = ("core", "adaptive", "relationship", "intentions", "emotions")
_STANCES = ("umfang", "fragen", "naehe", "waerme", "draengen")
_UNREADABLE_VOTE = "Parsing-Fehler"
_THINKER_GAVE_UP = ("[Thinker] Doppel-Fehlschlag", "[Thinker] Nachfass erschoepft")
_THINKER_ISSUE = "[Thinker/Issue] "
# Our key, and the field of the host's Emotion.
_EMOTION_FIELDS = {
    "tone": "tone",
    "dynamic": "relationship_dynamic",
    "emotion": "emotion",
    "arousal": "arousal",
    "intent": "intent",
    "mode": "mode",
    "style": "language_style",
    "vector": "emotions_vector",
}
_PERCEIVED = tuple(key for key in _EMOTION_FIELDS if key != "vector")
_SETTLED_BY_EI_CALC = ("mode", "style", "vector")
# What a failed Perzeption leaves behind. Mode and style are missing here, as EI-Calc goes on to change them.
_FALLBACK_EMOTION = {"tone": "sachlich", "relationship_dynamic": "neutral", "emotion": "neutral", "intent": "smalltalk"}


@dataclass(frozen=True, slots=True)
class Before:
    """What a node may overwrite or empty, copied when it starts."""

    response: object
    tokens: object
    annotations: int
    results: int
    targets: Sequence[object]


def remember(state: Mapping[str, Any]) -> Before:
    return Before(
        response=state.get("response"),
        tokens=state.get("token_total"),
        annotations=len(_listed(state, "node_annotations")),
        results=len(_listed(state, "agent_results")),
        targets=[value_at(write, "ziel") for write in _listed(state, "pending_writes")],
    )


def read_enricher(run: NodeRun) -> Decision:
    counted = {"memories": "memory_entries", "goals": "aktivierte_ziele"}
    return Decision(
        choice={key: len(_listed(run.state, field)) for key, field in counted.items() if field in run.state}
        | {"query_source": run.state.get("suchtext_herkunft")}
    )


def read_emotionale_gravitation(run: NodeRun) -> Decision:
    if not (points := _listed(run.state, "emotionale_gravitationspunkte")):
        return Decision(unchosen={"leading_emotion": Unchosen.IDLE})
    leading = value_at(run.state, "nova_emotions_verlauf.0.emotion")
    return Decision(choice={"points": len(points), "leading_emotion": leading})


def read_reducer(run: NodeRun) -> Decision:
    if not (found := _listed(run.state, "memory_entries_raw")):
        return Decision(unchosen={"memories": Unchosen.IDLE})
    return Decision(choice={"found": len(found), "memories": len(_listed(run.state, "memory_entries"))})


def read_router(run: NodeRun) -> Decision:
    """Read the router's choices. Its fallback leaves the same state as a real choice, so it is recorded as one."""
    keys = ("momentum", "needs_memory", "needs_web", "needs_timeline")
    action = run.state.get("management_action")
    return Decision(choice={"action": "none" if action == "" else action} | {key: run.state.get(key) for key in keys})


def read_planner(run: NodeRun) -> Decision:
    if failures := _new_annotations(run, "Planner"):
        return Decision(outcome=Outcome.FAILED, reason="\n".join(failures))
    if agent := run.state.get("agent_name"):
        return Decision(choice={"agent": agent})
    if result := value_at(run.state, "agent_results.-1"):
        choice = {"status": value_at(result, "status"), "context_cut": run.state.get("task_context_cut")}
        return Decision(choice=choice, reason=_why_not_done(result))
    if targets := [
        value_at(write, "ziel") for write in _listed(run.state, "pending_writes")[len(run.before.targets) :]
    ]:
        return Decision(choice={"targets": targets})
    return Decision(unchosen={"agent": Unchosen.IDLE})


def read_agent_dispatch(run: NodeRun) -> Decision:
    if len(_listed(run.state, "agent_results")) <= run.before.results:
        return Decision(unchosen={"agent": Unchosen.IDLE})
    result = value_at(run.state, "agent_results.-1")
    status = value_at(result, "status")
    return Decision(
        choice={"agent": value_at(result, "agent_name"), "status": status},
        reason=_why_not_done(result),
        outcome=Outcome.FAILED if status == "fehler" else None,
    )


def read_gv_node(run: NodeRun) -> Decision:
    detail = run.state.get("gv_detail")
    planning = value_at(detail, "vorausdenken")
    planned = {key: value for key, field in _PLANNED.items() if (value := value_at(detail, field))}
    ran = planning == "gelaufen"
    ratings = value_at(detail, "repertoire")
    ratings = ratings if isinstance(ratings, Mapping) else {}
    reason = value_at(detail, "impuls") if "strategy" in planned else None
    if ran and "strategy" not in planned:
        reason = value_at(detail, "korridor_verstoesse") or None
    return Decision(
        choice={"cluster": value_at(detail, "cluster"), "sector": value_at(detail, "sektor_name"), "planning": planning}
        | planned,
        unchosen={key: Unchosen.FALLBACK if ran else Unchosen.IDLE for key in _PLANNED if key not in planned},
        offered={
            "strategy": [code for code, rating in ratings.items() if rating != "unpassend"],
            "strategy.fitting": [code for code, rating in ratings.items() if rating in ("kern", "passt")],
        },
        reason=reason,
        outcome=Outcome.FALLBACK if ran and "strategy" not in planned else None,
    )


def read_haltungsraum(run: NodeRun) -> Decision:
    stances = {name: value_at(run.state, f"haltung.werte.{name}") for name in _STANCES}
    if not any(stances.values()):
        return Decision(unchosen=dict.fromkeys(_STANCES, Unchosen.FALLBACK))
    causes = [
        f"{name}: {value_at(stance, 'art')} ({cause})"
        for name, stance in stances.items()
        if (cause := value_at(stance, "ausloeser"))
    ]
    return Decision(
        choice={name: value_at(stance, "ergebnis") for name, stance in stances.items()}, reason="; ".join(causes)
    )


def read_verfasser(run: NodeRun) -> Decision:
    judgement = run.state.get("einwandsurteil")
    if not value_at(judgement, "geliefert"):
        return Decision(unchosen={"objection": Unchosen.FALLBACK})
    fields = {"objection": "bewertung", "objection_source": "quelle", "objection_strength": "staerke"}
    return Decision(
        choice={key: value_at(judgement, field) for key, field in fields.items()},
        reason=value_at(judgement, "geprueft"),
    )


def read_responder(run: NodeRun) -> Decision:
    layers = [layer for layer in _LAYERS if value_at(run.state, f"internal.character.{layer}")]
    return Decision(choice={"layers": layers, "model": run.state.get("model")})


def read_thinker(run: NodeRun) -> Decision:
    if gave_up := _new_annotations(run, _THINKER_GAVE_UP):
        return Decision(
            choice={"retry": bool(run.state.get("self_trigger"))},
            unchosen={"check": Unchosen.FALLBACK},
            reason=gave_up[0],
            outcome=Outcome.FALLBACK,
        )
    if run.state.get("response") != run.before.response:
        issues = [issue.removeprefix(_THINKER_ISSUE) for issue in _new_annotations(run, _THINKER_ISSUE)]
        return Decision(choice={"check": "corrected"}, reason="\n".join(issues))
    if run.state.get("token_total") != run.before.tokens:
        # Not "confirmed": a Thinker that ran out of rounds looks the same.
        return Decision(choice={"check": "checked"})
    return Decision(unchosen={"check": Unchosen.IDLE})


def read_tribunal(run: NodeRun) -> Decision:
    """Read the votes that the step `tribunal` casts, or the verdict that the step `evaluate` makes of them."""
    votes = _listed(run.state, "tribunal_votes")
    unreadable = [vote for vote in votes if str(value_at(vote, "reasoning")).startswith(_UNREADABLE_VOTE)]
    if run.step == "evaluate":
        verdict = run.state.get("tribunal_verdict")
        objections = sum(value_at(vote, "vote") != "ok" for vote in votes)
        # An unreadable vote counts as ok. Two objections make a warning, so the ok may rest on such votes alone.
        if verdict == "ok" and unreadable and len(unreadable) + objections >= 2:
            return Decision(unchosen={"verdict": Unchosen.FALLBACK}, reason=value_at(unreadable[0], "reasoning"))
        return Decision(choice={"verdict": verdict}, reason=run.state.get("tribunal_summary"))
    dissent = [vote for vote in votes if value_at(vote, "vote") != "ok" or vote in unreadable]
    return Decision(
        choice={value_at(vote, "agent"): value_at(vote, "vote") for vote in votes if vote not in unreadable},
        unchosen={value_at(vote, "agent"): Unchosen.FALLBACK for vote in unreadable},
        reason="\n".join(f"[{value_at(vote, 'agent')}] {value_at(vote, 'reasoning')}" for vote in dissent),
    )


def read_corrector(run: NodeRun) -> Decision:
    choice = {"correction": run.state.get("correction_round")}
    return Decision(choice=choice, reason=run.state.get("tribunal_summary"))


def read_salience(run: NodeRun) -> Decision:
    writes = _listed(run.state, "pending_writes")[len(run.before.targets) :]
    scores = [score for write in writes if (score := value_at(write, "daten.salienz_obj.salienz")) is not None]
    side = "user" if run.state.get("graph_rolle") == "human" else "agent"
    if not scores:
        return Decision(side=side, unchosen={"salience": Unchosen.FALLBACK})
    return Decision(side=side, choice={"salience": max(scores), "segments": len(scores)})


def read_dispatcher(run: NodeRun) -> Decision:
    if not run.before.targets:
        return Decision(unchosen={"targets": Unchosen.IDLE})
    added = _listed(run.state, "agent_results")[run.before.results :]
    triggers = [value_at(result, "meta.trigger") for result in added if value_at(result, "agent_name") == "delegation"]
    return Decision(choice={"targets": list(dict.fromkeys(run.before.targets)), "delegation": value_at(triggers, "0")})


def _why_not_done(result: object) -> object:
    return value_at(result, "korrektur.beleg") or value_at(result, "fehler")


def _new_annotations(run: NodeRun, prefix: str | tuple[str, ...]) -> list[str]:
    added = _listed(run.state, "node_annotations")[run.before.annotations :]
    return [note for note in added if isinstance(note, str) and note.startswith(prefix)]


def _listed(state: Mapping[str, Any], key: str) -> Sequence[Any]:
    value = state.get(key)
    return value if isinstance(value, list | tuple) else ()


def read_perzeption(run: NodeRun) -> Decision:
    return _emotion_in_state(run, Side.AGENT if run.step == "perzeption_assistant" else Side.USER, _PERCEIVED)


def read_ei_calc(run: NodeRun) -> Decision:
    if run.step == "ei_calc_persist":
        return _emotion_in_state(run, Side.AGENT, _SETTLED_BY_EI_CALC)
    if run.state.get("ei_calc_rolle") != "character":
        return _emotion_in_state(run, Side.USER, _SETTLED_BY_EI_CALC)
    # This runs before the reply, so it is not yet Nova's `emotion`: Perzeption later finds that in the reply.
    leading = value_at(run.state, "nova_emotions_verlauf.0")
    return Decision(
        choice={
            "leading_emotion": value_at(leading, "emotion"),
            "leading_weight": value_at(leading, "gewicht"),
            "conflict": run.state.get("nova_emotion_konflikt"),
        }
    )


def read_db_zugriff(run: NodeRun) -> Decision:
    """Read what triggered the turn. In an impulse or a retry, the user's values are only a copy of Nova's."""
    payload = run.state.get("event_payload")
    trigger = run.state.get("event_source")
    if value_at(payload, "thinker_unsicher_retry"):
        trigger = "retry"
    elif value_at(payload, "reiz_herkunft") == "eigener_impuls":
        trigger = "impulse"
    copied = () if run.state.get("event_source", "user") == "user" else _EMOTION_FIELDS
    return Decision(choice={"trigger": trigger}, unchosen={USER_KEY_PREFIX + key: Unchosen.COPY for key in copied})


def read_entry(art: Art, node: str, content: Mapping[str, Any]) -> Decision | None:
    """Find the choices that the host's own log holds."""
    if art is Art.TURN_ROH:
        return _emotions_in_turn_roh(content)
    if node == "gv_node" and content.get("schritt") == "landschaft":
        return Decision(choice={"cluster": content.get("cluster")})
    return None


def _emotions_in_turn_roh(turn_roh: Mapping[str, Any]) -> Decision:
    nova = _emotion_choices(turn_roh.get("nova_emotion"), Side.AGENT, _EMOTION_FIELDS)
    user = _emotion_choices(turn_roh.get("user_emotion"), Side.USER, _EMOTION_FIELDS)
    choice = {**nova.choice, **fingerprint(turn_roh.get("response"))}
    if turn_roh.get("herkunft") == "eigener_impuls":
        choice["trigger"] = "impulse"
        user = Decision(unchosen=dict.fromkeys(_EMOTION_FIELDS, Unchosen.COPY))
    return Decision(
        choice=choice | {USER_KEY_PREFIX + key: value for key, value in user.choice.items()},
        unchosen={**nova.unchosen} | {USER_KEY_PREFIX + key: why for key, why in user.unchosen.items()},
    )


def _emotion_in_state(run: NodeRun, side: Side, keys: Iterable[str]) -> Decision:
    if side is Side.USER and run.state.get("event_source", "user") != "user":
        return Decision(side=side, unchosen=dict.fromkeys(keys, Unchosen.COPY))
    return _emotion_choices(
        value_at(run.state, "external.emotion" if side is Side.USER else "internal.emotion"), side, keys
    )


def _emotion_choices(emotion: object, side: Side, keys: Iterable[str]) -> Decision:
    values = {key: value_at(emotion, _EMOTION_FIELDS[key]) for key in keys}
    unchosen = {}
    fell_back = value_at(emotion, "prompt_topic") == "" and all(
        value_at(emotion, field) == default for field, default in _FALLBACK_EMOTION.items()
    )
    if fell_back:
        # Nova's vector comes from her earlier turns; the user's takes in the default emotion.
        unchosen = {key: Unchosen.FALLBACK for key in values if key != "vector" or side is Side.USER}
    if "vector" in values and value_at(emotion, "emotions_vector_quelle") == "zu_wenig_turns":
        unchosen["vector"] = Unchosen.FALLBACK
    return Decision(
        side=side,
        choice={key: value for key, value in values.items() if key not in unchosen},
        unchosen=unchosen,
        outcome=Outcome.FALLBACK if fell_back else None,
    )
