"""Asks a chat model to choose among words, and reads its answer from the odds of its first token."""

import copy
from collections.abc import Sequence

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache


class Model:
    def __init__(self, name: str) -> None:
        torch.set_num_threads(1)
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
        self._read: dict[str, DynamicCache] = {}  # by system prompt, which is most of each call's tokens

    @torch.inference_mode()
    def odds(self, system: str, user: str, opening: str, words: Sequence[str]) -> dict[str, float]:
        """Return how likely the reply goes on from *opening* with each of *words*, given that it takes one."""
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        head = self._tokenizer.apply_chat_template(messages[:1], tokenize=False)
        whole = self._tokenizer.apply_chat_template(messages, tokenize=False, add_generation_prompt=True) + opening
        if system not in self._read:
            self._read[system] = self._model(self._tokens(head), logits_to_keep=1).cache
        rest, read = self._tokens(whole.removeprefix(head)), copy.deepcopy(self._read[system])
        logits = self._model(rest, cache=read, logits_to_keep=1).logits[0, -1].float()
        tokens = [self._tokens(f" {word}").item() for word in words]  # raises unless each word is one token
        return dict(zip(words, logits[tokens].softmax(0).tolist(), strict=True))

    def _tokens(self, text: str) -> torch.Tensor:
        return self._tokenizer(text, add_special_tokens=False, return_tensors="pt").input_ids
