"""Words what the user must hear about their rules: what has ended or is back, and which rule they mean."""

from collections.abc import Mapping, Sequence

from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.reflection.wording import is_for_any_reply, sentence
from otel_novaberg.search.quoting import quoted

_QUOTED_CHARS = 300


def ended(profile: Profile, old: Sequence[Intention], new: Intention | None = None) -> str:
    """Say that the *old* rules have ended or were replaced by *new*, and how to undo that."""
    if not old:
        return ""
    kind, undo = "replaced" if new else "ended", sentence(profile, "undo")
    return sentence(profile, kind, old=_named(*old), new=new and _named(new), undo=undo)


def restored(profile: Profile, old: Sequence[Intention], given_up: Sequence[Intention]) -> str:
    return sentence(profile, "restored_in_place" if given_up else "restored", old=_named(*old), new=_named(*given_up))


def which_to_stop(profile: Profile, candidates: Mapping[int, Intention]) -> str:
    """Ask which rule is meant. The answer names a rule's lasting number, so it is understood without the question."""
    if not candidates:
        return ""
    rules = "; ".join(f"{number}: {_named(rule)}" for number, rule in candidates.items())
    return sentence(profile, "which", rules=rules, answer=sentence(profile, "stop_rule", number=min(candidates)))


def _named(*rules: Intention) -> str:
    return ", ".join(quoted(rule.then if is_for_any_reply(rule) else rule.text, _QUOTED_CHARS) for rule in rules)
