import pytest

from otel_novaberg import UsageError
from otel_novaberg.experiments.scripts import scripts_from

_JSON, _TOML = '{\r\n"zoë": ["Grüß dich"]}\r\n', '"zoë" = ["Grüß dich"]\r'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize(("name", "text"), [("turns.json", _JSON), ("TURNS.TOML", _TOML)])
def test_a_file_is_read_as_editors_save_it(tmp_path, name, text, encoding):
    (tmp_path / name).write_bytes(text.encode(encoding))

    assert scripts_from(tmp_path / name, encoding) == {"zoë": ["Grüß dich"]}


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("t.json", _JSON.encode("cp1252"), "not valid UTF-8"),
        ("t.json", b'{"ada": ["a"], "ada": ["b"]}', "'ada' is there twice"),
        ("t.json", b'{"ada": ["a",]}', "line 1"),
        ("t.json", b'{"ada": ["a", 2]}', "turn 2 of 'ada' is no text"),
        ("t.json", b'["a"]', "for each persona"),
        ("t.json", b"[" * 5000, "cannot be read"),
        ("t.toml", b"", "for each persona"),
        ("t.csv", b"ada,a", "neither a .json nor a .toml"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_wrong_file_names_the_cause(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)

    with pytest.raises(UsageError, match=message):
        scripts_from(tmp_path / name)
