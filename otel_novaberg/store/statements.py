"""Loads the SQL of `queries/`. A named statement is a Jinja template that only chooses between lines of SQL.

Values never pass through a template. They are bound, as `{name:Type}`.
"""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from string import Template
from typing import NamedTuple

import jinja2

from otel_novaberg.support.times import END_OF_TIME, EPOCH

_COMMENT_LINE = re.compile(r"^ *--.*\n", re.MULTILINE)
_PARAMETER = re.compile(r"\{(\w+):")
_PACKAGE = Path(__file__).resolve().parent.parent


class Fragment(NamedTuple):
    """An expression with its bound values. Given as a parameter, it is put in where a statement says `{{ name }}`."""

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


def named(name: str, cluster: str | None) -> str:
    """Return `queries/named/<name>.sql`, for a statement that has no optional lines."""
    return prepared(name, cluster, {})[0]


def prepared(name: str, cluster: str | None, parameters: Mapping[str, object]) -> tuple[str, dict[str, object]]:
    """Return a named statement, and those of *parameters* that it binds.

    The template sees the SQL of a `Fragment`, and of any other parameter only whether it is set. It uses that to leave
    lines out, as ClickHouse takes about a millisecond to plan each condition, even one that is constant.
    """
    values = dict(parameters)
    for part in parameters.values():
        values |= part.parameters if isinstance(part, Fragment) else {}
    seen = {key: value.sql if isinstance(value, Fragment) else True for key, value in parameters.items() if value}
    statement, bound = _rendered(name, cluster, frozenset(seen.items()))
    return statement, {key: value for key, value in values.items() if key in bound}


def render(path: Path, cluster: str | None, database: str = "") -> str:
    """Return a migration or a view, with what differs between deployments filled in."""
    return Template(path.read_text(encoding="utf-8")).safe_substitute(
        _deployment_values(cluster),
        # In a view, ClickHouse qualifies a table by itself, but not a call of another view.
        database=f"`{database}`." if database else "",
    )


def _read_template(file_name: str) -> str:
    return _COMMENT_LINE.sub("", (resource_folder("queries") / "named" / file_name).read_text(encoding="utf-8"))


_templates = jinja2.Environment(loader=jinja2.FunctionLoader(_read_template))


@lru_cache(maxsize=512)
def _rendered(name: str, cluster: str | None, seen: frozenset[tuple[str, str | bool]]) -> tuple[str, frozenset[str]]:
    helpers = {"on_each_replica": partial(_on_each_replica, cluster)}
    text = _templates.get_template(f"{name}.sql").render(_deployment_values(cluster) | helpers | dict(seen))
    statement = "".join(line for line in text.splitlines(keepends=True) if line.strip())
    return statement, frozenset(_PARAMETER.findall(statement))


def _deployment_values(cluster: str | None) -> dict[str, object]:
    return {
        "on_cluster": f"ON CLUSTER '{cluster}'" if cluster else "",
        "replicated": "Replicated" if cluster else "",
        "all": 2**32 - 1,
        "earliest": f"'{EPOCH:%F %T}'",
        "latest": f"'{END_OF_TIME:%F %T}'",
    }


def _on_each_replica(cluster: str | None, table: str) -> str:
    database, _, name = table.rpartition(".")
    return f"clusterAllReplicas('{cluster}', {database or 'currentDatabase()'}, {name})" if cluster else table
