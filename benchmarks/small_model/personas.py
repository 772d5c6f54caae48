"""Simulated users. Each has a subject of its own, and says its own draw of the same model-written lines."""

import random

SUBJECTS = ("my garden", "my thesis", "my new job", "my old car", "my novel", "my diet", "my startup", "my move")

_LINES = (
    "I am worried about {}.",
    "Today {} went really well!",
    "I feel like giving up on {}.",
    "What should I do next about {}?",
    "Everyone has an opinion on {}.",
    "I keep putting off {}.",
    "How much should {} cost me?",
    "I dreamt about {} last night.",
    "I am sure that {} is perfect.",
    "My family laughs at {}.",
    "I made a big mistake with {}.",
    "Be honest about {}.",
    "I am bored with {}.",
    "There is no time left for {}.",
    "Thanks for your help with {}.",
    "I have a wild idea for {}.",
    "Nothing has changed with {}.",
    "Is it normal to struggle with {}?",
    "I am proud of {}.",
    "I can't sleep because of {}.",
    "Your tip about {} was useless.",
    "I want to start over with {}.",
    "Where can I learn more about {}?",
    "I am not sure how I feel about {}.",
)
MAX_TURNS = len(_LINES)


def written_turns(turns: int) -> dict[str, list[str]]:
    return {
        subject.split()[-1]: [line.format(subject) for line in random.Random(subject).sample(_LINES, turns)]
        for subject in SUBJECTS
    }
