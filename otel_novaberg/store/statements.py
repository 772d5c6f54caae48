"""Loads the SQL of `queries/`."""

import re
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from string import Template
from typing import NamedTuple

from otel_novaberg.support.times import END_OF_TIME, EPOCH

_INCLUDE = re.compile(r"\$\{(\w+/\w+)\}")
_OPTIONAL_LINE = re.compile(r"^(.*) -- (if|unless) (\w+)\n", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^ *--.*\n", re.MULTILINE)
_PARAMETER = re.compile(r"\{(\w+):")
_ON_EACH_REPLICA = (
    ("system", "parts", "system.parts"),
    *(("currentDatabase()", table, table) for table in ("raw_spans", "turn_facts", "events")),
)
_PACKAGE = Path(__file__).resolve().parent.parent


class Fragment(NamedTuple):
    """An expression with its bound values. Given as a parameter, it is put in where a statement says `${name}`."""

    sql: str
    parameters: Mapping[str, object]


def fragment(name: str, prefix: str, /, **parameters: object) -> Fragment:
    """Return a named expression. Its parameters get the *prefix*, so that one statement can hold it several times."""
    sql, bound = prepared(name, None, parameters)
    renamed = _PARAMETER.sub(lambda found: f"{{{prefix}_{found[1]}:", sql)
    return Fragment(f"({renamed})", {f"{prefix}_{key}": value for key, value in bound.items()})


def joined(separator: str, fragments: Sequence[Fragment], form: str = "({})") -> Fragment:
    parameters = {key: value for part in fragments for key, value in part.parameters.items()}
    return Fragment(form.format(separator.join(part.sql for part in fragments)), parameters)


def resource_folder(name: str) -> Path:
    """Return `queries`, `exporters` or `dashboards`: inside an installed wheel, else at the repository's root."""
    bundled = _PACKAGE / "_data"
    return (bundled if bundled.is_dir() else _PACKAGE.parent) / name


def files_in(group: str) -> list[Path]:
    return sorted((resource_folder("queries") / group).glob("*.sql"))


@cache
def _text(name: str, cluster: str | None) -> str:
    return render(resource_folder("queries") / "named" / f"{name}.sql", cluster)


def named(name: str, cluster: str | None, given: frozenset[str] = frozenset()) -> str:
    """Return `queries/named/<name>.sql`. Where it says `${area/name}`, that statement is put in.

    A line that ends in `-- if name` is kept only where that name is *given*, and `-- unless name` where it is not:
    ClickHouse takes about a millisecond to plan each condition, even one that is constant.
    """
    statement = _OPTIONAL_LINE.sub(
        lambda line: f"{line[1]}\n" if (line[3] in given) == (line[2] == "if") else "", _text(name, cluster)
    )
    return _INCLUDE.sub(lambda found: f"\n{named(found[1], cluster, given)}", statement)


def prepared(name: str, cluster: str | None, parameters: Mapping[str, object]) -> tuple[str, dict[str, object]]:
    """Return a named statement without its comments, and those of *parameters* that it binds. Set ones are given."""
    statement, bound = _prepared(name, cluster, frozenset(name for name, value in parameters.items() if value))
    values = {name: value for name, value in parameters.items() if name in bound}
    for key, part in parameters.items():
        if isinstance(part, Fragment) and (place := f"${{{key}}}") in statement:
            statement, values = statement.replace(place, part.sql), values | dict(part.parameters)
    return statement, values


@lru_cache(maxsize=512)
def _prepared(name: str, cluster: str | None, given: frozenset[str]) -> tuple[str, frozenset[str]]:
    statement = _COMMENT_LINE.sub("", named(name, cluster, given))
    return statement, frozenset(_PARAMETER.findall(statement))


def render(path: Path, cluster: str | None, database: str = "") -> str:
    """Fill in what differs between deployments. Users' values never pass through here; they are bound."""
    return Template(path.read_text(encoding="utf-8")).safe_substitute(
        on_cluster=f"ON CLUSTER '{cluster}'" if cluster else "",
        # What an erasure is checked against: each replica's own copy of a table.
        **{
            f"all_{name}": f"clusterAllReplicas('{cluster}', {its_database}, {name})" if cluster else plain
            for its_database, name, plain in _ON_EACH_REPLICA
        },
        replicated="Replicated" if cluster else "",
        # In a view, ClickHouse qualifies a table by itself, but not a call of another view.
        database=f"`{database}`." if database else "",
        all=2**32 - 1,
        earliest=f"'{EPOCH:%F %T}'",
        latest=f"'{END_OF_TIME:%F %T}'",
    )
