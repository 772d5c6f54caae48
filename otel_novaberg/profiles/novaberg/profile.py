"""Novaberg's nodes and paths."""

from otel_novaberg.model.profile import Node, Profile, TurnPath
from otel_novaberg.profiles.novaberg import halves, readers
from otel_novaberg.profiles.novaberg.dimensions import DIMENSIONS
from otel_novaberg.profiles.novaberg.outlook import OUTLOOK
from otel_novaberg.profiles.novaberg.readers import remember
from otel_novaberg.profiles.novaberg.vocabulary import VOCABULARY

_THE_ELEVEN = {
    "perzeption": Node(aliases=("perzeption_assistant",), read=halves.read_perzeption),
    "ei_calc": Node(aliases=("ei_calc_persist",), read=halves.read_ei_calc),
    "router": Node(read=readers.read_router),
    "planner": Node(remember=remember, read=readers.read_planner),
    "gv_node": Node(aliases=("gespraechsvektor",), read=readers.read_gv_node),
    "responder": Node(read=readers.read_responder),
    "thinker": Node(remember=remember, read=readers.read_thinker),
    "tribunal": Node(aliases=("evaluate",), read=readers.read_tribunal),
    "corrector": Node(read=readers.read_corrector),
    "salience": Node(aliases=("salienz",), remember=remember, read=readers.read_salience),
    "dispatcher": Node(remember=remember, read=readers.read_dispatcher),
}

# Recorded like the eleven, but coverage does not ask for them.
_OTHER_NODES = {
    "db_zugriff": Node(coverage=False, read=halves.read_db_zugriff),
    "enricher": Node(coverage=False, read=readers.read_enricher),
    "emotionale_gravitation": Node(coverage=False, read=readers.read_emotionale_gravitation),
    "reducer": Node(coverage=False, read=readers.read_reducer),
    "agent_dispatch": Node(coverage=False, remember=remember, read=readers.read_agent_dispatch),
    "haltungsraum": Node(coverage=False, read=readers.read_haltungsraum),
    "verfasser": Node(coverage=False, read=readers.read_verfasser),
}

_EVERY_TURN = tuple(node for node in _THE_ELEVEN if node not in ("planner", "corrector"))
_TASK_ACTIONS = ("agent", "resume", "create", "read", "update", "delete")

NOVABERG = Profile(
    name="novaberg",
    version="1",
    language="de",
    turn_id="turn_id",
    pair=("user_id", "character_id"),
    last_run={"graph_rolle": "character", "self_trigger": False},
    nodes=_THE_ELEVEN | _OTHER_NODES,
    paths={
        "conversation": TurnPath(nodes=_EVERY_TURN),
        "impulse": TurnPath(nodes=_EVERY_TURN, when=("db_zugriff.trigger=impulse", "dispatcher.trigger=impulse")),
        "task": TurnPath(
            nodes=(*_EVERY_TURN, "planner"),
            when=("planner", "agent_dispatch", *(f"router.action={action}" for action in _TASK_ACTIONS)),
        ),
        "correction": TurnPath(
            nodes=(*_EVERY_TURN, "corrector"),
            when=("corrector", "tribunal.verdict=warnung", "tribunal.verdict=ablehnen"),
        ),
        "retry": TurnPath(nodes=_EVERY_TURN, when=("db_zugriff.trigger=retry",)),
    },
    dimensions=DIMENSIONS,
    vocabulary=VOCABULARY,
    reflection=OUTLOOK,
    read_entry=halves.read_entry,
)
