"""Recognises a standing wish in a German or English message, without a model.

It takes only plain, explicit wordings.
"""

import re
from typing import NamedTuple

from otel_novaberg.reflection.words import folded


class Wish(NamedTuple):
    kind: str  # wish, correction or stop
    when: str  # empty for every reply
    then: str


# What an assistant can be told to do. A verb of daily life, such as "eat" or "never mind", is not among them.
_VERBS = (
    r"(?:answer|reply|respond|write|use|keep (?:it|things|your|the|all|answers|replies|responses)|give|show|put|add"
    r"|include"
    r"|skip|leave out|start|begin|end|format|explain|ask|call me|address|refer to|speak|talk|tell me|send|list|cite"
    r"|mention"
    r"|avoid|be|make|suggest|recommend|book|order|remind|summari[sz]e|translate|convert|assume|stick|default|sign|check"
    r"|double.check|correct|point out|warn|greet|round|provide|offer|treat|apologi[sz]e|repeat|say|lead|sort|pick"
    r"|choose|listen|bring up|let me know|flag|spell|markiere?|gehe?|delete|l(?:ö|oe)sche?|baue?|h(?:ö|oe)re?|verrate?"
    r"|antworte?|schreibe?|nutze?|benutze?|verwende?|halte?|gib|zeige?|fasse?|erkl(?:ä|ae)re?|frage?|nenne?|sprich|rede?"
    r"|sage?|schicke?|sei|mache?|lasse?|nimm|buche?|bestelle?|erinnere?|(?:ü|ue)bersetze?|rechne|duze?|sieze?|schlage?"
    r"|empfiehl|f(?:ü|ue)ge?|liste|formatiere?|beginne?|fange?|korrigiere?|vermeide?|verzichte|pr(?:ü|ue)fe?|weise?|setze?)"
)
_LEAD = (
    r"(?:(?:ok(?:ay)?|so|and|also|oh|hey|btw|by the way|one more thing|und|ach|(?:ü|ue)brigens|noch (?:was|etwas"
    r"|eins))\W+)*"
)
_PLEASE = r"(?:(?:please|pls|bitte|just|einfach)\W+)*"
_ORDER = rf"{_PLEASE}(?:(?:always|never|don'?t(?: ever)?|do not|only)\s+)?{_VERBS}\b(?!\s+(?:ich|wir|i|we)\b)"
_ASKS = (
    r"(?:(?:can|could|would|will) you|i(?:'d| would)? (?:like|want|need|prefer) you to|(?:kannst|k(?:ö|oe)nntest|w"
    r"(?:ü|ue)rdest) du)\b"
)
_FROM_NOW = (
    r"\b(?:from now on|going forward|from here on(?: out)?|in (?:the )?future|for future reference|by default"
    r"|as a (?:general )?rule|in all our (?:conversations|chats)|dauerhaft|in general|next time"
    r"|now and forever|new rule|ab jetzt|ab sofort|ab heute|in zukunft|(?:zu)?k(?:ü|ue)nftig|von (?:jetzt|nun) an"
    r"|grunds(?:ä|ae)tzlich"
    r"|generell|standardm(?:ä|ae)(?:ß|ss)ig|f(?:ü|ue)rs n(?:ä|ae)chste mal|n(?:ä|ae)chstes mal|neue regel)\b"
)
_ALWAYS = (
    r"\b(?:always|never(?! mind)|ever|every (?:time|\w+day|morning|evening)|immer|(?<!niemals )nie|niemals(?! nie)"
    r"|stets|jedes mal)\b"
)
# These ask for a habit by themselves.
_FOR_A_HABIT = re.compile(
    r"(?i)\b(?:(?:in general,? |generally,? )i prefer|i(?:'d| would) rather you|remember to \w+ .*with me"
    r"|(?:going forward|from now on),? i(?:'d like| want| prefer)|you don'?t ever (?:need|have) to|w(?:ä|ae)re?(?:'s"
    r"| es)? "
    r"(?:lieber|sch(?:ö|oe)n),? wenn (?:du|wir)|es so halten,? dass du|gilt grunds(?:ä|ae)tzlich"
    r"|darfst mir .{0,20}jederzeit"
    r"|make (?:it )?a habit|default to|i(?:'d| would) (?:love|like|prefer|appreciate) it if you|it(?:'d"
    r"| would) (?:be (?:nice|great)|help(?: a lot)?) if you"
    r"|feel free to|i prefer (?:it )?(?:when|if) you|i go by|keep that in mind|you never (?:need|have) to|dir angew"
    r"(?:ö|oe)hnen|gew(?:ö|oe)hne? dir .{0,60}\ban\b"
    r"|(?:f(?:ä|ae)nde?(?:'s| es) (?:sch(?:ö|oe)n|gut)|(?:w(?:ü|ue)rde mir .{0,12}helfen)),? wenn du|darfst du "
    r"(?:gerne?|ruhig)|du (?:kannst|darfst) mich .{0,24}(?:duzen|siezen)"
    r"|denk (?:da )?.{0,40}bitte dran|gilt (?:f(?:ü|ue)r alles|immer))\b"
)
# A short heading, after which anything is a wish.
_HEADED = re.compile(
    r"(?i)(?:new rule|for future reference|note for the future|neue regel|merke? dir(?: bitte| mal)*|f(?:ü|ue)rs n"
    r"(?:ä|ae)chste mal|f(?:ü|ue)r die zukunft)\b[:,]?\s*(?P<then>(?!(?:das|es)\W*$).{6,})"
)
_MANNER = (
    r"(?:shorter|longer|simpler|slower|briefer|(?:more|less) (?:detail(?:ed)?|formal|casual|concise|technical|jargon"
    r"|text|direct)"
    r"|in (?:english|german|plain \w+)|k(?:ü|ue)rzer|knapper|l(?:ä|ae)nger|einfacher|ausf(?:ü|ue)hrlicher|sachlicher"
    r"|lockerer"
    r"|f(?:ö|oe)rmlicher|genauer|weniger (?:text|f(?:ö|oe)rmlich|emojis|fachbegriffe)|auf (?:deutsch|englisch))"
)


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


_IF_THEN = _pattern(
    rf"{_LEAD}(?:{_FROM_NOW}\W+)?(?P<each>whenever|every time|any ?time|each time|when|if|immer,? wenn"
    r"|jedes mal,? wenn|wenn|sobald|falls)\s+"
    rf"(?P<when>(?:i|you|we|ich|du|wir|es um)\b[^,:]{{3,120}})[,:]\s*(?:then\s+|dann\s+)?(?P<then>.+)"
)
_IS_AN_ORDER = _pattern(rf"{_LEAD}(?:{_ORDER}|{_ASKS})")
_IS_POLITE = _pattern(
    r"^(?:please|bitte)\b|\b(?:please|bitte)\W*$|\bbitte\b(?! ich)|\bich (?:m(?:ö|oe)chte|will),? dass (?:du|sie)\b"
)
_NAME = _pattern(
    rf"{_LEAD}{_PLEASE}(?:(?:you can |du kannst )?(?:call me (?-i:[A-Z])\w+|nenne? mich (?:bitte |einfach "
    r"|ruhig )*(?-i:[A-ZÄÖÜ])\w+|(?:duze?|sieze?) mich|mich (?:gerne? |ruhig )?(?:duzen|siezen))).*"
)
_NOTE = _pattern(
    rf"{_LEAD}{_PLEASE}(?:remember|keep in mind|merke? dir(?: bitte| mal)*"
    r"|denk (?:bitte )?(?:immer )?daran)(?:\s*[:,]\s*| that )(?P<then>(?:dass )?(?:i|ich|my|meine?)\b.+)"
)
_STOP = _pattern(
    rf"{_LEAD}{_PLEASE}(?:(?:can|could|would) you (?:please )?)?(?:(?:stop|quit) (?:using|adding|saying|calling"
    r"|asking|apologi[sz]ing|ending|starting"
    r"|putting|giving|sending|suggesting|reminding|repeating|telling|including|writing|with the)\b.*"
    r"|no more (?:puns|emojis?|jokes|bullet|lists?|summar|disclaimers?|apolog|follow|reminders?).*"
    rf"|(?:don'?t|do not|you don'?t (?:need|have) to) {_VERBS}\b.*\bany ?more\b.*|h(?:ö|oe)re? (?:bitte |endlich "
    r"|mal |doch )*(?:(?:damit )?auf,? .*\b\w*zu ?\w+en|(?:auf )?mit de[nmr] \w+.*)"
    rf"|{_VERBS}\b(?!\s+ich\b).*\b(?:nicht|keine?n?\b.*) mehr\b.*|keine (?:emojis|witze|listen) mehr"
    r"|keine \w+ mehr,? bitte|bitte keine \w+ mehr"
    r"|du (?:musst|brauchst|sollst) .*\b(?:nicht|keine \w+) mehr\b.*)"
)
_ENOUGH = _pattern(
    rf"{_LEAD}(?:enough with the \w+.*|would you mind not \w+ing\b.*|you can (?:drop|stop|skip) (?:the|\w+ing) .*"
    r"|(?:schluss|lass das) mit de[nmr] \w+.*|(?:(?:can|could) you )?cut out the \w+.*|de[nr] \w+ bitte nicht mehr\b.*"
    r"|.*\b(?:kannst|darfst) du dir .{0,20}sparen|.*\bgew(?:ö|oe)hn\w* (?:du )?dir .{0,40}\bab)"
)
_CORRECTION = _pattern(
    r"(?:(?:no|nope|nein|nee?|nö|not like that|nicht so|(?:that(?:'s| is| was)|das (?:ist|war)(?: mir)?)? ?(?:way "
    rf"|much |viel )?(?:too|zu) \w+)\W+)+(?P<then>{_PLEASE}(?:a bit |etwas |much |viel )?{_MANNER}(?:,? (?:please"
    r"|bitte))?)\W*"
)
_NOT_MEANT = re.compile(
    r"\b(?:(?<!i )said|says|told|tells|wrote|writes|used to say|saying goes|quote|motto|slogan|lyrics|sign|haha\w*"
    r"|lol|lmao"
    r"|jk|kidding|joke"
    r"|sagt\w*|gesagt|meint\w*|schrieb|geschrieben|spruch|zitat|schild|scherz|spass|witz|hehe\w*|imagine"
    r"|stell dir vor)\b|[\U0001F602\U0001F61C\U0001F61D\U0001F609\U0001F923]|[;:]-?[)dp](?!\w)"
)
_ONCE = re.compile(
    r"\b(?:this time|this once|just once|for now|for this|today|tonight|tomorrow|right now|this (?:one|email|text"
    r"|message)|diesmal|dieses mal"
    r"|ausnahmsweise|(?<!ab )heute|(?<!jeden )morgen|nur jetzt|fuer jetzt|diese[nr]? (?:mail|text|nachricht|satz))\b"
)
_QUOTED_SENTENCE = re.compile(r"""["„“»«](?:[^"„“”»«\s]+\s+){2,}[^"„“”»«]*["“”»«]|^\s*[>„»]""", re.MULTILINE)
_SENTENCE = re.compile(r"(?:[^.!?\n]|\.(?=\w))+")


def is_plainly_meant(message: str) -> bool:
    """Whether *message* shows no sign of a quotation, a joke or a request for this once."""
    plain = folded(message)
    return not (_NOT_MEANT.search(plain) or _ONCE.search(plain) or _QUOTED_SENTENCE.search(message))


def parse_wish(message: str) -> Wish | None:
    message = message.replace("’", "'").strip()
    if not is_plainly_meant(message):
        return None
    if found := _CORRECTION.fullmatch(message):
        return Wish("correction", "", found["then"])
    return next(filter(None, (_in_sentence(sentence.strip()) for sentence in _SENTENCE.findall(message))), None)


def _in_sentence(sentence: str) -> Wish | None:
    lasts = re.search(f"{_FROM_NOW}|{_ALWAYS}", sentence, re.IGNORECASE)
    if found := _IF_THEN.fullmatch(sentence):
        # "If you have a minute, send it" is for this once. "When I ask for code, leave out the preamble" is not.
        recurs = (
            lasts
            or found["each"].lower() not in ("if", "falls", "when", "wenn", "sobald")
            or re.match(r"(?i)(?:i|ich|you|du)\b(?! (?:can|have|get|kannst|magst|willst|zeit|fertig))", found["when"])
        )
        is_an_order = _IS_AN_ORDER.match(found["then"]) or re.match(
            rf"(?i)(?:bitte|please|{_ALWAYS}) (?:mit|ohne|with|without|immer|always)\b", found["then"]
        )
        is_an_order = is_an_order or re.match(r"(?i)(?:(?:will|m(?:ö|oe)chte) ich|i(?: want|'d like))\b", found["then"])
        return Wish("wish", found["when"], found["then"]) if recurs and is_an_order else None
    if _ENOUGH.fullmatch(sentence) or (
        _STOP.fullmatch(sentence) and not re.search(r"(?i)\b(?:that|this|it|das|es|damit)\b(?: \w+){0,3}$", sentence)
    ):
        return Wish("stop", "", sentence)
    if found := _NOTE.fullmatch(sentence) or _HEADED.fullmatch(sentence):
        return Wish("wish", "", found["then"])
    rest = re.sub(rf"(?i)\W*{_FROM_NOW}[,:]?", " ", sentence).strip()
    is_told = _IS_AN_ORDER.match(rest) or (
        _IS_POLITE.search(rest)
        and not re.match(r"(?i)(?:i|ich|my|meine?)\b(?!.*\b(?:you|du|sie mir)\b)|(?:dear|liebe[rs]?) ", rest)
    )
    is_a_standing_order = re.match(
        rf"(?i){_LEAD}{_PLEASE}always with(?:out)?\b|{_LEAD}{_PLEASE}immer (?:mit|ohne)\b", rest
    )
    asks_about_the_past = re.search(
        r"(?i)\b(?:why|how|what|whether|if|warum|wieso|wie|was|ob)\b", rest[: lasts.start() if lasts else 0]
    )
    if (
        (lasts and (is_told or is_a_standing_order) and not asks_about_the_past)
        or _NAME.fullmatch(sentence)
        or _FOR_A_HABIT.search(sentence)
    ):
        return Wish("wish", "", " ".join(rest.split()))
    return None
