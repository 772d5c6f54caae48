"""The values that Novaberg has on offer."""

from otel_novaberg.model.profile import Dimension

STRATEGY_BY_CODE = {
    "Sa": "sachbeitrag",
    "So": "selbstoffenbarung",
    "Sp": "spiegelung",
    "Im": "impuls",
    "Pw": "perspektivwechsel",
    "Be": "bestaetigung",
    "Pr": "praesenz",
}

_NEGATIVE_EMOTIONS = (
    *("stress", "unsicherheit", "verzweiflung", "traurigkeit"),
    *("frustration", "enttaeuschung", "wut", "aerger"),
)
_DOWNWARD_VECTORS = ("einbruch", "spirale", "absturz")

DIMENSIONS = {
    "tone": Dimension(values=("empathisch", "sachlich", "kreativ", "direkt")),
    "dynamic": Dimension(
        values=("vertrauen", "distanz", "angriff", "hilfesuchend", "dankbar", "neutral"),
        never_promote=("angriff", "hilfesuchend"),
    ),
    "emotion": Dimension(
        values=(
            *("begeisterung", "freude", "dankbarkeit", "zufriedenheit", "ueberrascht", "verwundert"),
            *("hoffnung", "neugierig", "neutral", *_NEGATIVE_EMOTIONS),
        ),
        never_promote=_NEGATIVE_EMOTIONS,
    ),
    "vector": Dimension(
        values=("aufbluehen", "eskalation", "erholung", "stabilisierung", "plateau", "abkuehlung", *_DOWNWARD_VECTORS),
        never_promote=_DOWNWARD_VECTORS,
    ),
    "intent": Dimension(values=("smalltalk", "knowledge", "personal", "task", "creative", "meta")),
    "mode": Dimension(
        values=(
            *("fachgespraech", "philosophischer_austausch", "alltag", "arbeitsmodus", "emotional"),
            *("spielerisch", "lernmodus", "kreativ", "beratend", "berichtend"),
        )
    ),
    "style": Dimension(values=("locker", "formell", "fachlich", "emotional", "jugendlich", "neutral")),
    # Computed from the situation, so there is nothing for Nova to vary.
    "cluster": Dimension(
        values=(
            *("feuerwerk", "kissenschlacht", "werkstatt", "glut", "bier", "foyer", "regen"),
            *("schmollen", "nebel", "gewitter", "schlachtfeld", "beichte", "wartezimmer", "paradox"),
        ),
        variety=False,
    ),
    "strategy": Dimension(values=tuple(STRATEGY_BY_CODE.values()), aliases=STRATEGY_BY_CODE),
    "purpose": Dimension(values=("teilen", "lenken", "halten", "saeen")),
    "vehicle": Dimension(values=("aussage", "frage", "schweigen"), variety=False),
    # Later rounds judge a reply that was already corrected.
    "verdict": Dimension(values=("ok", "warnung", "ablehnen"), per_turn="first", variety=False),
}
