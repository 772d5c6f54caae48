"""The table of exact forms. The manual prints it, and a test holds the two together.

`(a|b)` is one of several phrases, `[a]` may be left out, and `<slot>` takes a name. `<period>` may be left out too.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

LANGUAGES = ("en", "de")


class Form(NamedTuple):
    en: str
    de: str
    meaning: Mapping[str, Any] = {}  # fields of the condition and of the query, beside those that the slots fill


_OK, _FAILED, _ANY_TOOL = {"status": ("ok",)}, {"status": ("failed",)}, {"tool": ("*",)}
_CALLS = {"measure": "calls"}
_BY_TOOL, _BY_KEY = _ANY_TOOL | _CALLS | {"group_by": "tool"}, {"group_by": "key."}

FORMS = (
    Form("Did you (call|use) <tool> <period>?", "Hast du <period> <tool> (aufgerufen|benutzt)?"),
    Form(
        "(How often|How many times) did you (call|use) <tool> <period>?",
        "Wie oft hast du <period> <tool> (aufgerufen|benutzt)?",
        _CALLS,
    ),
    Form("Did [the] <tool> [tool] (succeed|go through) <period>?", "War <tool> <period> erfolgreich?", _OK),
    Form("Did <tool> (succeed|go through) for <about> <period>?", "War <tool> für <about> <period> erfolgreich?", _OK),
    Form("Did you <tool> my order <period>?", "", _OK),
    Form("Did you <tool> [my] order <about> <period>?", "", _OK),
    Form("Did [the] <tool> [tool] fail <period>?", "Ist <tool> <period> fehlgeschlagen?", _FAILED),
    Form("How often did <tool> fail <period>?", "Wie oft ist <tool> <period> fehlgeschlagen?", _FAILED | _CALLS),
    Form(
        "Did any (tools|tool) fail <period>?", "Ist <period> ein (Werkzeug|Tool) fehlgeschlagen?", _ANY_TOOL | _FAILED
    ),
    Form("Did anything (fail|go wrong) <period>?", "Ist <period> etwas (fehlgeschlagen|schiefgegangen)?", _FAILED),
    Form(
        "Which (tools|tool) did you (use|call) [most often] <period>?",
        "Welche (Werkzeuge|Tools) hast du <period> [am häufigsten] benutzt?",
        _BY_TOOL,
    ),
    Form(
        "Which (tools|tool) failed [most often] <period>?",
        "Welche (Werkzeuge|Tools) sind <period> fehlgeschlagen?",
        _BY_TOOL | _FAILED,
    ),
    Form(
        "Which (tools|tool) did you never (use|call) <period>?",
        "Welche (Werkzeuge|Tools) hast du <period> nie benutzt?",
        _ANY_TOOL | {"kind": "never"},
    ),
    Form(
        "How many tokens did you use <period>?", "Wie viele Tokens hast du <period> verbraucht?", {"measure": "tokens"}
    ),
    Form("[How often] did [the] <node> run <period>?", "[Wie oft] lief [der|die|das] <node> <period>?"),
    Form(
        "[How often] did [the] <node> choose <value> <period>?",
        "[Wie oft] hat [der|die|das] <node> <period> <value> gewählt?",
    ),
    Form(
        "Why did [the] <node> choose <value> <period>?",
        "Warum hat [der|die|das] <node> <period> <value> gewählt?",
        {"kind": "why"},
    ),
    Form(
        "Did [the] <node> object [to anything] <period>?",
        "Hat [der|die|das] <node> <period> etwas beanstandet?",
        {"objection": True},
    ),
    Form("[How often] was there (a|an) <event> <period>?", "[Wie oft] gab es <period> (eine|einen|ein) <event>?"),
    Form(
        "Which <key> did you (choose|use|show) [most often] <period>?",
        "(Welche|Welchen|Welches) <key> (nutzt|wählst) du <period> [am häufigsten]?",
        _BY_KEY,
    ),
    Form(
        "Which <key> did you never (choose|use|show) <period>?",
        "(Welche|Welchen|Welches) <key> (nutzt|wählst) du <period> nie?",
        {"kind": "never"},
    ),
    Form(
        "Which route did you take [most often] <period>?",
        "Welchen Weg nimmst du <period> [am häufigsten]?",
        _BY_KEY | {"key": ("next",)},
    ),
    Form("[How often] were you <manner> <period>?", "[Wie oft] warst du <period> <manner>?"),
    Form("Why were you [so] <manner> <period>?", "Warum warst du <period> [so] <manner>?", {"kind": "why"}),
    Form("How did you feel <period>?", "Wie hast du dich <period> gefühlt?", _BY_KEY | {"key": ("emotion",)}),
    Form("Did the word <word> come up <period>?", "Kam <period> das Wort <word> vor?"),
    Form("Why did you (say|do) that?", "Warum hast du das (gesagt|getan)?", {"kind": "why"}),
    Form("What have you resolved to do?", "Was hast du dir vorgenommen?", {"kind": "intentions"}),
)
