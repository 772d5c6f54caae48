"""Masks secrets in text before it is stored. The providers' prefixes include those that gitleaks knows."""

import re
from functools import lru_cache

MASK = "[masked]"

_SECRET_NAME = (
    r"(?:pass(?:word|wd|wort|phrase|code)|kennwort|pwd|psk|secret|token|authorization|cookie|credentials?|[_-](?:pass|pw|auth|pat|dsn)"
    r"|(?:api|app|access|account|admin|auth|client|consumer|deploy|encryption|functions?|licen[cs]e|master|private|role|secret"
    r"|service|session|shared|signing|subscription|write)[ _.-]?key)"
)
_NAMES_A_SECRET = re.compile(rf"{_SECRET_NAME}$|(?:api[ _-]?key|password|secret|cookie)s$", re.IGNORECASE)
# These name a secret only beside a value that looks like one.
_WEAK_NAME = (
    rf"(?:{_SECRET_NAME}s?(?:[_-]?(?:base|value|id|data|string|\d))?|keys?|schl(?:ü|ue)ssel|auth|pass|pw|sig"
    r"(?:nature)?|session(?:id)?|sessid|sid|jwt|sas|code)"
)
# A name for something that is no secret, although it ends like one.
_NOT_A_SECRET = (
    r"(?<!cache.)(?<!idempotency.)(?<!partition.)(?<!primary.)(?<!public.)(?<!dedup.)(?<!sort.)(?<!object.)"
    r"(?<!routing.)"
)
_LOOKS_RANDOM = (
    r"(?=[\w+/=.~%-]{0,200}\d)(?=[\w+/=.~%-]{0,200}[A-Za-z])(?![0-9a-f]{8}-[0-9a-f]{4}-)"
    r"(?=[\w+/=.~%-]{0,40}?[A-Za-z0-9+]{14})[\w+/=.~%-]{16,}"
)
# What stands in a secret's place without being one: a word on its state, a placeholder, a path or a time.
_NO_VALUE = (
    r"(?!(?:bearer +|basic +)?\\?[\"']?(?:(?:null|none|nil|true|false|yes|no|required|optional|missing|expired"
    r"|invalid|empty"
    r"|unset|same-origin|include|omit|not|nicht|fehlt|falsch|abgelaufen|ok|redacted|hidden|\d+(?:\.\d+)? ?m?s)\b"
    r"(?![-_!@#$%])|\[(?:masked"
    r"|redacted|filtered|entfernt)\]"
    r"|\$\{|\$[A-Z_]+\b|\{\{|<[\w| -]+>|\*{3}|x{5}|os\.(?:environ|getenv)|process\.env|/(?:home|srv|usr|var|opt|app"
    r"|tmp|run)\b))"
)
_ASSIGNED = r"""\\?["']?\]?[ \t]{0,8}[:=]>?[ \t]{0,8}"""
_PREFIXES = (
    r"[sr]k[-_]|gh[pousr]_|github_pat_|gl(?:pat|dt|rt|ptt|ft|cbt|oas|imt|agent|soat|ffct)-|gl(?:c|sa)_|xox[a-z][-.]|xapp-|hf_|api_org_|AIza|ya29\."
    r"|GOCSPX-|gsk_|xai-|pplx-|r8_|nvapi-|fw_|csk-|tvly-|pcsk_|lsv2_|tgp_v1_|jina_|pa-(?=\w{40})|dapi(?=[0-9a-f]{32})|do[opr]_v1_|dp\.(?:pt|st|ct|sa)\.|dckr_pat_|npm_"
    r"|pypi-|rubygems_|ntn_|secret_(?=[A-Za-z0-9]{32})|lin_api_|ATATT|PMAK-|SG\.|xkeysib-|whsec_|shp(?:at|ca|pa|ss)_|sq0[a-z]{3}-|EAA(?=\w{60})|EAAA|sntry[su]_|sbp_"
    r"|sb_secret_|hv[sbr]\.|ops_|pul-|pnu_|pscale_|fo1_|fm[12][ar]?_|HRKU-|NRAK-|AKCp|ABSK|LTAI|AGE-SECRET-KEY-|sha256~|tskey-|figd_|nfp_|phx_|sgp_|sq[apu]_|oy2(?=\w{43})|dt0c01\."
    r"|key-(?=[0-9a-f]{32})|re_(?=\w{8}_\w{20})|SK(?=[0-9a-f]{32})|pat(?=\w{14}\.[0-9a-f]{16})|pat-[a-z]{2}\d-|1//0|sl\.(?=[\w-]{60})"
)

_NAME_HINTS = "pass kennwort pw psk secret token auth cookie credential -pat _pat dsn key"
_LONG_WORD = re.compile(r"[\w.+/=~%-]{16}")

# A pattern runs only on text that has one of its hints in any letter case, or without hints a long word. That spares
# most text most patterns, which take much longer. A pattern's one group is the part that stays. A repeat that can fail
# is bounded, so time stays linear.
_SECRETS = tuple(
    (tuple(hints.split()), re.compile(pattern))
    for hints, pattern in (
        ("-----begin", r"(?s)()-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]{0,40}-----|\Z)"),
        ("://", r"(://[^\s/:]{0,128}:)(?!\d{1,5}[/?#])\S{1,512}(?=@)"),
        ("://", r"(://)[\w-]{20,200}(?=@)"),
        ("hook", r"(?i)(hooks\.slack\.com/\w+/|discord(?:app)?\.com/api/webhooks/|\.webhook\.office\.com/)[\w/@.-]+"),
        (
            "cookie",
            r"""(?i)(\b(?:set-)?cookie\\?["']?:[ \t]{0,8}\\?["']?)(?=[\w.-]{1,64}=)"""
            r"""(?:[^\s;"']+;[ \t]?(?=[\w.-]{1,64}=)){0,50}[^\s;"']+""",
        ),
        (
            _NAME_HINTS,
            rf"(?i)((?:{_SECRET_NAME}|(?:api[ _-]?key|password|secret)s){_ASSIGNED})(?![ \t>]){_NO_VALUE}"
            r"""(?:\\?"[^"\n]*"?|'[^'\n]*'?|\[[^\]\n]{0,2000}\]|(?:bearer|basic|token|bot|digest|api-?key|key|ssws"""
            r"""|oauth|splunk|[\w-]{1,20}-key) +\S+|[^\s,;&]+)""",
        ),
        (
            f"{_NAME_HINTS} ssel sig sess sid jwt sas code",
            rf"""(?i)({_NOT_A_SECRET}(?<![a-z]){_WEAK_NAME}(?:{_ASSIGNED}|["']?,? (?:is |ist |lautet )?|>)"""
            rf"""\[?\\?["'`]?){_LOOKS_RANDOM}""",
        ),
        (
            "key sess connect.sid",
            rf"""((?:[A-Z0-9]_KEY|[a-z]Key|SESSIONID|SESSID|connect\.sid){_ASSIGNED}\\?["']?)[\w+/=.~%:-]{{16,}}""",
        ),
        (
            "? &",
            r"(?i)([?&](?:key|sig|signature|x-amz-signature|x-goog-signature|auth|appid|code|pass|pw)=)"
            r"(?=[^\s&]{0,64}\d|[^\s&]{16})[^\s&\"']{8,}",
        ),
        # In a sentence, only a word with a digit or a sign counts: "das Passwort ist falsch" stays.
        (_NAME_HINTS, rf"(?i)({_SECRET_NAME} (?:is|ist|lautet):? )(?=\S{{0,64}}[\d_#$%&*+@])\S+"),
        (
            "identified pass",
            r"""(?i)((?:identified by|(?:with|encrypted) password|pass(?:word|wort)) )"""
            r"""(?:'[^'\n]{1,200}'|"[^"\n]{1,200}")""",
        ),
        ("<", r"(?i)(<(?:\w{1,20}:)?(?:password|secret|token|api_?key)>)[^<]{1,500}"),
        (
            "-- -p -a requirepass",
            r"""((?:--(?:[a-z]{1,20}-){0,2}(?:password|passwd|passphrase|pass|token|secret|api-?key)[ =]"""
            r"""|\b(?:mysql\w*|sshpass|docker login|mongo\w*)\b[^\n]{0,200}? -p ?|\bredis-cli\b[^\n]{0,200}? -a """
            r"""|\brequirepass )["']?)(?!-)[^\s"']{4,}""",
        ),
        ("-u", r"""((?: -u| --user)[ =]["']?[^\s:"']{1,128}:)(?!\d{1,5}(?:\s|$))[^\s"']{4,}"""),
        (
            "login bearer",
            r"(?i)(\blogin \S{1,128} password |\bbearer +(?![a-z_]+=\w|auth[a-z]+ )(?=[\w.~+/=-]{12}))"
            r"[\w.~+/=!#$%&*@-]+",
        ),
        ("", rf"()(?:\b|(?<=_))(?:{_PREFIXES})(?=[\w.+/=-]{{0,64}}[\dA-Z]|[a-z]{{16}})[\w.+/=-]{{16,}}"),
        (
            "jsessionid login sqlplus",
            r"(?i)(;jsessionid=|\b(?:wandb|huggingface-cli|vault|cargo) login (?:--[a-z-]{1,20} )?+"
            r"|\bsqlplus \w{1,64}/)[^\s?@;]{8,}",
        ),
        ("pin puk cvv", r"""(?i)(\b(?:pin|puk|cvv)["']?[ \t]{0,8}[:=][ \t]{0,8}["']?)\d{3,}"""),
        (
            "value",
            rf"""(?i)(name["']?: ["']?\w{{0,64}}{_SECRET_NAME}["']?,?\s{{1,64}}["']?value["']?: ["']?)"""
            rf"""{_NO_VALUE}[^\s"']+""",
        ),
        ("'); \");", rf"""(?i)({_SECRET_NAME}["'], ?["'])[^"'\n]{{6,200}}(?=["']\);)"""),
        (
            "pass kennwort",
            r"(?i)((?:pass(?:word|wort)|kennwort) |-pass(?:in|out) pass:)(?=\S{0,64}\d)(?=\S{0,64}[a-z])\S{8,}",
        ),
        (
            "token key ssel",
            r"""(?i)((?:zugangs|access[ -]|api[ -]|auth[ -]|unseal )(?:token|key|schl(?:ü|ue)ssel)(?: \d)?:? [„"']?)"""
            r"(?=[\w+/=:-]{0,64}\d)[\w+/=:-]{24,}",
        ),
        (
            "pin code reset",
            r"(?i)(\b(?:pin|(?:verification|one-time|login) code(?: is)?) |/(?:reset|reset-password)/(?=[\w-]{24}))"
            r"(?=\d{4}|[\w-]{24})[\w-]+",
        ),
        ("-us", r"()\b[0-9a-f]{32}-us\d{1,2}\b"),
        ("akia asia abia acca", r"()\b(?:AKIA|ASIA|ABIA|ACCA)[0-9A-Z]{16}\b"),
        ("eyj", r"()\beyJ[\w-]{8,512}\.[\w.-]{8,}"),
        (":aa", r"()(?<!\d)\d{8,10}:AA[\w-]{30,}"),
        ("q~", r"()(?<![\w.~])[\w.~]{3}\dQ~[\w.~-]{31,34}"),
    )
)
_HINTS = {hint for hints, _ in _SECRETS for hint in hints}


def masked(text: str) -> str:
    """Return *text* with keys, tokens, passwords and private keys replaced."""
    return _masked_short(text) if len(text) <= 64 else _masked(text)


def _masked(text: str) -> str:
    folded = text.casefold()
    found = {hint for hint in _HINTS if hint in folded}
    if not (found or _LONG_WORD.search(text)):
        return text
    for hints, secret in _SECRETS:
        if not found.isdisjoint(hints) if hints else _LONG_WORD.search(text):
            text = secret.sub(rf"\1{MASK}", text)
    return text


_masked_short = lru_cache(maxsize=1024)(_masked)  # names of nodes and tools come again and again


def names_a_secret(key: str) -> bool:
    """Whether a value under *key* is a secret, whatever it looks like."""
    return _ends_in_a_secrets_name(key[-32:])


@lru_cache(maxsize=1024)
def _ends_in_a_secrets_name(tail: str) -> bool:
    return _NAMES_A_SECRET.search(tail) is not None
