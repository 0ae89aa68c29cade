from clviz.analysis.titles import distinct_titles


def test_only_runs_of_one_title_name_the_settings_that_differ(execute):
    small, large = (
        execute("hh-loop", items=items, steps=10, params={"v0": 1}) for items in (8, 1000)
    )
    other = execute("hh-loop", items=8, steps=10, locking="vout")
    assert list(distinct_titles([small, large, other]).values()) == [
        f"{small.title} · 8 items",
        f"{large.title} · 1,000 items",
        other.title,
    ]
