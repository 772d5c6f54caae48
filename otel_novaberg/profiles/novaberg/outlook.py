"""How Nova words her intentions, and what counts as an objection or as feedback."""

from otel_novaberg.model.outlook import Outlook, Reaction, Wording

OUTLOOK = Outlook(
    objections={"verdict": ("warnung", "ablehnen")},
    replies={"responder": "response", "corrector": "response"},
    # Sadness or stress is about the user's life, not about the reply.
    reaction=Reaction(
        dimension="emotion",
        approving=("begeisterung", "freude", "dankbarkeit", "zufriedenheit"),
        disapproving=("frustration", "enttaeuschung", "wut", "aerger"),
    ),
    levers={"strategy": "weights", "emotion": "shift"},
    wording=Wording(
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
