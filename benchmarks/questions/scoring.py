"""Whether an answer says what the true history says."""

from typing import Any

RIGHT, DECLINED, WRONG = "right", "declined", "wrong"

Item = dict[str, Any]


def judged(item: Item, answer: dict[str, Any] | None, reading: str = "", among: list[str] | None = None) -> str:
    """The caller says beforehand how it will read the answer.

    *reading* is `no_if_found`, `least`, `sum`, `how_many`, or `first_is_more`. *among* names the groups to look at.
    """
    is_answered = answer is not None and answer["status"] in ("found", "none")
    if item["type"] == "unanswerable":
        return WRONG if is_answered else RIGHT
    if not is_answered:
        return DECLINED
    return RIGHT if _says(item, answer, reading, among) else WRONG


def _says(item: Item, answer: dict[str, Any], reading: str, among: list[str] | None) -> bool:
    truth = item["answer"]
    groups = answer.get("groups") or next(iter(answer["counts"].values()), {})
    groups = {name: count for name, count in groups.items() if count and name in (among or groups)}
    match item["type"]:
        case "yes_no" if reading == "first_is_more":
            return (groups.get(among[0], 0) > groups.get(among[1], 0)) == truth
        case "number" if reading == "sum":
            return sum(groups.values()) == truth
        case "number" if reading == "how_many":
            return len(groups) == truth
        case "yes_no":
            return ((answer["status"] == "found") != (reading == "no_if_found")) == truth
        case "number":
            return (answer["matches"] if answer.get("value") is None else answer["value"]) == truth
        case "names":
            return set(truth) == set(answer["never_used"] if reading == "never" else groups)
        case "top":
            extreme = (min if reading == "least" else max)(groups.values(), default=None)
            return set(truth) == {name for name, count in groups.items() if count == extreme}
        case _:
            cited = [row["turn_id"] for row in answer["rows"]]
            return cited[:1] == [truth] if reading == "first" else cited[-1:] == ([truth] if truth else [])
