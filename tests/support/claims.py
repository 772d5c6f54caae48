"""A scripted model for `check_reply`."""

import re


def read_objections(prompt, schema):
    """Take "3 Mal" in a reply for the claim that the tribunal objected so often. Any other request is declined."""
    objected = [{"key": "verdict", "value": ["warnung", "ablehnen"]}]
    if schema["title"] != "claims":
        return {"answerable": False}
    counts = re.finditer(r"(\d+) Mal", prompt)
    return {"statements": [{"quote": n[0], "where": objected, "happened": True, "count": int(n[1])} for n in counts]}
