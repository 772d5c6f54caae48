"""What people call Novaberg's nodes, keys and events in the slots of an exact form."""

from otel_novaberg.model.profile_tables import Term, Vocabulary

_OBJECTING = ("warnung", "ablehnen")

# An answer calls an event by its first word.
_EVENTS = (
    Term(
        node="tribunal", key="verdict", values=_OBJECTING, de=("Beanstandung", "Einwand"), en=("objection",), event=True
    ),
    Term(node="tribunal", key="verdict", values=("warnung",), de=("Warnung",), en=("warning",), event=True),
    Term(node="tribunal", key="verdict", values=("ablehnen",), de=("Ablehnung",), en=("rejection",), event=True),
    Term(node="corrector", de=("Korrektur",), en=("correction",), event=True, witness="tribunal"),
    Term(node="db_zugriff", key="trigger", values=("impulse",), de=("Eigenimpuls",), en=("own impulse",), event=True),
)
_NODES = (
    Term(node="perzeption", de=("Wahrnehmung",), en=("perception",)),
    Term(node="planner", de=("Planer",), witness="router"),
    Term(node="gv_node", de=("Gesprächsvektor",)),
    Term(node="corrector", de=("Korrektor",)),
)
_KEYS = (
    Term(key="tone", de=("Ton", "Töne"), en=("tones",)),
    Term(key="emotion", de=("Emotionen", "Gefühl", "Gefühle"), en=("emotions",)),
    Term(key="strategy", de=("Strategie", "Strategien"), en=("strategies",)),
    Term(key="style", de=("Stil", "Stile"), en=("styles",)),
    Term(key="mode", de=("Modus", "Modi"), en=("modes",)),
    Term(key="verdict", de=("Urteil", "Urteile"), en=("verdicts",)),
    Term(key="cluster", de=("Gesprächslandschaft",), en=("landscape",)),
    Term(key="dynamic", de=("Beziehungsdynamik",)),
    Term(key="vector", de=("Emotionsvektor",)),
    Term(key="purpose", de=("Absicht",)),
    Term(node="planner", key="agent", de=("Fachagent",), witness="router"),
)

VOCABULARY = Vocabulary(
    terms=(*_EVENTS, *_NODES, *_KEYS),
    manner=("tone", "emotion"),
    needs_key=("cluster", "vehicle", "purpose", "intent", "sector"),
)
