"""Text that is safe to store: valid UTF-8, with secrets masked."""

import codecs
import re
from functools import lru_cache
from pathlib import Path

from otel_novaberg.model.errors import UsageError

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


def read_text(path: Path, max_bytes: int) -> str:
    """Read a file as a person has saved it."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise UsageError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    return decoded(data)


def decoded(data: bytes) -> str:
    """Notepad offers UTF-8 with or without a byte order mark, UTF-16, and "ANSI"."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def encodable(text: str) -> str:
    """Return *text* as a plain `str`, with each lone surrogate spelled out, as UTF-8 has none."""
    if type(text) is str and text.isascii():
        return text
    return text.encode(errors="backslashreplace").decode()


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
