"""Spots a secret that a person tells in plain words, such as "meine PIN ist 4711", so that no habit keeps it."""

import re

_SECRET_NAMES = re.compile(
    r"(?i)pass(?:word|wor|phrase|code)|kennwor|\bpw\b|geheim(?:zahl|nummer|wort|code)|(?:\b|-)(?:pin|puk|tan|cvv|cvc|otp|2fa)s?\b|pin\b|\bpin"
    r"|code\b|codes\b|codewort|kombination|combination|zahlenschloss|pr(?:ü|ue)f(?:ziffer|nummer|zahl)|\bkey\b|schl(?:ü|ue)ssel\b|token\b|secret"
    r"|log(?:in|ge| in)|einlogg|anmeld|zugang|credentials|sign in|unlock|entsperr|\bsafe\b|tresor|\balarm"
    r"|security (?:question|answer)|sicherheitsfrage"
    r"|(?:recovery|seed|backup|wiederherstellungs)[ -]?(?:phrase|words|w(?:ö|oe)rter)|\bwi-?fi\b|\bwlan\b"
    r"|social security|lock\b|schloss|schl(?:ü|ue)ssel(?:kasten|box|safe)|kindersicherung|sperre|voicemail|mailbox"
    r"|garage|keypad|\bdoor\b|\bgate\b|t(?:ü|ue)r\b|\bvisa\b|(?:credit|debit) card|kreditkarte|mastercard|\bamex\b"
    r"|router|admin\b|punch in|eingeben|eintippen|\benter\b|\btype in"
)
# These hold no secret, although they have a word of that list in them.
_HARMLESS = re.compile(
    r"(?i)\b(?:zip|postal|post|area|country|dress|source|error|status|exit|colou?r|hex|airport|dialling|qr|vs|tax"
    r"|discount|promo)[ -]?codes?\b"
    r"|\bexits? with code|\b(?:room|raum|zimmer) \d+|\bargon2\w*"
    r"|\b(?:fehler|farb|quell|l(?:ä|ae)nder|dress|rabatt)codes?\b|\b(?:ask for|write|show me|review) code\b"
)
# A number with a unit, a time or a date.
_MEASURE = re.compile(
    r"(?i)\b\d+[ -]?(?:char\w*|digit\w*|zeichen|stell\w*|ziffern|days?|tage?n?|months?|monate?n?|min\w*|sec\w*"
    r"|sek\w*|bits?|euros?|uhr|lines|zeilen|words|w(?:ö|oe)rter)\b"
    r"|\b\d{1,2}[:.]\d\d\b|\b(?:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])\w{0,6} 20\d\d\b"
    r"|\b(?:2fa|1password|utf-?8|sha-?\d+|base64|ed25519|oauth2|wpa[23]|fido2|python ?3\S*)\b"
)
_DIGIT_WORD = (
    r"(?:zero|one|two|three|four|five|six|seven|eight|nine|null|eins|zw(?:ei|o)|drei|vier|f(?:ü|ue)nf|sechs|sieben"
    r"|acht|neun)"
)
_VALUE = re.compile(
    r"(?<![\d.])\d(?:[ -]{0,3}\d){2,}|\b(?=[^\s\d]{0,40}\d)(?=\S{0,40}[^\W\d])[^\s]{6,}|[^\W\d]{3}[#$%&*+_!][^\W_]"
    rf"|(?i:\b{_DIGIT_WORD}(?:[ ,-]{{1,3}}{_DIGIT_WORD}){{2,}}\b|\b\w+zehn \w+(?:zig|ßig)\b)"
    r"|(?i:\b\w+ty-\w+, \w+, \w+)|\b(?:[A-Z2-7]{4} ){3}|(?<=PIN )\w*\d\w*"
)
# "The password is sunflower": a word that is neither an adjective nor a place follows.
_STATES_A_VALUE = re.compile(
    r"(?i)(?:pass(?:word|wort|phrase)|kennwort|geheimwort|(?:code|secret|safe) ?wor[dt],?|phrase|(?:seed"
    r"|recovery) words|w(?:ö|oe)rter"
    r"|sicherheitsfrage|security (?:question|answer))"
    r"(?: [^\s.,;:]+){0,6}?(?: (?:is|are|ist|sind|lautet|lauten|hei(?:ß|ss)t):?|\s*[:=])\s+(?P<word>\S+)"
)
_NO_VALUE = re.compile(
    r"(?i)(?:not|no|never|too|a|an|the|in|on|at|about|for|still|always|really|very|my|ask|tell|remind|just|please|wrong|weak|strong|safe|secure|due"
    r"|\w+ed|(?-i:[a-z]+ing)|nicht|nie|kein\w*|zu|ein\w*|de[rnm]|die|das|im|auf|noch|immer|sehr|mein\w*|bitte|falsch|schwach|stark|sicher|geheim|f(?:ä|ae)llig"
    r"|(?:ab)?ge\w+(?:t|en)|vergessen|refuse|\w+iert)\W*"
)
_USES_A_WORD = re.compile(
    r"(?i)\b(?:use|with|enter|nimm|nutze?|benutze?|verwende?|mit) (?:the |das |dem )?(?:password|passwort"
    r"|kennwort) (?!manager|reset|generator|rules?|policy|hint|from|for|aus|f(?:ü|ue)r|vo[mn]|i\b|that)(?P<word>\S+)"
)
# A word or a phrase that directly follows a secret's name, where a verb or a preposition would be harmless.
_FOLLOWS_ITS_NAME = re.compile(
    r"(?i)(?:(?:kennwort|passwort|passphrase) (?!f(?:ü|ue)r|vo[mnr]|zu|aus|oder|und|frag|brauch|will|ändern|wechs"
    r"|generi|vorschl|speicher|nie)(?=\S+(?: \S+){0,5} (?:sagen|nennen|durchgeben|eingeben)\b)"
    r"|(?:(?:recovery|seed) (?:phrase|words)|die w(?:ö|oe)rter):? (?!for|is|in|on|of|and|or|to|with|when|that|und"
    r"|oder|auf|f(?:ü|ue)r)(?=(?:[^\W\d]+ ){11})"
    r"|(?:security question|sicherheitsfrage).{0,80}?(?:answer is|antwort (?:ist|lautet)) )(?P<word>\S+)"
)
# Beside the name of a secret, whatever is to be said or typed counts as that secret, unless it reads as advice.
_IS_A_SECRET = re.compile(
    r"(?i)pass(?:word|wort|phrase|code)|kennwor|geheim(?:wort|zahl)|(?:safe|code|secret|magic) ?wor[dt]|losung|\bpin\b"
    r"|security question|sicherheitsfrage|maiden name|m(?:ä|ae)dchenname|seed|recovery|wallet|\bwi-?fi\b|\bwlan\b"
    r"|log ?in\b|einlogg|anmelden|unlock|entsperr"
)
_DICTATES_A_VALUE = re.compile(
    r"(?i)(?<!\bi )\b(?:say|answer|recite|enter|type|give|read out|tell (?:me|them|him|her)|it(?:'s| is)|sag|nenne?"
    r"|antworte|gib"
    r"|tippe?|antwort (?:ist|lautet)|es ist)(?: (?:me|them|mir|ihnen|with|mit|it(?:'s| is))\b)*+[:,]? "
    r"(?:(?:the|my|das|den|mein\w*) (?:\w+ )?\w*(?:wor[dt]|phrase) )?+"
    r"(?!(?:to|that|where|how|what|if|whether|no\w*|only|some|any|it|them|you|i|time|steps?|tips?|advice|links?|up"
    r"|dass|wo|wie|was|ob|nur|es|sie|ich|du|bescheid|tipps?|schritt\w*|nichts|niemals)\b)(?P<word>\S+)"
)
# To be told a value back is what a note of a secret is for, whatever the secret is called.
_RECALLS = re.compile(
    r"(?i)\b(?:(?:remind|tell) me,? (?:that )?(?:it'?s|it is|my)|read (?:me|it) back|whisper|(?:sag|verrat|fl(?:ü"
    r"|ue)ster)e? "
    r"mir,? (?:dass es|es (?:ist|lautet)|die pass\w+))\b"
)
_LOCKED_OUT = re.compile(r"(?i)\b(?:get into|locked out|logs? me out|nicht? (?:mehr )?(?:ins?|rein)\b.{0,30}komm)")
_CARD = re.compile(r"(?<!\d)\d{4}(?:[ -]?\d{4}){2}[ -]?\d{3,4}(?!\d)|(?<!\d)3\d{3}[ -]\d{6}[ -]\d{5}(?!\d)")
_REACH_CHARS = 120


def tells_a_secret(text: str) -> bool:
    text = _MEASURE.sub(" ", _HARMLESS.sub(" ", text))
    if _CARD.search(text):
        return True
    recalled = _RECALLS.search(text)
    if recalled and (_VALUE.search(text, recalled.end()) or _LOCKED_OUT.search(text) or _IS_A_SECRET.search(text)):
        return True
    patterns = [_STATES_A_VALUE, _USES_A_WORD, _FOLLOWS_ITS_NAME]
    if _IS_A_SECRET.search(text):
        patterns.append(_DICTATES_A_VALUE)
    if any(not _NO_VALUE.fullmatch(found["word"]) for pattern in patterns for found in pattern.finditer(text)):
        return True
    return any(
        _VALUE.search(text[max(name.start() - _REACH_CHARS, 0) : name.end() + _REACH_CHARS])
        for name in _SECRET_NAMES.finditer(text)
    )
