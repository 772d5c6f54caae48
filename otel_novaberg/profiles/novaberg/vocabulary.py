"""What people call Novaberg's nodes and values. The search's glossary knows the everyday ones, such as emotions."""

from typing import Any

from otel_novaberg.model.profile_tables import Term, Vocabulary

_VOTES = ("ok", "warnung", "ablehnen")


def _term(de: str, en: str, **meaning: Any) -> Term:
    return Term(de=de.split(", ") if de else (), en=en.split(", ") if en else (), **meaning)


def _event(de: str, en: str, node: str, key: str | None = None, *values: str, witness: str | None = None) -> Term:
    return _term(de, en, node=node, key=key, values=values, event=True, witness=witness)


def _value(key: str, values: str, de: str, en: str) -> Term:
    return _term(de, en, key=key, values=values.split())


_NODES = (
    _term("Wahrnehmung", "perception", node="perzeption"),
    _term("emotionale Intelligenz, Emotionsberechnung", "emotional intelligence", node="ei_calc"),
    _term("Routing", "", node="router"),
    _term("Planer, Planung", "", node="planner"),
    _term("GV, GV Knoten, Gesprächsvektor", "conversation vector", node="gv_node"),
    _term("Denker", "", node="thinker"),
    _term("Prüfinstanz, inneres Gericht, Richter", "judges, jury", node="tribunal"),
    _term("Korrektor", "", node="corrector"),
    _term("", "composer, drafter", node="verfasser"),
    _term("Haltung", "stance", node="haltungsraum"),
)

_KEYS = (
    _term("Gesprächslandschaft, Landschaft", "landscape", key="cluster"),
    _term("Emotionsvektor, Stimmungsvektor, Vektor", "emotion vector, emotional vector", key="vector"),
    _term("Beziehungsdynamik, Beziehung", "relationship dynamic, relationship", key="dynamic"),
    _term("Absicht, Gesprächsabsicht", "", key="purpose"),
    _term("Vehikel", "", key="vehicle"),
    _term("Erregung", "arousal", key="arousal"),
    _term("Salienz, Salienzwert", "salience, salience score", node="salience", key="salience"),
    _term("Schwung", "momentum", node="router", key="momentum"),
    _term("Aktion", "action", node="router", key="action"),
    _term("Agent, Fachagent", "agent", node="planner", key="agent", witness="router"),
    _term("Werkzeug, Tool, Hilfsmittel", "tool", node="thinker", key="tool"),
    _term("Charakterschicht, Schicht", "layer, character layer", node="responder", key="layers"),
    _term("Jurist", "", node="tribunal", key="jurist"),
    _term("Psychologe, Psychologin", "psychologist", node="tribunal", key="psychologe"),
    _term("Ethik, Ethiker", "ethics, ethicist", node="tribunal", key="ethik"),
)

_VALUES = (
    *(_value(judge, vote, vote, "") for judge in ("jurist", "psychologe", "ethik") for vote in _VOTES),
    _value("strategy", "sachbeitrag", "", "factual contribution"),
    _value("strategy", "selbstoffenbarung", "", "self disclosure"),
    _value("strategy", "spiegelung", "spiegeln", "mirroring, mirror"),
    _value("strategy", "impuls", "", "impulse"),
    _value("strategy", "perspektivwechsel", "Perspektivenwechsel", "change of perspective, perspective shift"),
    _value("strategy", "bestaetigung", "bestätigen, bestärken", "affirmation, validation, confirmation, affirm"),
    _value("strategy", "praesenz", "", "presence"),
    _value("mode", "fachgespraech", "", "shop talk, expert talk"),
    _value("mode", "philosophischer_austausch", "philosophisch, philosophieren", "philosophical"),
    _value("mode", "alltag", "Alltagsmodus", "everyday"),
    _value("mode", "arbeitsmodus", "", "work mode, working mode"),
    _value("mode", "lernmodus", "", "learning mode"),
    _value("mode", "beratend", "Beratung, Beratungsmodus", "advisory, advising"),
    _value("mode", "berichtend", "", "reporting"),
    _value("vector", "aufbluehen", "aufgeblüht", "blossoming, flourishing"),
    _value("vector", "erholung", "erholt", "recovery"),
    _value("vector", "stabilisierung", "stabilisiert", "stabilisation, stabilization"),
    _value("vector", "abkuehlung", "abgekühlt", "cooling"),
    _value("vector", "einbruch", "eingebrochen", "slump"),
    _value("vector", "spirale", "Abwärtsspirale", "spiral"),
    _value("tool", "web_search", "Websuche, Internetsuche", "web search"),
    _value("tool", "memory_search", "Gedächtnissuche, Gedächtnis", "memory search, memory"),
    _value("tool", "timeline_search timeline_check", "Timeline, Kalender, Zeitleiste", "timeline, calendar"),
    *(_value("tool", tool, tool, "") for tool in ("timeline_search", "timeline_check", "web_fetch")),
)

_OBJECTING = (
    "Beanstandung, beanstanden, Einwand, einwenden, eingewendet, eingewandt, einzuwenden, Einspruch, Bedenken, "
    "bemängeln, kritisieren, Kritik, monieren, rügen, Rüge, meckern, Gemecker, mäkeln, nörgeln, motzen, auszusetzen, "
    "beschweren, Beschwerde, anecken, angeeckt, angemeckert, angekreidet, eingreifen, eingegriffen, eingeschritten, "
    "angeschlagen, protestieren, reklamieren, nicht einverstanden",
    "objection, object, complaint, complain, criticise, criticize, criticism, concern, flag, flagged, take issue, "
    "took issue, find fault, found fault, push back, pushed back, pushback, intervene, step in, stepped in, protest, "
    "disapprove, reservations",
)
_CORRECTING = (
    "Korrektur, korrigieren, Selbstkorrektur, berichtigen, nachbessern, nachgebessert, Nachbesserung, überarbeiten, "
    "Überarbeitung, verbessern, umschreiben, umgeschrieben, umformulieren, ausgebessert, revidieren",
    "correction, corrected, correcting, correct yourself, correct itself, correct anything, correct something, "
    "to correct, you correct, self correct, revise, revision, rewrite, rewrote, rewritten, rework, amend, fix",
)

# Where two share a word, the first is meant unless the question names the other's node.
_EVENTS = (
    _event(*_OBJECTING, "tribunal", "verdict", "warnung", "ablehnen"),
    _event("Warnung, warnen, verwarnen, Verwarnung", "warning, warn, caution", "tribunal", "verdict", "warnung"),
    _event(
        "Ablehnung, ablehnen, abgelehnt, lehnen, zurückgewiesen, zurückweisen, abgewiesen, verworfen, blockieren, "
        "geblockt, Veto, durchgefallen, abgeschmettert, kassieren, gestoppt",
        "rejection, reject, refuse, refusal, veto, block, turn down, turned down, shot down, thrown out",
        *("tribunal", "verdict", "ablehnen"),
    ),
    _event(
        "Freigabe, freigegeben, freigeben, durchgewunken, durchgewinkt, durchgelassen, durchgegangen, abgenickt, "
        "abgesegnet, genehmigen, akzeptieren, zugestimmt, einverstanden, in Ordnung, okay",
        "approval, approve, accept, pass, okay, wave through, waved through, sign off, signed off",
        *("tribunal", "verdict", "ok"),
    ),
    _event(*_CORRECTING, "corrector", witness="tribunal"),
    _event(
        "Korrektur, eingreifen, eingegriffen",
        "correction, intervene, step in, stepped in",
        "corrector",
        witness="tribunal",
    ),
    _event(*_CORRECTING, "thinker", "check", "corrected"),
    _event(
        "Websuche, googeln, im Internet, im Netz, im Web, online",
        "web search, the web, the internet, online, google",
        *("thinker", "tool", "web_search", "web_fetch"),
    ),
    _event("Einwandsurteile, Einwand", "objection", "verfasser", "objection"),
    _event("Aufgaben, Aufgabe, Auftrag, delegieren", "tasks, task, delegate", "planner", witness="router"),
    _event(
        "eigenen Impulse, eigener Impuls, Eigenimpuls, von dir aus, von selbst, unaufgefordert",
        "own impulse, unprompted, own initiative, own accord",
        *("db_zugriff", "trigger", "impulse"),
    ),
    _event("Wiederholung, zweiter Anlauf, neuer Anlauf", "retry, second attempt", "db_zugriff", "trigger", "retry"),
)

VOCABULARY = Vocabulary(
    terms=(*_EVENTS, *_NODES, *_KEYS, *_VALUES),
    manner=("cluster", "strategy", "tone"),
    needs_key=("cluster", "vehicle", "purpose", "intent", "sector"),
)
