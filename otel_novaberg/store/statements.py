"""Loads the SQL of `queries/`."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from string import Template

from otel_novaberg.support.times import END_OF_TIME, EPOCH

_INCLUDE = re.compile(r"\$\{(\w+/\w+)\}")
_OPTIONAL_LINE = re.compile(r"^(.*) -- (if|unless) (\w+)\n", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^ *--.*\n", re.MULTILINE)
_PARAMETER = re.compile(r"\{(\w+):")
_PACKAGE = Path(__file__).resolve().parent.parent


def resource_folder(name: str) -> Path:
    """Return `queries`, `exporters` or `dashboards`: inside an installed wheel, else at the repository's root."""
    bundled = _PACKAGE / "_data"
    return (bundled if bundled.is_dir() else _PACKAGE.parent) / name


def files_in(group: str) -> list[Path]:
    return sorted((resource_folder("queries") / group).glob("*.sql"))


@cache
def named(name: str, cluster: str | None) -> str:
    """Return `queries/named/<name>.sql`. Where it says `${area/name}`, that statement is put in."""
    statement = render(resource_folder("queries") / "named" / f"{name}.sql", cluster)
    return _INCLUDE.sub(lambda found: f"\n{named(found[1], cluster)}", statement)


def prepared(name: str, cluster: str | None, parameters: Mapping[str, object]) -> tuple[str, dict[str, object]]:
    """Return a named statement without its comments, and those of *parameters* that it binds.

    A line that ends in `-- if name` is kept only where that parameter is set, and `-- unless name` where it is not:
    ClickHouse takes about a millisecond to plan each condition, even one that is constant.
    """
    statement, bound = _prepared(name, cluster, frozenset(name for name, value in parameters.items() if value))
    return statement, {name: value for name, value in parameters.items() if name in bound}


@lru_cache(maxsize=512)
def _prepared(name: str, cluster: str | None, given: frozenset[str]) -> tuple[str, frozenset[str]]:
    statement = _OPTIONAL_LINE.sub(
        lambda line: f"{line[1]}\n" if (line[3] in given) == (line[2] == "if") else "", named(name, cluster)
    )
    statement = _COMMENT_LINE.sub("", statement)
    return statement, frozenset(_PARAMETER.findall(statement))


def render(path: Path, cluster: str | None, database: str = "") -> str:
    """Fill in what differs between deployments. Users' values never pass through here; they are bound."""
    return Template(path.read_text(encoding="utf-8")).safe_substitute(
        on_cluster=f"ON CLUSTER '{cluster}'" if cluster else "",
        replicated="Replicated" if cluster else "",
        # In a view, ClickHouse qualifies a table by itself, but not a call of another view.
        database=f"`{database}`." if database else "",
        all=2**32 - 1,
        earliest=f"'{EPOCH:%F %T}'",
        latest=f"'{END_OF_TIME:%F %T}'",
    )
