import pytest

from otel_novaberg.reflection.rules.feedback_parser import parse_feedback

SAID = {
    "stop": [
        *("Mach das nicht mehr", "mach das bitte nie wieder!", "Hör auf damit.", "Lass das.", "Mach nicht weiter so"),
        *("Kannst du bitte damit aufhören?", "Das war gut, aber mach das nicht mehr.", "MACH DAS NICHT MEHR"),
        *(
            "Don't do that anymore",
            "Don’t do that again.",
            "Stop that!",
            "Please stop doing that",
            "Never do that again",
        ),
        *("Ich will das nicht mehr", "I don't want that anymore", "Do not continue", "Don't keep doing that"),
    ],
    "continue": [
        *("Mach weiter!", "Weiter so!", "Mach so weiter", "Hör nicht auf damit", "Hör bloß nicht damit auf!"),
        *("Keep it up!", "Keep doing that", "Don't stop", "Carry on.", "Keep going!", "Never stop doing that"),
    ],
    "praise": ["Das war gut", "Das war richtig gut, danke!", "Das war nicht schlecht", "That was good", "Not bad!"],
    "criticism": [
        *("Das war nicht gut", "Das war schlecht.", "Das gefällt mir nicht", "Ich finde nicht, dass das gut war"),
        *("That wasn't good", "That was not helpful", "I didn't like that", "That was no good"),
    ],
}


@pytest.mark.parametrize(("message", "said"), [(message, said) for said in SAID for message in SAID[said]])
def test_feedback_is_understood_with_its_negations(message, said):
    remark = parse_feedback(message)

    assert (remark.kind, remark.points_back) == (said, True)


@pytest.mark.parametrize(
    "message",
    [
        *("", "Wie wird das Wetter?", "War das gut?", "Guten Morgen", "Mach das", "Mach weiter. Hör auf."),
        *(
            "Der Film war gut",
            "Stop the timer",
            "Ich rauche nicht mehr",
            "Mir geht es gut",
            "Mach mit dem Rezept weiter",
        ),
        *("I don't live there anymore", "Good morning", "I don't know", "Ich kann nicht mehr", "Ich will nicht mehr"),
        *(
            "Mir geht es nicht gut",
            "I can't do this anymore",
            "I'm not good",
            "Ich mache das nicht mehr",
            "I can't go on",
        ),
    ],
)
def test_other_talk_does_not_point_at_the_last_turn(message):
    remark = parse_feedback(message)

    assert remark is None or not remark.points_back
