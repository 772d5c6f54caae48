"""Scores `connect(model=...)` with a real, small model. It needs torch and transformers."""

import argparse
import json
from os.path import commonprefix
from pathlib import Path

import torch

from benchmarks.figures import print_table
from benchmarks.questions.__main__ import HEADERS, SETS, read_set, row, verdicts
from benchmarks.questions.pipelines import pipelines
from benchmarks.small_model.model import Model


class Writer(Model):
    """Writes JSON that fits a schema, and takes the likeliest token wherever the schema leaves a choice."""

    _seen, _cache = (), None

    def reply(self, prompt: str, schema: dict) -> str:
        self._model.float().requires_grad_(False)  # most processors are slow at bfloat16
        messages = [{"role": "system", "content": f"Reply in JSON of this schema: {json.dumps(schema)}"}]
        messages.append({"role": "user", "content": prompt})
        head = self._tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True)
        return self._write(head, schema, "").removeprefix(head)

    def _write(self, text: str, schema: dict, then: str) -> str:
        """Return *text* with one more value. *then* will follow it, and may share a token with its end."""
        if fields := schema.get("properties"):
            for number, (name, field) in enumerate(fields.items(), 1):
                text = self._write(f'{text}{", " if number > 1 else "{"}"{name}": ', field, ",}"[number == len(fields)])
            return text + "}"
        if items := schema.get("items"):
            if self._pick(text, ["[]" + then, '[{"' if "properties" in items else '["']) == 0:
                return text + "[]"
            text = self._write(text + "[", items, "")  # two items at most, as a weak model repeats itself
            return (self._write(text + ", ", items, "") if self._pick(text, ["]" + then, ","]) else text) + "]"
        if options := schema.get("enum") or {"boolean": [True, False], None: ["", *range(10)]}.get(schema.get("type")):
            return text + json.dumps(options[self._pick(text, [json.dumps(option) + then for option in options])])
        words = ""
        if self._pick(text, ['""' + then, '"']):
            while '"' not in words and len(words) < 30:
                words += self._tokenizer.decode(self._logits(self._tokenizer.encode(f'{text}"{words}')).argmax())
        return text + json.dumps(words.partition('"')[0])

    def _pick(self, text: str, options: list[str]) -> int:
        left = dict(enumerate(self._tokenizer([text + option for option in options]).input_ids))
        while len(left) > 1:
            logits = self._logits(shared := commonprefix(list(left.values())))  # noqa: RUF071, they are no paths
            best = max((tokens[len(shared)] for tokens in left.values()), key=lambda token: logits[token])
            left = {number: tokens for number, tokens in left.items() if tokens[len(shared)] == best}
        return next(iter(left))

    def _logits(self, tokens: list[int]):
        """What the last call has read, such as the schema, is not read again."""
        if (kept := len(commonprefix([list(self._seen), tokens[:-1]]))) < len(self._seen):  # noqa: RUF071
            self._cache.crop(kept - len(self._seen))
        read = self._model(torch.tensor([tokens[kept:]]), cache=self._cache, logits_to_keep=1)
        self._seen, self._cache = tokens, read.cache
        return read.logits[0, -1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=9, help="Ask only every nth question about the desk.")
    parser.add_argument("--replies", type=Path, required=True, help="Keeps the model's replies, to score them again.")
    given, writer = parser.parse_args(), Writer("HuggingFaceTB/SmolLM2-360M-Instruct")
    items = [item for item in read_set(SETS / "questions.jsonl") if item["pipeline"] == "desk"]
    replies, found = json.loads(given.replies.read_bytes()) if given.replies.exists() else {}, {}

    def model(prompt: str, schema: dict) -> dict:
        replies[prompt] = replies.get(prompt) or writer.reply(prompt, schema)
        given.replies.write_text(json.dumps(replies, indent=1))
        return json.loads(replies[prompt])

    for name, reader in (("the small model", model), ("the exact forms alone", None)):
        with pipelines(None, reader) as opened:
            found[name] = verdicts(items[:: given.every], opened, None)
    print_table(HEADERS, map(row, found, found.values()))


if __name__ == "__main__":
    main()
