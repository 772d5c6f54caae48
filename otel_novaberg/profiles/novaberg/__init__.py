"""Novaberg's profile: its nodes and paths, what counts as an objection or feedback, and how intentions are worded."""

from otel_novaberg.model.profile import Node, Profile, TurnPath
from otel_novaberg.model.profile_tables import IntentionWording, Reaction, ReflectionSettings
from otel_novaberg.profiles.novaberg import readers
from otel_novaberg.profiles.novaberg.dimensions import DIMENSIONS
from otel_novaberg.profiles.novaberg.readers import remember
from otel_novaberg.profiles.novaberg.vocabulary import VOCABULARY

_CORE_NODES = {
    "perzeption": Node(aliases=("perzeption_assistant",), read=readers.read_perzeption),
    "ei_calc": Node(aliases=("ei_calc_persist",), read=readers.read_ei_calc),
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

# These are recorded like the eleven core nodes, but coverage does not ask for them.
_OTHER_NODES = {
    "db_zugriff": Node(coverage=False, read=readers.read_db_zugriff),
    "enricher": Node(coverage=False, read=readers.read_enricher),
    "emotionale_gravitation": Node(coverage=False, read=readers.read_emotionale_gravitation),
    "reducer": Node(coverage=False, read=readers.read_reducer),
    "agent_dispatch": Node(coverage=False, remember=remember, read=readers.read_agent_dispatch),
    "haltungsraum": Node(coverage=False, read=readers.read_haltungsraum),
    "verfasser": Node(coverage=False, read=readers.read_verfasser),
}

_EVERY_TURN = tuple(node for node in _CORE_NODES if node not in ("planner", "corrector"))
_TASK_ACTIONS = ("agent", "resume", "create", "read", "update", "delete")

_REFLECTION = ReflectionSettings(
    objections={"verdict": ("warnung", "ablehnen")},
    replies={"responder": "response", "corrector": "response"},
    # Sadness or stress is about the user's life, not about the reply.
    reaction=Reaction(
        dimension="emotion",
        approving=("begeisterung", "freude", "dankbarkeit", "zufriedenheit"),
        disapproving=("frustration", "enttaeuschung", "wut", "aerger"),
    ),
    levers={"strategy": "weights", "emotion": "shift"},
    wording=IntentionWording(
        heading="[VORSAETZE]",
        dimensions={
            "tone": "Wenn es passt, möchte ich im Ton vielseitiger sein, auch einmal {values}.",
            "dynamic": "Wenn es passt, möchte ich mehr Seiten unserer Beziehung zeigen, etwa {values}.",
            "emotion": "Wenn es passt, möchte ich in mehr Stimmungen antworten, etwa {values}.",
            "vector": "Wenn es passt, möchte ich meiner Stimmung mehr Bewegung lassen, etwa {values}.",
            "intent": "Wenn es passt, möchte ich mit anderen Anliegen antworten, etwa {values}.",
            "mode": "Wenn es passt, möchte ich die Art des Gesprächs öfter wechseln, etwa zu {values}.",
            "style": "Wenn es passt, möchte ich abwechslungsreicher sprechen, auch einmal {values}.",
            "strategy": "Wenn es passt, möchte ich mehr aus meinem Repertoire schöpfen, etwa {values}.",
            "purpose": "Wenn es passt, möchte ich im Gespräch Verschiedenes wollen, auch einmal {values}.",
        },
        values={
            "sachbeitrag": "Sachbeitrag",
            "selbstoffenbarung": "Selbstoffenbarung",
            "spiegelung": "Spiegelung",
            "impuls": "Impuls",
            "perspektivwechsel": "Perspektivwechsel",
            "bestaetigung": "Bestätigung",
            "praesenz": "Präsenz",
            "begeisterung": "Begeisterung",
            "freude": "Freude",
            "dankbarkeit": "Dankbarkeit",
            "zufriedenheit": "Zufriedenheit",
            "hoffnung": "Hoffnung",
            "ueberrascht": "Überraschung",
            "verwundert": "Verwunderung",
            "neugierig": "Neugier",
            "saeen": "säen",
        },
    ),
)

NOVABERG = Profile(
    name="novaberg",
    version="1",
    language="de",
    turn_id="turn_id",
    pair=("user_id", "character_id"),
    last_run={"graph_rolle": "character", "self_trigger": False},
    nodes=_CORE_NODES | _OTHER_NODES,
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
    reflection=_REFLECTION,
    read_entry=readers.read_entry,
)
