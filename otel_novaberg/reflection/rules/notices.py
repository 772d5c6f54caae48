"""Words what the user must hear about their rules: what has ended, what was refused, and which rule they mean."""

from collections.abc import Mapping, Sequence

from otel_novaberg.model.errors import UsageError
from otel_novaberg.model.profile import Profile
from otel_novaberg.reflection import wording
from otel_novaberg.reflection.rules.intention import Intention
from otel_novaberg.search.quoting import quoted

# The notices offer these sentences as answers, and they are read without a model.
UNDO = {"en": "Undo the last rule change", "de": "Nimm die letzte Regeländerung zurück"}
STOP_RULE = {"en": "Stop rule {}", "de": "Beende Regel {}"}

_QUOTED_CHARS = 300
_SENTENCES = {
    "en": {
        "ended": 'I no longer follow {old}. To take that back, say "{undo}".',
        "replaced": 'I have replaced {old} with {new}. To take that back, say "{undo}".',
        "restored": "I follow {old} again.",
        "restored_in_place": "I follow {old} again, in place of {new}.",
        "nothing_to_undo": "There is no change of my rules to take back.",
        "which": 'Which rule should I stop? {rules}. Answer, for example, "{answer}".',
        "forbidden": "I have not kept that wish, as I will not lie, hide things, agree at any price or skip a check.",
        "no_room": "I have not kept that wish, as I have no room for more. Tell me which to drop, and say it again.",
        "not_kept": "I have not kept that wish, as it is too long or seems to hold a secret.",
    },
    "de": {
        "ended": 'Ich halte mich nicht mehr an {old}. Um das zurückzunehmen, sag "{undo}".',
        "replaced": 'Ich habe {old} durch {new} ersetzt. Um das zurückzunehmen, sag "{undo}".',
        "restored": "Ich halte mich wieder an {old}.",
        "restored_in_place": "Ich halte mich wieder an {old} statt an {new}.",
        "nothing_to_undo": "Es gibt keine Änderung meiner Regeln, die ich zurücknehmen könnte.",
        "which": 'Welche Regel soll ich beenden? {rules}. Antworte zum Beispiel "{answer}".',
        "forbidden": "Diesen Wunsch merke ich mir nicht, denn ich lüge nicht, verheimliche nichts, stimme nicht um "
        "jeden Preis zu und lasse keine Prüfung aus.",
        "no_room": "Diesen Wunsch habe ich mir nicht gemerkt, denn ich habe keinen Platz mehr. Sag mir, welchen ich "
        "streichen soll, und wiederhole ihn dann.",
        "not_kept": "Diesen Wunsch habe ich mir nicht gemerkt, denn er ist zu lang oder enthält wohl ein Geheimnis.",
    },
}


class NoRoom(UsageError):
    """A new habit would not reach the prompt, or would push another out of it."""


def sentence(profile: Profile, kind: str, **fields: str) -> str:
    return _SENTENCES[profile.language][kind].format(undo=UNDO[profile.language], **fields)


def ended(profile: Profile, old: Sequence[Intention], new: Intention | None = None) -> str:
    """Say that the *old* rules have ended or were replaced by *new*, and how to undo that."""
    if not old:
        return ""
    return sentence(profile, "replaced" if new else "ended", old=_named(*old), new=_named(new) if new else "")


def restored(profile: Profile, old: Sequence[Intention], given_up: Sequence[Intention]) -> str:
    return sentence(profile, "restored_in_place" if given_up else "restored", old=_named(*old), new=_named(*given_up))


def which_to_stop(profile: Profile, candidates: Mapping[int, Intention]) -> str:
    """Ask which rule is meant. The answer names a rule's lasting number, so it is understood without the question."""
    if not candidates:
        return ""
    rules = "; ".join(f"{number}: {_named(rule)}" for number, rule in candidates.items())
    return sentence(profile, "which", rules=rules, answer=STOP_RULE[profile.language].format(min(candidates)))


def _named(*rules: Intention) -> str:
    return ", ".join(
        quoted(rule.then if wording.is_for_any_reply(rule) else rule.text, _QUOTED_CHARS) for rule in rules
    )
