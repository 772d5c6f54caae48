"""A TOML profile as editors save it, and its mistakes by key."""

import pytest

from otel_novaberg import UsageError, connect
from otel_novaberg.profiles.toml_file import read_profile

PROFILE = """name = "Büro"
pair = ["customer", "bot"]

[nodes.reply]
choice = { tone = "reply.tone" }

[paths]
default = ["reply"]

[dimensions.tone]
values = ["warm", "förmlich"]
"""


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_an_editor_s_way_of_saving_changes_nothing(file, encoding, line_end):
    saved = read_profile(file(PROFILE.replace("\n", line_end).encode(encoding), "saved.toml"))

    assert saved.fingerprint == read_profile(file(PROFILE, "clean.toml")).fingerprint
    assert saved.name == "Büro"


def test_a_profile_that_is_not_unicode_is_refused(file):
    with pytest.raises(UsageError, match=r"p.toml is not valid UTF-8\. Save it as UTF-8"):
        read_profile(file(PROFILE.encode("cp1252"), "p.toml"))


def test_an_umlaut_in_two_characters_is_the_same_value(file):
    profile = read_profile(file(PROFILE.replace("ö", "o\u0308"), "p.toml"))

    assert "förmlich" in profile.dimensions["tone"].values


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("choice =", "choise =", "unknown key nodes.reply.choise. Did you mean 'choice'?"),
        ("[dimensions.", "[dimension.", "unknown key dimension. Did you mean 'dimensions'?"),
        ("values", "Values", "unknown key dimensions.tone.Values. Did you mean 'values'?"),
        ('name = "Büro"', "", "name is missing"),
        ('["reply"]', '["replay"]', "paths.default: there is no node 'replay'. Did you mean 'reply'?"),
        ('["reply"]', '"reply"', "paths.default must be a list"),
        ('["warm", "förmlich"]', '"warm"', "dimensions.tone.values must be a list"),
        ('["customer", "bot"]', '["customer"]', "pair must name two paths"),
        ('{ tone = "reply.tone" }', '"reply.tone"', "nodes.reply.choice must be a table"),
        ("choice =", 'side = "usr"\nchoice =', "nodes.reply.side: 'usr' is not known. Did you mean 'user'?"),
        ("choice =", 'turn_id = "ticket"\nchoice =', "turn_id belongs above the first [table]"),
        ("choice =", 'read = "x"\nchoice =', "unknown key nodes.reply.read"),
        ('"Büro"', "„Büro“", "line 1, column 8). TOML needs plain quotes"),
        ('"Büro"', "Büro", "Text needs quotes"),
        ("name = ", "name\u00a0= ", "no-break space"),
    ],
)
def test_a_mistake_is_named(file, right, wrong, message):
    with pytest.raises(UsageError) as raised:
        connect(profile=file(PROFILE.replace(right, wrong), "p.toml"))

    assert message in str(raised.value)
