"""Masks secrets in text before it is stored."""

import re
from functools import lru_cache

MASK = "[masked]"

_SECRET_NAME = (
    r"(?:pass(?:word|wd|wort|phrase)|kennwort|pwd|secret|token|authorization|cookie|credentials?"
    r"|(?:api|access|account|secret|private|signing|encryption)[ _-]?key)"
)
_NAMES_A_SECRET = re.compile(_SECRET_NAME + "$", re.IGNORECASE)

# Each pattern's one group is the part that stays. A repeat that can fail is bounded, so time stays linear.
_SECRETS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?s)()-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]{0,40}-----|\Z)",
        r"(://[^\s/:]{0,128}:)(?!\d{1,5}[/?#])\S{1,512}(?=@)",
        rf"""(?i)({_SECRET_NAME}\\?["']?[ \t]{{0,8}}[:=]>?[ \t]{{0,8}})"""
        r"""(?:\\?"[^"\n]*"?|'[^'\n]*'?|(?:bearer|basic) +\S+|[^\s,;&]+)""",
        # In a sentence, only a word with a digit or a sign counts: "das Passwort ist falsch" stays.
        rf"(?i)({_SECRET_NAME} (?:is|ist|lautet):? )(?=\S{{0,64}}[\d_#$%&*+@])\S+",
        r"(?i)(\bbearer +)[\w.~+/=-]{12,}",
        r"()\b(?:[sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|AIza)[\w-]{16,}",
        r"()\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
        r"()\beyJ[\w-]{8,512}\.[\w.-]{8,}",
        r"()(?<!\d)\d{8,10}:AA[\w-]{30,}",
    )
)
# Each pattern above needs one of these. Looking for them spares most text the patterns, which take ten times as long.
_HINTS = (
    *("pass", "kennwort", "pwd", "secret", "token", "authorization", "cookie", "credential", "key", "://", "bearer"),
    *("k-", "k_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox", "hf_", "aiza"),
    *("akia", "asia", "eyj", ":aa"),
)
_HINT = re.compile("|".join(_HINTS))


def masked(text: str) -> str:
    """Return *text* with keys, tokens, passwords and private keys replaced."""
    if not _HINT.search(text.casefold()):
        return text
    for secret in _SECRETS:
        text = secret.sub(rf"\1{MASK}", text)
    return text


def names_a_secret(key: str) -> bool:
    """Whether a value under *key* is a secret, whatever it looks like."""
    return _ends_in_a_secrets_name(key[-32:])


@lru_cache(maxsize=1024)
def _ends_in_a_secrets_name(tail: str) -> bool:
    return _NAMES_A_SECRET.search(tail) is not None
