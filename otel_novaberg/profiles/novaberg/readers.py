"""What each of Novaberg's nodes chose. An unchanged state proves nothing here: a default can be a choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from otel_novaberg.model.profile import NodeRun
from otel_novaberg.model.record import Decision, Outcome, Unchosen
from otel_novaberg.support.lookup import lookup

_PLANNED = {"strategy": "strategie", "purpose": "absicht", "vehicle": "vehikel"}
_LAYERS = ("core", "adaptive", "relationship", "intentions", "emotions")
_STANCES = ("umfang", "fragen", "naehe", "waerme", "draengen")
_UNREADABLE_VOTE = "Parsing-Fehler"
_THINKER_GAVE_UP = ("[Thinker] Doppel-Fehlschlag", "[Thinker] Nachfass erschoepft")
_THINKER_ISSUE = "[Thinker/Issue] "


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
        targets=[lookup(write, "ziel") for write in _listed(state, "pending_writes")],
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
    leading = lookup(run.state, "nova_emotions_verlauf.0.emotion")
    return Decision(choice={"points": len(points), "leading_emotion": leading})


def read_reducer(run: NodeRun) -> Decision:
    if not (found := _listed(run.state, "memory_entries_raw")):
        return Decision(unchosen={"memories": Unchosen.IDLE})
    return Decision(choice={"found": len(found), "memories": len(_listed(run.state, "memory_entries"))})


def read_router(run: NodeRun) -> Decision:
    """The router's fallback leaves the same state as a real choice, so it is recorded as one."""
    keys = ("momentum", "needs_memory", "needs_web", "needs_timeline")
    action = run.state.get("management_action")
    return Decision(choice={"action": "none" if action == "" else action} | {key: run.state.get(key) for key in keys})


def read_planner(run: NodeRun) -> Decision:
    if failures := _new_annotations(run, "Planner"):
        return Decision(outcome=Outcome.FAILED, reason="\n".join(failures))
    if agent := run.state.get("agent_name"):
        return Decision(choice={"agent": agent})
    if result := lookup(run.state, "agent_results.-1"):
        choice = {"status": lookup(result, "status"), "context_cut": run.state.get("task_context_cut")}
        return Decision(choice=choice, reason=_why_not_done(result))
    if targets := [lookup(write, "ziel") for write in _listed(run.state, "pending_writes")[len(run.before.targets) :]]:
        return Decision(choice={"targets": targets})
    return Decision(unchosen={"agent": Unchosen.IDLE})


def read_agent_dispatch(run: NodeRun) -> Decision:
    if len(_listed(run.state, "agent_results")) <= run.before.results:
        return Decision(unchosen={"agent": Unchosen.IDLE})
    result = lookup(run.state, "agent_results.-1")
    status = lookup(result, "status")
    return Decision(
        choice={"agent": lookup(result, "agent_name"), "status": status},
        reason=_why_not_done(result),
        outcome=Outcome.FAILED if status == "fehler" else None,
    )


def read_gv_node(run: NodeRun) -> Decision:
    detail = run.state.get("gv_detail")
    planning = lookup(detail, "vorausdenken")
    planned = {key: value for key, field in _PLANNED.items() if (value := lookup(detail, field))}
    ran = planning == "gelaufen"
    ratings = lookup(detail, "repertoire")
    ratings = ratings if isinstance(ratings, Mapping) else {}
    reason = lookup(detail, "impuls") if "strategy" in planned else None
    if ran and "strategy" not in planned:
        reason = lookup(detail, "korridor_verstoesse") or None
    return Decision(
        choice={"cluster": lookup(detail, "cluster"), "sector": lookup(detail, "sektor_name"), "planning": planning}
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
    stances = {name: lookup(run.state, f"haltung.werte.{name}") for name in _STANCES}
    if not any(stances.values()):
        return Decision(unchosen=dict.fromkeys(_STANCES, Unchosen.FALLBACK))
    causes = [
        f"{name}: {lookup(stance, 'art')} ({cause})"
        for name, stance in stances.items()
        if (cause := lookup(stance, "ausloeser"))
    ]
    return Decision(
        choice={name: lookup(stance, "ergebnis") for name, stance in stances.items()}, reason="; ".join(causes)
    )


def read_verfasser(run: NodeRun) -> Decision:
    judgement = run.state.get("einwandsurteil")
    if not lookup(judgement, "geliefert"):
        return Decision(unchosen={"objection": Unchosen.FALLBACK})
    fields = {"objection": "bewertung", "objection_source": "quelle", "objection_strength": "staerke"}
    return Decision(
        choice={key: lookup(judgement, field) for key, field in fields.items()}, reason=lookup(judgement, "geprueft")
    )


def read_responder(run: NodeRun) -> Decision:
    layers = [layer for layer in _LAYERS if lookup(run.state, f"internal.character.{layer}")]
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
    """`tribunal` casts the votes, and `evaluate` makes a verdict of them."""
    votes = _listed(run.state, "tribunal_votes")
    unreadable = [vote for vote in votes if str(lookup(vote, "reasoning")).startswith(_UNREADABLE_VOTE)]
    if run.step == "evaluate":
        verdict = run.state.get("tribunal_verdict")
        objections = sum(lookup(vote, "vote") != "ok" for vote in votes)
        # An unreadable vote counts as ok. Two objections make a warning, so the ok may rest on such votes alone.
        if verdict == "ok" and unreadable and len(unreadable) + objections >= 2:
            return Decision(unchosen={"verdict": Unchosen.FALLBACK}, reason=lookup(unreadable[0], "reasoning"))
        return Decision(choice={"verdict": verdict}, reason=run.state.get("tribunal_summary"))
    dissent = [vote for vote in votes if lookup(vote, "vote") != "ok" or vote in unreadable]
    return Decision(
        choice={lookup(vote, "agent"): lookup(vote, "vote") for vote in votes if vote not in unreadable},
        unchosen={lookup(vote, "agent"): Unchosen.FALLBACK for vote in unreadable},
        reason="\n".join(f"[{lookup(vote, 'agent')}] {lookup(vote, 'reasoning')}" for vote in dissent),
    )


def read_corrector(run: NodeRun) -> Decision:
    choice = {"correction": run.state.get("correction_round")}
    return Decision(choice=choice, reason=run.state.get("tribunal_summary"))


def read_salience(run: NodeRun) -> Decision:
    writes = _listed(run.state, "pending_writes")[len(run.before.targets) :]
    scores = [score for write in writes if (score := lookup(write, "daten.salienz_obj.salienz")) is not None]
    side = "user" if run.state.get("graph_rolle") == "human" else "agent"
    if not scores:
        return Decision(side=side, unchosen={"salience": Unchosen.FALLBACK})
    return Decision(side=side, choice={"salience": max(scores), "segments": len(scores)})


def read_dispatcher(run: NodeRun) -> Decision:
    if not run.before.targets:
        return Decision(unchosen={"targets": Unchosen.IDLE})
    added = _listed(run.state, "agent_results")[run.before.results :]
    triggers = [lookup(result, "meta.trigger") for result in added if lookup(result, "agent_name") == "delegation"]
    return Decision(choice={"targets": list(dict.fromkeys(run.before.targets)), "delegation": lookup(triggers, "0")})


def _why_not_done(result: object) -> object:
    return lookup(result, "korrektur.beleg") or lookup(result, "fehler")


def _new_annotations(run: NodeRun, prefix: str | tuple[str, ...]) -> list[str]:
    added = _listed(run.state, "node_annotations")[run.before.annotations :]
    return [note for note in added if isinstance(note, str) and note.startswith(prefix)]


def _listed(state: Mapping[str, Any], key: str) -> Sequence[Any]:
    value = state.get(key)
    return value if isinstance(value, list | tuple) else ()
