"""Compares what a release gave with what today's code gives. A new key is no difference."""

import math
import re
from collections import Counter
from datetime import datetime, timedelta

# The keys of these mappings are recorded values, so a new one is a changed result.
_DATA = re.compile(r"/(choice|unchosen|\w*counts(/\w+)?)$")
# An answer's sentences may be reworded and added to. Their figures, and the lines that quote rows, must stay.
_WORDING = re.compile(r"/(text|headline|notes)$")
_REREAD = re.compile(r"\s*In \d+ \w+ (?:of these|davon)[^.]*\.|\s*(?:Read as|Gelesen als): .*")
_FIGURES_AND_ROWS = re.compile(r"^- .*|\d+", re.MULTILINE)


def differences(then, now, path=""):
    """Return a line for each part of *then* that *now* lacks or has changed."""
    if isinstance(then, dict) and isinstance(now, dict):
        found = [f"{path}/{key} is gone" for key in then if key not in now]
        if _DATA.search(path):
            found += [f"{path}/{key} is new" for key in now if key not in then]
        return found + [
            line for key in then if key in now for line in differences(then[key], now[key], f"{path}/{key}")
        ]
    if path.endswith("/reading") and isinstance(now, str):
        return []
    if (
        path.endswith(("/since", "/until")) and then and now and "now" not in (then, now)
    ):  # 0.2.0 began five minutes before the log
        is_close = abs(datetime.fromisoformat(then) - datetime.fromisoformat(now)) <= timedelta(minutes=5)
        return [] if is_close else [f"{path} was {then!r}, and is {now!r}"]
    if _WORDING.search(path) and re.search(r"^/search |: .*\(|^/without a store", path):
        old, new = (
            Counter(_FIGURES_AND_ROWS.findall(_REREAD.sub("", "\n".join([text] if isinstance(text, str) else text))))
            for text in (then, now)
        )
        return [f"{path} was {then!r}, and is {now!r}"] if old - new else []
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        pairs = enumerate(zip(then, now, strict=True))
        return [line for index, pair in pairs for line in differences(*pair, f"{path}/{index}")]
    if then == now or (isinstance(then, float) and isinstance(now, float) and math.isclose(then, now)):
        return []
    return [f"{path} was {then!r}, and is {now!r}"]
