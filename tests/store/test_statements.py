"""How a named statement is prepared, and what one request leaves behind for the next."""

from otel_novaberg.store.statements import prepared


def test_an_optional_line_and_its_parameter_come_only_where_that_is_set():
    with_keys, bound = prepared("turns/choices", None, {"keys": ["tone"], "unused": 1})
    without, unbound = prepared("turns/choices", None, {"keys": []})

    assert ("arrayFilter" in with_keys, bound) == (True, {"keys": ["tone"]})
    assert ("arrayFilter" in without, unbound) == (False, {})


def test_the_settings_of_one_read_do_not_reach_the_next(log):
    connection, query = log.runtime.store.connection, "SELECT getSetting('max_result_rows') AS rows"

    seen = [connection.rows(query, settings=settings)[0]["rows"] for settings in ({"max_result_rows": 7}, {}) * 2]

    assert seen == [7, 0, 7, 0]


def test_a_search_waits_for_a_decision_in_the_spool_but_not_for_an_earlier_search(log):
    shipper = log.runtime.shipper
    assert log.flush(60)

    log.search("tribunal", ("ada", "nova"))
    assert shipper.holds_only_searches()
    log.decision("tribunal", {"verdict": "ok"}, pair=("ada", "nova"))
    assert not shipper.holds_only_searches()
