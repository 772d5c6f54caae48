"""The tables of a profile that search and reflection read: `[vocabulary]` and `[reflection]`."""

from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from otel_novaberg.model.errors import suggestion

Share = Annotated[float, Field(ge=0, le=1)]
Turns = Annotated[int, Field(ge=1, le=10_000)]
Days = Annotated[float, Field(gt=0, le=36_500)]

_PLACEHOLDERS = {"breadth": {"dimension", "values"}, "objection": {"subject"}, "habit": {"when", "then"}}


class ProfileTable(BaseModel):
    """The base of each table in a profile: frozen, and strict about unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, given: object) -> object:
        """Name the nearest key for an unknown one. A key that holds code is unknown to a file."""
        known = [name for name, field in cls.model_fields.items() if not field.exclude]
        for key, value in given.items() if isinstance(given, Mapping) else ():
            if key not in known and not (key in cls.model_fields and (value is None or callable(value))):
                hint = suggestion(str(key), known)
                raise PydanticCustomError("unknown_key", "Unknown key {key}. {hint}", {"key": str(key), "hint": hint})
        return given


class Term(ProfileTable):
    """German and English words for a node, a key, or some of a key's values."""

    node: str | None = None
    key: str | None = None
    values: Sequence[str] = ()
    de: Sequence[str] = ()
    en: Sequence[str] = ()
    # Something that happens, such as an objection. An answer calls it by its first word, after "keine" or "no".
    event: bool = False
    # For a node that runs only when needed: the node whose row shows that it was not needed.
    witness: str | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.node or self.key):
            raise ValueError("a term needs a node or a key")
        if self.values and not self.key:
            raise ValueError("values need their key")
        if not (self.de or self.en):
            raise ValueError("a term needs words, under de or en")
        return self


class Vocabulary(ProfileTable):
    """What a question may call the profile's nodes, keys and values, beyond their own names."""

    terms: Sequence[Term] = ()
    # The keys whose values fit "How often were you warm?". Left out, they are the dimensions.
    manner: Sequence[str] = ()
    # Keys whose values are everyday words, and so are no bare names: "rain" alone is the weather.
    needs_key: Sequence[str] = ()


class IntentionWording(ProfileTable):
    """Intentions, in the first person. For one that is left out, a built-in one in the profile's language is used."""

    heading: str | None = None  # of the prompt block
    breadth: str | None = None
    objection: str | None = None
    opening: str | None = None
    length: str | None = None
    habit: str | None = None
    dimensions: Mapping[str, str] = {}  # a `breadth` sentence for one dimension
    values: Mapping[str, str] = {}  # how a value is spelled in a sentence

    @model_validator(mode="after")
    def _can_be_filled_in(self) -> Self:
        sentences = [(kind, getattr(self, kind)) for kind in ("breadth", "objection", "opening", "length", "habit")]
        for kind, sentence in (*sentences, *(("breadth", sentence) for sentence in self.dimensions.values())):
            known = _PLACEHOLDERS.get(kind, set())
            for _, name, spec, conversion in Formatter().parse(sentence or ""):
                if name is not None and (name not in known or spec or conversion):
                    allowed = ", ".join(f"{{{name}}}" for name in sorted(known)) or "none"
                    raise ValueError(f"{sentence!r} has an unknown placeholder. It may have: {allowed}")
        return self


class Reaction(ProfileTable):
    """The user's values of one dimension that count as feedback on the turn before."""

    dimension: str
    approving: Sequence[str] = ()
    disapproving: Sequence[str] = ()


class ReflectionSettings(ProfileTable):
    """What counts as a pattern and as feedback, and how rules are worded. The numbers are uncalibrated assumptions."""

    window: Turns = 50
    min_turns: Turns = 30  # with fewer recorded values, there is not enough data
    dominance_share: Share = 0.4
    significance: Share = 0.05
    user_uses: Turns = 5  # how often the user must show a value before it counts that the agent never does
    fitting_turns: Turns = 15  # the same, for a dimension in which the user has no values
    rare_window: Turns = 200
    rare_share: Share = 0.05
    recurrences: Annotated[int, Field(ge=2)] = 3  # anything seen less often is an anecdote
    opening_share: Share = 0.4
    length_share: Share = 0.8
    length_tolerance: Share = 0.1

    # (share of the dominant value, strength to start with)
    strength_line: Annotated[Sequence[tuple[Share, Share]], Field(min_length=2)] = ((0.45, 0.3), (0.6, 0.5), (0.8, 0.8))
    start_strength: Annotated[float, Field(ge=0.3, le=0.95)] = 0.5
    step: Share = 0.1
    confirmation: Share = 0.01  # the stricter `significance` at which a pattern counts as having turned
    # The share of turns in which chance withholds a self-formed intention, so that its effect can be measured.
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0
    disuse_days: Days = 30

    automatic: bool = False
    every_turns: Turns = 50
    every_days: Days = 1

    # For each dimension, target shares or a list of the values that are traits.
    core: Mapping[str, Mapping[str, Share] | Sequence[str]] = {}
    core_tolerance: Share = 0.15
    character_shift: bool = False
    character_after_days: Days = 21
    character_after_renewals: Turns = 3
    character_step: Share = 0.02
    character_cap: Share = 0.1

    objections: Mapping[str, Sequence[str]] = {}  # choice key -> the values that object
    replies: Mapping[str, str] = {}  # node -> the path of its reply, of which only a fingerprint is recorded
    reaction: Reaction | None = None
    task_paths: Sequence[str] = ("task",)
    levers: Mapping[str, Literal["weights", "shift"]] = {}  # by dimension; any other intention is prompt only
    weight_cap: Annotated[float, Field(ge=0, le=0.3)] = 0.3
    shift_cap: Annotated[float, Field(ge=0, le=0.15)] = 0.15
    prompt_chars: Annotated[int, Field(ge=0)] = 1200
    wording: IntentionWording = IntentionWording()

    @model_validator(mode="after")
    def _numbers_fit_together(self) -> Self:
        shares = [share for share, _ in self.strength_line]
        if shares != sorted(set(shares)):
            raise ValueError("the shares of strength_line must rise")
        for name, targets in self.core.items():
            if isinstance(targets, Mapping) and sum(targets.values()) > 1.001:
                raise ValueError(f"the shares of core.{name} add up to more than 1")
        return self

    @property
    def enough_turns(self) -> int:
        return min(self.min_turns, self.window)
