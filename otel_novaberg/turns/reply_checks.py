"""The guard's checks of a turn's replies, and the words for what became of a reply."""

from collections.abc import Iterable

from otel_novaberg.model.record import FALSE_CLAIM, REPLY_CHECK, Kind
from otel_novaberg.store.connection import Row
from otel_novaberg.support.formatting import counted

_FATES = {
    "passed": "The reply went out.",
    "unchecked": "The check failed, and the reply went out.",
    "flagged": "The reply was flagged, but the guard did not hold it.",
    "sent_back": "The reply was held and sent back to the model.",
    "replaced": "The reply was held, and the user got the facts.",
    "dropped": "The text stood beside a request for tools, and was dropped.",
}


def fate_of(verdict: object) -> str:
    return _FATES.get(str(verdict), f"The verdict on the reply was {verdict}.")


def is_the_guards(span: Row) -> bool:
    return span["kind"] == Kind.SEARCH and span["step"] in (REPLY_CHECK, FALSE_CLAIM)


def reply_checks(spans: Iterable[Row]) -> list[Row]:
    """Return the checks among a turn's *spans*. The rows of a check's false claims follow its own."""
    checks: list[Row] = []
    for span in filter(is_the_guards, spans):
        said = span["choice"]
        if span["step"] == REPLY_CHECK:
            checks.append(
                {"time": span["time"], "verdict": said.get("verdict"), "claims": said.get("claims"), "false_claims": []}
            )
        elif checks:
            checks[-1]["false_claims"].append({"tools": said.get("actions", []), "about": span["about"]})
    return checks


def check_in_words(check: Row) -> str:
    false = [
        (" or ".join(claim["tools"]) or "a statement on the log") + "".join(f" about {each}" for each in claim["about"])
        for claim in check["false_claims"]
    ]
    verdict, claims = check["verdict"], check["claims"]
    if false:
        return f"{counted(len(false), 'false claim')} of {claims}: {'; '.join(false)}. {fate_of(verdict)}"
    if verdict == "passed":
        return (f"{counted(claims, 'claim')}, none found false. " if claims else "No claim. ") + fate_of(verdict)
    # A reply without a false claim is held only where its check has failed.
    return ("" if verdict == "unchecked" else "The check failed. ") + fate_of(verdict)
