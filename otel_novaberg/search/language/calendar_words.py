"""The words for numbers, days and hours, as patterns for folded text, and what each stands for."""

import calendar
import re
from datetime import UTC, datetime, timedelta

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)

_FEW = 5
_COUNTING = (
    "eine?[mnrs]?|one|an? zwei|two|beiden drei|three vier|four fuenf|five sechs|six sieben|seven acht|eight neun|nine "
    "zehn|ten elf|eleven zwoelf|twelve dreizehn|thirteen vierzehn|fourteen fuenfzehn|fifteen"
)
_NUMBERS: dict[str, float] = {
    "(?:einer )?halben|half an?|half": 0.5,
    "(?:ein )?paar|einigen?|wenigen|(?:a )?few|several|(?:a )?couple(?: of)?": _FEW,
    **{names: number for number, names in enumerate(_COUNTING.split(), 1)},
    "zwanzig|twenty": 20,
    "dreissig|thirty": 30,
    "vierzig|forty": 40,
    "fuenfzig|fifty": 50,
    "hundert|hundred": 100,
}
_UNITS = {
    "minute": "minuten?|minutes?|min",
    "hour": "stunden?|hours?|std",
    "day": "tag(?:en?|es)?|days?",
    "week": "wochen?|weeks?",
    "month": "monat(?:en?|s)?|months?",
    "year": "jahr(?:en?|es)?|years?",
}
_MONTHS = [
    *("januar|january|jan", "februar|february|feb", "maerz|march|mar", "april|apr", "mai|mai", "juni|june|jun"),
    *("juli|july|jul", "august|aug", "september|sept?", "oktober|october|o[kc]t", "november|nov"),
    "dezember|december|de[zc]",
]
_WEEKDAYS = [
    *("montag|monday", "dienstag|tuesday", "mittwoch|wednesday", "donnerstag|thursday", "freitag|friday"),
    *("samstag|sonnabend|saturday", "sonntag|sunday"),
]

NUMBER = "|".join([r"\d+", *_NUMBERS])
UNIT = "|".join(_UNITS.values())
GERMAN_PLURALS = ("minuten", "stunden", "tage", "tagen", "wochen", "monate", "monaten", "jahre", "jahren")
MONTH = "|".join(_MONTHS)
FULL_MONTH = "|".join(names.rpartition("|")[0] for names in _MONTHS)
WEEKDAY = "|".join(_WEEKDAYS)
LAST = r"(?:letzte[mnrs]?|vergangene[mnrs]?|vorige[mnrs]?|vorherige[mnrs]?|last|past|previous)"
TURN = "turn|antwort|runde|nachricht|frage|anfrage|durchlauf|answer|reply|response|message|question|round|run|exchange"
TURNS = (
    "turns|antworten|runden|nachrichten|fragen|anfragen|durchlaeufen?"
    "|gespraechsrunden|zuegen?|faellen?|male|malen|(?<=\\d )mal"
    "|answers|replies|responses|messages|questions|rounds|runs|exchanges|cases|tickets|times|interactions"
)
CLOCK = r"\d\d?(?:[:.]\d\d)? ?(?:uhr|am|pm|o'clock)|\d\d?:\d\d"
LATELY = (
    r"(?:in )?(?:der )?(?:letzter|letzten|juengster) zeit|neulich|kuerzlich|letztens|unlaengst|vor kurzem|neuerdings"
    r"|dieser tage|lately|(?<!most )recent(?:ly)?|of late|these days|the other day"
)
A_WHILE_AGO = r"vorhin|vorher|zuvor|earlier(?: on)?|a (?:little |short )?while (?:ago|back)|a bit ago|before(?=\W*$)"
EVER = (
    r"jemals|je(?! nachdem)|bisher\w*|bislang|bis jetzt|seit (?:beginn|anfang an)|von anfang an|ever|so far|to date"
    r"|(?:until|up to) now|(?:of )?all[ -]time|since the (?:start|beginning)"
)
_AFTER_A_DAY = "(?:(?<=heute )|(?<=heut )|(?<=gestern )|(?<=\0 )|(?<=tag )|(?<=woch )|(?<=tag)|(?<=woch)|(?<=am ))"
PARTS_OF_DAY = {
    rf"{_AFTER_A_DAY}morgen|morgens|frueh|(?:this )?morning": (5, 12),
    "vormittags?": (5, 12),
    "nachmittags?|(?:this )?afternoon": (12, 18),
    "mittags?|noon|midday|lunchtime": (11, 14),
    "(?<!sonn)abends?|(?:this )?evening|tonight": (17, 24),
    "nachts?|night": (22, 30),
}
# The word that leads to a period, with the articles in between.
LEAD = re.compile(
    r"(?:\b(?:(?P<since>seit|since|ab)"
    r"|(?P<until>bis(?: einschliesslich)?|until|till|(?<!me )(?<!us )through|up to|(?<=\0 )to)"
    r"|(?P<before>vor|before|prior to)|(?P<after>nach|after)|(?P<between>zwischen|between)|(?P<and>und|and|oder|or)"
    r"|von|vom|from|on|for|fuer|ueber|over|bei|beim|zu|zur|with|about)\b|(?<=\0) ?(?P<dash>[-–]))"
    r"(?: (?:de[mnrs]|die|das|zum|am|im|in|the|on"
    r"|deine[mnrs]?|meine[mnrs]?|unsere[mnrs]?|your|my|our))* ?$"
)
# The words that a typo may be corrected to.
WORDS = frozenset(re.findall("[a-z]{5,}", f"{UNIT} {FULL_MONTH} {WEEKDAY} {LATELY} {' '.join(PARTS_OF_DAY)}")) | {
    *("heute", "gestern", "vorgestern", "vorhin", "letzte", "letzten", "letzter", "woche", "abend", "jemals"),
    *("today", "yesterday", "earlier", "recently", "last", "week", "month", "since", "seit", "turns"),
}


def number(word: str | None, *, plural: bool = False) -> float:
    if not word:
        return _FEW if plural else 1
    return int(word) if word.isdigit() else next(n for names, n in _NUMBERS.items() if re.fullmatch(names, word))


def unit(word: str) -> str:
    return next(name for name, names in _UNITS.items() if re.fullmatch(f"{names}|{name[0]}", word))


def month(word: str) -> int:
    if word.isdigit():
        return int(word)
    return next((index for index, names in enumerate(_MONTHS, 1) if re.fullmatch(names, word)), 5)


def weekday(word: str) -> int:
    return next(index for index, names in enumerate(_WEEKDAYS) if re.fullmatch(names, word))


def hour_of(clock: str, later: str = "") -> float:
    """Return the hour of the day. In "from 2 to 4 pm", the *later* time says which 2 is meant."""
    hour, minute = (int(part) for part in (*re.findall(r"\d+", clock), "0")[:2])
    if hour > 24 or minute > 59:
        raise ValueError(clock)
    if clock.endswith(("am", "pm")):
        hour = hour % 12 + 12 * clock.endswith("pm")
    elif later.endswith("pm") and hour + 12 < hour_of(later):
        hour += 12
    return hour + minute / 60


def midnight(moment: datetime) -> datetime:
    return moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)


def start_of(moment: datetime, unit: str) -> datetime:
    day = midnight(moment)
    if unit in ("minute", "hour"):
        return day.replace(hour=moment.hour, minute=moment.minute if unit == "minute" else 0)
    starts = {"week": day - day.weekday() * DAY, "month": day.replace(day=1), "year": day.replace(month=1, day=1)}
    return starts.get(unit, day)


def shifted(moment: datetime, unit: str, by: float) -> datetime:
    """Move *moment* by some units: hours by elapsed time, and days by the calendar, across daylight saving too."""
    if unit in ("minute", "hour"):
        return (moment.astimezone(UTC) + timedelta(**{f"{unit}s": by})).astimezone(moment.tzinfo)
    if unit in ("day", "week"):
        return moment + timedelta(**{f"{unit}s": by})
    year, index = divmod(moment.year * 12 + moment.month - 1 + int(by * (12 if unit == "year" else 1)), 12)
    return moment.replace(year, index + 1, min(moment.day, calendar.monthrange(year, index + 1)[1]))
