def test_the_demo_shows_the_main_job_on_every_path(cli, store, sql):
    ran = cli("demo", "--store", store)

    assert ran.code == 0, ran.err
    for shown in (
        "simulated",
        "Coverage",
        "never used",
        "verdict=warnung",
        "weiß ich nicht",
        "prompt only",
        "more than one piece",
    ):
        assert shown in ran.out
    paths = {part for row in sql("SELECT DISTINCT path FROM turns") for part in row["path"].split("+")}
    assert paths == {"conversation", "correction", "impulse", "retry", "task"}


def test_the_demo_keeps_out_of_a_store_with_real_data(cli, store, log, sql):
    with log.turn("t-1", ("ada", "nova")):
        log.decision("router", {"action": "none"})

    ran = cli("demo", "--store", store)

    assert (ran.code, "holds real data" in ran.err) == (2, True)
    assert sql("SELECT DISTINCT turn_id FROM records") == [{"turn_id": "t-1"}]
