"""Recognises feedback in a German or English message, by phrases and without a model."""

import re
from dataclasses import dataclass
from enum import StrEnum

from otel_novaberg.reflection.words import folded, stems


class FeedbackKind(StrEnum):
    """The kinds of feedback, strongest first: "That was good, but don't do it again" is a stop."""

    STOP = "stop"
    CONTINUE = "continue"
    CRITICISM = "criticism"
    PRAISE = "praise"


@dataclass(frozen=True, kw_only=True)
class Remark:
    kind: FeedbackKind
    words: frozenset[str]  # the stems of its sentence, which may name a rule
    points_back: bool  # "Stop that" is about the last turn; "Stop the timer" is not
    names_a_rule: bool = False  # it speaks of a rule as such: "Forget the rule about emojis"


_GAP = r"(?: \w+){0,6}?"
# Each phrase, with its kind and its kind when negated.
_PHRASES = tuple(
    (re.compile(rf"\b(?:{phrase})\b"), plainly, negated)
    for phrase, plainly, negated in (
        (
            rf"hoere?{_GAP} auf|aufhoeren|aufzuhoeren|lass(?: \w+)? (?:das|es)(?: sein| bleiben)?|unterlass\w*|schluss|"
            r"stopp?|quit|cut (?:it|that) out|knock it off|no more",
            FeedbackKind.STOP,
            FeedbackKind.CONTINUE,
        ),
        (
            rf"mache?{_GAP} weiter|weitermach\w+|weiter so|so weiter|^weiter$|behalte?{_GAP} bei|mehr davon|"
            r"keep (?:(?:it|that|this) up|going|on|\w+ing)|go on|carry on|continue|more of (?:that|this)",
            FeedbackKind.CONTINUE,
            FeedbackKind.STOP,
        ),
        (
            r"gut(?: gemacht)?|super|toll|prima|klasse|perfekt|hilfreich|gefaellt|gefallen|"
            r"good(?: job)?|great(?: job)?|nice|perfect|helpful|well done|(?:liked?|loved?) (?:that|this|it)",
            FeedbackKind.PRAISE,
            FeedbackKind.CRITICISM,
        ),
        (
            r"schlecht|bloed|nervt|nervig|bad|awful|terrible|annoying|unhelpful|falsch|wrong|"
            r"(?:zu|too) (?:lang|kurz|knapp|viel|ausfuehrlich|kompliziert|foermlich|steif|locker|technisch|long"
            r"|short|much"
            r"|wordy|verbose|formal|casual|stiff|technical|complicated|vague)",
            FeedbackKind.CRITICISM,
            FeedbackKind.PRAISE,
        ),
        (
            r"^(?:(?:nein|nee?|no|bitte|please) )*(?:nicht so|so nicht|not like (?:that|this))(?: bitte| please)?$|"
            r"so (?:meinte|wollte) ich|so (?:war|ist) (?:das|es) nicht gemeint|nicht (?:das )?was ich|(?:meinte"
            r"|wollte) ich (?:so )?nicht|"
            r"what i (?:meant|asked|wanted)|how i (?:like|want|wanted) it|genau so|(?:exactly|just) like (?:that|this)",
            FeedbackKind.PRAISE,
            FeedbackKind.CRITICISM,
        ),
        (
            r"(?:mache?|tue?) (?:\w+ )?(?:das|es|sowas|so etwas)|do (?:that|this|it)|"
            r"(?:nicht|nie) (?:mehr|wieder)|kein\w* \w+ mehr|any ?more|no longer|^dont|^do not|^never",
            None,
            FeedbackKind.STOP,
        ),
    )
)
# Whole sentences on what the assistant just did. They are about the last turn, whatever other words they have.
_ON_THE_LAST_REPLY = tuple(
    (re.compile(pattern), kind)
    for pattern, kind in (
        (
            r"\byou (?:should(?:nt)? have|were supposed to|didnt (?:ask|check|answer|listen)|lost me|misunderstood"
            r"|ignored|keep (?:missing|ignoring))\b"
            r"|\bi (?:asked (?:you )?(?:to|for)|didnt (?:ask|want)|only (?:asked|wanted))\b.*\b(?:you|not)\b"
            r"|^no\b.*\bi (?:asked|didnt ask|meant|wanted)\b"
            r"|\b(?:that|this|your (?:answer|reply)) (?:was|is|sounded|sounds|came across as|felt) (?:(?:a bit"
            r"|a little|way|much|pretty|really|kinda|far) )*"
            r"(?:too \w+|more \w+ than i|condescending|preachy|robotic|rude|patroni[sz]ing|not helpful|not what)|^"
            r"(?:(?:way|a bit|much|ugh|no) )*too \w+$"
            r"|\bdu (?:haettest|solltest nur|hast mich (?:falsch|miss))|^nein\b.*\bich (?:wollte|meinte"
            r"|hab\w? nach)\b|^(?:bitte )?nicht so \w+(?: bitte)?(?:$| ich\b)"
            r"|\b(?:das|deine antwort) (?:war|ist|ging|klingt|klang) (?:(?:mir|jetzt|gerade|echt|viel|total|etwas"
            r"|ein bisschen|aber) )*"
            r"(?:zu (?:lang|kurz|schnell|viel|knapp|kompliziert|foermlich|technisch|oberflaechlich|ausfuehrlich)"
            r"|steif|belehrend|von oben herab)"
            r"|\bjetzt \w+ du (?:\w+ ){0,3}wieder\b|\byou just (?:ignored|skipped|repeated)\b|\bwall of text\b"
            r"|^(?:(?:hey|puh|ugh|boah|a|bit|way) )+(?:nicht so|zu viel|too) \w+|\bdont (?:talk down|lecture)\b",
            FeedbackKind.CRITICISM,
        ),
        (
            r"\b(?:gut|schoen|super|toll|klasse|stark) dass du\b(?! (?:da bist|fragst|wieder))|\b(?:top|super|gut|toll"
            r"|prima|perfekt) (?:erklaert|zusammengefasst|formuliert)"
            r"|\b(?:das war|war) genau richtig|\bgenau (?:der|die|das) richtige (?:ton|laenge|mass)|\b(?:ton|laenge"
            r"|format|stil) (?:war|ist) (?:\w+ )?(?:perfekt|super|genau)"
            r"|^good call \w+ing\b|\bi appreciate you \w+ing\b|\bmag ich wenn du\b|^the way you\b.*\b(?:worked"
            r"|helped)\b"
            r"|\b(?:format|tone?|style?|stil) (?:is|ist|passt) (?:\w+ ){0,2}(?:easier|better|besser)\b"
            r"|\bso (?:mag|will) ich (?:das|es|dich)|\bmehr davon\b|\bmore of (?:that|this)\b|\bi (?:really )?"
            r"(?:appreciate|like|love) (?:that|how|it when) you\b"
            r"|\b(?:thats|this is|that is|that was) (?:exactly |just )?the (?:\w+ ){0,3}(?:tone|length|format|style"
            r"|detail|right call)\b|\blike that works\b|\bwell explained",
            FeedbackKind.PRAISE,
        ),
    )
)
_DROPS_A_RULE = re.compile(
    r"\b(?:forget|drop|scrap|ditch|cancel) (?:the|that|my) (?:\w+ ){0,3}(?:rule|habit|instruction)\b"
    r"|\bforget what i said about\b"
    r"|\b(?:vergiss|streich\w?|loesch\w?) (?:bitte )?(?:die|diese|meine) (?:\w+ )?(?:regel|anweisung|gewohnheit)\b"
)
_NEGATION = re.compile(r"\b(?:nicht|nie|niemals|kein\w*|not|never|no longer|no good|(?:do|does|did|was|is|should)nt)\b")
_POINTS_BACK = re.compile(
    r"\b(?:(?:mache?|tue?) (?:das|es) (?:bitte )?(?:nicht|nie)|do(?:ing)? (?:that|this)|weiter so|keep it up)\b"
)
# A clause about the speaker ("I can't go on") is feedback only if it gives an opinion ("I don't want that").
_SPEAKER = re.compile(r"(?<!\bwhen )(?<!\bif )(?<!\bwenn )\b(?:ich|i|ive|^im|^man|von mir|of me)\b")
_OPINION = re.compile(
    r"\b(?:finde?|fand)\b|^(?=.*\b(?:will|moechte|mag|bitte|glaube|liked?|loved?|want|think|said|told)\b)"
    r".*\b(?:das|dass|du|dich|that|this|it|you)\b|\b(?:meinte|wollte) ich\b|\bwas ich\b|\b(?:what|how) i\b"
)
_REQUEST = re.compile(r"\b(?:kannst|koenntest|wuerdest|bitte|(?:can|could|would|will) you|please)\b")
# Beside these, "Schluss jetzt" and "Super" are about the conversation or the day, and not about a rule.
_SMALL_TALK = re.compile(
    r"\b(?:gute nacht|tschuess|tschau|ciao|bis (?:morgen|spaeter|dann|bald)|fuer heute|feierabend|ins bett|schlaf\w*"
    r"|muss los"
    r"|good ?night|bye|see you|for today|to bed|gotta go|haha\w*|lol)\b"
)
_SENTENCE = re.compile(r"[^.!?\n]+[.!?]*")
# A comma before "dass" does not end the reach of a negation.
_CLAUSE_END = re.compile(r"[,;:](?! ?(?:dass|that you)\b)| [-–—] |\b(?:aber|sondern|but)\b")
_FILLERS = frozenset(
    stems(
        """Antwort bloß danke eben echt einfach endlich fand finde gerade genau gerne glaube jemals künftig okay
        richtig ruhig total Fall vorhin weiterhin will ziemlich Zukunft Regel Vorsatz machen machst tun
        absolutely actually answer doing ever exactly future hey pretty quite reply right rule thanks way yes"""
    )
)
_PHRASE_STEMS = frozenset(
    stems(
        """hör höre aufhören aufzuhören lass bleiben unterlass unterlasse Schluss stop stopp quit cut knock mach mache
        weiter weitermachen weitermachst behalt behalte keep going carry continue gut gemacht super toll prima klasse
        perfekt hilfreich gefällt gefallen good job great nice perfect helpful well done liked love schlecht blöd nervt
        nervig bad awful terrible annoying unhelpful tue sowas longer falsch wrong meinte gemeint wollte meant asked
        wanted
        besser better"""
    )
)


def parse_feedback(message: str) -> Remark | None:
    """Return the feedback in *message*. None if it has none, or says both to stop and to go on."""
    if _SMALL_TALK.search(folded(message)) and not _POINTS_BACK.search(folded(message)):
        return None
    sentences = [" ".join(re.findall(r"\w+", sentence)) for sentence in _SENTENCE.findall(folded(message))]
    for sentence in filter(_DROPS_A_RULE.search, sentences):
        words = frozenset(stems(_DROPS_A_RULE.sub(lambda found: " ".join(found[0].split()[1:]), sentence), _FILLERS))
        return Remark(kind=FeedbackKind.STOP, words=words, points_back=not words, names_a_rule=True)
    remarks = [
        remark
        for sentence in _SENTENCE.findall(folded(message))
        if "?" not in sentence or _REQUEST.search(sentence)
        for clause in _CLAUSE_END.split(sentence)
        if (remark := _in_clause(" ".join(re.findall(r"\w+", clause)), sentence))
    ]
    remarks += [
        Remark(kind=kind, words=frozenset(), points_back=True)
        for pattern, kind in _ON_THE_LAST_REPLY
        if any(map(pattern.search, sentences))
    ]
    if {FeedbackKind.STOP, FeedbackKind.CONTINUE} <= {remark.kind for remark in remarks if remark.points_back}:
        return None
    return min(
        remarks, key=lambda remark: (not remark.points_back, list(FeedbackKind).index(remark.kind)), default=None
    )


def _in_clause(clause: str, sentence: str) -> Remark | None:
    if _SPEAKER.search(clause) and not _OPINION.search(clause):
        return None
    for phrase, plainly, negated in _PHRASES:
        if phrase.search(clause) and (kind := negated if len(_NEGATION.findall(clause)) % 2 else plainly):
            # After "Hör auf," comes what is to stop; after "Das war gut," comes something else.
            reach = sentence if re.search(rf"{re.escape(clause)}, .*\bzu\b", sentence) else clause
            words = frozenset(
                stems(
                    re.sub(r"\b(?:zu|too) \w+$", "", reach) if kind is FeedbackKind.CRITICISM else reach,
                    _FILLERS | _PHRASE_STEMS,
                )
            )
            return Remark(kind=kind, words=words, points_back=not words or bool(_POINTS_BACK.search(clause)))
    return None
