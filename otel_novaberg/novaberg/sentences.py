"""Words the facts about her agents' runs as Nova would say them, since they take the place of her reply."""

# By the two parts of an action's name, as in `termin_eintragen`.
_THINGS = {
    "termin": "den Termin",
    "notiz": "die Notiz",
    "direktive": "die Direktive",
    "charakterzug": "den Charakterzug",
    "ordner": "den Ordner",
}
_DONE = {
    "eintragen": "eingetragen",
    "anlegen": "angelegt",
    "freigeben": "freigegeben",
    "aendern": "geändert",
    "loeschen": "gelöscht",
    "auftrag": "bearbeitet",
}
_SENTENCES = {
    "succeeded": "Ich habe {thing} {done}.",
    "disputed": "Ich habe {thing} {done}.",  # her agents tell their own status, so there is no doubt
    "failed": "Es gab einen Fehler, deshalb habe ich {thing} nicht {done}.",
    "not_run": "Ich habe {thing} nicht {done}.",
    "waiting": "Ich habe {thing} noch nicht {done}, weil ich erst deine Antwort brauche.",
    "unknown": "Ich kann nicht bestätigen, dass ich {thing} {done} habe.",
    "no_call": "Ich habe {thing} gerade nicht {done}.",
    "no_record": "Ich kann nicht bestätigen, dass ich {thing} früher {done} habe.",
}
_DECLINED = "Diesen Auftrag konnte ich so nicht annehmen."


def sentences_for(action: str) -> dict[str, str]:
    """Return the guard's sentences for one of her actions, under their keys."""
    thing, verb = action.split("_")
    said = {key: sentence.format(thing=_THINGS[thing], done=_DONE[verb]) for key, sentence in _SENTENCES.items()}
    said |= {"not_run": _DECLINED} if verb == "auftrag" else {}
    return {f"{action}.{key}": sentence for key, sentence in said.items()}
