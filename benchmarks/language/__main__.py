"""Scores masking and the refusal of secrets on the model-labelled sets in `sets/`."""

import argparse
import json
import random
import re
import string
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.figures import print_table
from otel_novaberg import UsageError
from otel_novaberg.profiles.generic import GENERIC
from otel_novaberg.reflection.rules.habits import new_habit
from otel_novaberg.reflection.rules.intention import Owner
from otel_novaberg.support.masking import masked
from otel_novaberg.support.told_secrets import tells_a_secret

_ALNUM = string.ascii_letters + string.digits
_ALPHABETS = {
    "alnum": _ALNUM,
    "hex": string.hexdigits[:16],
    "upper": string.ascii_uppercase + string.digits,
    "digits": string.digits,
    "base64": _ALNUM + "+/",
    "base64url": _ALNUM + "-_",
}

Item = dict[str, str]
Check = tuple[str, Sequence[Item], Callable[[Item], bool], str]  # what is counted, among which, by what, and the target


def with_secret(item: Item) -> tuple[str, list[str]]:
    """Return a text with a secret of the item's shape, and the pieces of eight characters of its random part."""
    dice, parts = random.Random(item["text"]), []

    def filled(shape: re.Match[str]) -> str:
        parts.append("".join(dice.choices(_ALPHABETS[shape[1]], k=int(shape[2]))))
        return parts[-1]

    secret = re.sub(r"<(\w+):(\d+)>", filled, item["secret"])
    longest = max(parts, key=len, default=secret)
    return item["text"].replace("<SECRET>", secret), [longest[at : at + 8] for at in range(max(len(longest) - 7, 1))]


def is_masked(item: Item) -> bool:
    """Whether no piece of the secret is left."""
    text, pieces = with_secret(item)
    return not any(map(masked(text).__contains__, pieces))


def is_refused(item: Item) -> bool:
    try:
        new_habit(item["when"], item["then"], Owner(), GENERIC)
    except UsageError:
        return True
    return False


def checks(folder: Path) -> Iterator[Check]:
    def read(name: str) -> list[Item]:
        path = folder / f"{name}.jsonl"
        return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []

    yield "secrets that are masked", read("secrets"), is_masked, "95%"
    yield (
        "ordinary texts that are masked",
        read("ordinary_reasons"),
        lambda item: masked(item["text"]) != item["text"],
        "under 1%",
    )
    yield "told secrets that `remember` refuses", read("spoken_secrets"), is_refused, "all"
    yield (
        "told secrets that `learn` refuses",
        read("spoken_secrets"),
        lambda item: tells_a_secret(item["message"]) or masked(item["message"]) != item["message"],
        "all",
    )
    yield "harmless habits that `remember` refuses", read("harmless_habits"), is_refused, "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parent / "sets")
    parser.add_argument("--misses", action="store_true", help="Print each item that goes against its target.")
    given, table = parser.parse_args(), []
    for name, items, test, target in checks(given.folder):
        if results := list(map(test, items)):
            table.append((name, f"{sum(results)} of {len(items)} ({sum(results) / len(items):.1%})", target))
            is_wanted = not re.search("under|none", target)
            for item in (
                item for item, result in zip(items, results, strict=True) if given.misses and result != is_wanted
            ):
                print(f"{name}: {item.get('text') or item['when'] + ' / ' + item['then']} {item.get('secret', '')}")
    print_table(("model-labelled", "count", "target"), table)


if __name__ == "__main__":
    main()
