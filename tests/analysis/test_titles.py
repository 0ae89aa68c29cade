from clviz.analysis.titles import distinct_titles

KERNEL = """kernel void f(global float *y)
{
    int i = get_global_id(0);
    y[i] = %s;
}
"""


def names(*runs):
    return list(distinct_titles(runs).values())


def test_runs_are_named_by_what_differs(execute):
    def run(**choices):
        return execute("hh-loop", **{"items": 8, "steps": 10, "work_group": 4} | choices)

    first = run()
    wider = run(work_group=8)
    assert names(first) == ["hh-loop"]
    assert names(first, first.but(key="again")) == ["hh-loop", "hh-loop (2)"]
    assert names(first, wider) == ["work-group 4", "work-group 8"]
    assert names(first, wider.but(name="mine")) == ["work-group 4", "mine"]
    assert names(first, wider, run(items=1000), run(params={"v0": 1})) == [
        "hh-loop",
        "work-group 8",
        "1,000 items",
        "v0 = 1",
    ]
    assert names(first, wider, execute("square", items=64)) == [
        "hh-loop, work-group 4",
        "hh-loop, work-group 8",
        "square",
    ]


def test_an_edit_is_named_by_its_line(execute, tmp_path):
    def run(source):
        (tmp_path / "k.cl").write_text(source)
        return execute(str(tmp_path / "k.cl"), items=64)

    longer = (KERNEL % 3).replace("    int i", "    int j = 0;\n    int i")
    assert names(*map(run, (KERNEL % 1, KERNEL % 2, KERNEL % 3, longer, KERNEL % 1))) == [
        "before editing",
        "after editing line 4",
        "after editing line 4, version 3",
        "after editing line 3",
        "before editing (2)",
    ]
