"""Words things as Nova would say them, from `sentences.toml`."""

import tomllib
from importlib.resources import files

SENTENCES = tomllib.loads((files(__package__) / "sentences.toml").read_text(encoding="utf-8"))


def sentences_for(action: str) -> dict[str, str]:
    """Return the guard's sentences for one of her actions, under their keys."""
    thing, verb = action.split("_")
    words = {"thing": SENTENCES["things"][thing], "done": SENTENCES["done"][verb]}
    said = {key: sentence.format(**words) for key, sentence in SENTENCES["facts"].items()}
    said |= {"not_run": SENTENCES["declined"]} if verb == "auftrag" else {}
    return {f"{action}.{key}": sentence for key, sentence in said.items()}
