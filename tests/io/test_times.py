"""The latest rating of a pair is kept, for any name, format and column layout of its time."""

import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import sgl

LAYOUTS = {
    "when": "%Y-%m-%d %H:%M",
    "reviewed": "%d %b %Y %H:%M",
    "date,time": "%Y-%m-%d,%H:%M",
    "Time,Date": "%I:%M %p,%m/%d/%Y",
    "date,hour,minute": "%Y-%m-%d,%H,%M",
    "year,month,day,hour,minute": "%Y,%m,%d,%H,%M",
    "Day,Month,Year,Time": "%d,%b,%Y,%H:%M",
    "year,day,hour,minute": "%Y,%j,%H,%M",
    "timestamp": "%d%m%Y%H%M",
}


def generate_times(count=40):
    minutes = np.random.default_rng(0).choice(10**6, count, replace=False)
    return [datetime(2023, 1, 1) + timedelta(minutes=int(minute)) for minute in minutes]


def write_events(write_file, header, layout, separator=","):
    lines = [f"u{row},v,{(-1) ** row},{time:{layout}}" for row, time in enumerate(generate_times())]
    return write_file(
        "\n".join([f"source,target,sign,{header}"] * bool(header) + lines).replace(",", separator)
    )


@pytest.mark.parametrize("header", LAYOUTS)
@pytest.mark.parametrize("interface", ["csv", "columns", "pandas", "parquet"])
def test_every_part_of_a_time_is_read(write_file, tmp_path, interface, header):
    path = write_events(write_file, header, LAYOUTS[header])
    pd.read_csv(path).to_parquet(tmp_path / "events.parquet")
    graph = {
        "csv": lambda: sgl.read_graph(path),
        "columns": lambda: sgl.read_graph(path, columns={"source": 0, "target": 1, "sign": 2}),
        "pandas": lambda: sgl.from_pandas(pd.read_csv(path)),
        "parquet": lambda: sgl.read_graph(tmp_path / "events.parquet"),
    }[interface]()
    assert pd.to_datetime(graph.time, unit="s").tolist() == generate_times()


@pytest.mark.parametrize(
    "layout", ["%Y-%m-%d,%H:%M", "%m/%d/%Y,%I:%M,%p", "%Y,%m,%d,%H:%M", "x,%Y-%m-%dT%H:%M"]
)
def test_parts_of_a_time_without_a_header(write_file, layout):
    graph = sgl.read_graph(write_events(write_file, "", layout, separator=" "))
    assert pd.to_datetime(graph.time, unit="s").tolist() == generate_times()


def test_typed_dates_and_times_of_day():
    times = pd.Series(generate_times())
    frame = pd.DataFrame({"source": times.index, "target": -1, "sign": 1, "time": times.dt.time})
    for dates in (times.dt.date, times.dt.normalize()):
        assert pd.to_datetime(sgl.from_pandas(frame.assign(date=dates)).time, unit="s").tolist() == list(
            times
        )


@pytest.mark.parametrize(
    ("header", "later", "earlier"),
    [
        ("date", "01022024", "31012024"),
        ("date", "01132024", "12312023"),
        ("date", "20240201", "20240131"),
        ("date", "202402", "202312"),
        ("date", "1.2024", "12.2023"),
        ("year,month", "2024,11", "2024,2"),
        ("year,quarter", "2024,Q3", "2024,Q1"),
        ("year,week", "2024,12", "2024,9"),
        ("year,month", "2024,2024-11", "2024,2024-02"),
        ("t", "12", "9"),
        ("date", "240201", "240131"),
        ("year,joined", "2021,2010-05-01", "2020,2010-05-01"),
        ("signup_date,rated_on", "2010-05-01,2024-02-01", "2010-05-01,2024-01-01"),
        ("year,month,week", "2021,1,1", "2020,12,52"),
        ("date,time,ampm", "2024-01-02,2:00,PM", "2024-01-02,10:00,AM"),
        ("date,time,tz", "2024-01-02,09:00,-05:00", "2024-01-02,10:00,+01:00"),
    ],
)
def test_the_later_rating_is_kept(write_file, header, later, earlier):
    path = write_file(f"source,target,sign,{header}\na,b,1,{later}\na,b,-1,{earlier}\n")
    assert sgl.read_graph(path).sign.tolist() == [1]
    assert sgl.from_pandas(pd.read_csv(path)).sign.tolist() == [1]


@pytest.mark.parametrize(
    ("header", "later", "earlier", "message"),
    [
        ("date", "01022024", "02012024", "dayfirst="),
        ("date", "010224", "310124", "dayfirst="),
        ("year,round", "2024,2", "2024,1", "'round' may determine"),
        ("dt", "20240105", "20240101", "'dt' may determine"),
        ("when", "01/02/2024", "02/01/2024", "'when' may determine"),
        ("round", "2", "1", "'round' may determine the latest.*columns="),
        ("logged", "1700000009", "1700000001", "'logged' may determine"),
        ("opened,closed", "2024-02-01,2024-03-01", "2024-01-01,2024-04-01", "'opened' may determine"),
    ],
)
def test_an_ambiguous_order_is_an_error(write_file, header, later, earlier, message):
    with pytest.raises(sgl.SglError, match=message):
        sgl.read_graph(write_file(f"source,target,sign,{header}\na,b,1,{later}\na,b,-1,{earlier}\n"))


def test_a_column_that_may_be_a_time_matters_only_for_conflicting_ratings(write_file):
    text = "source,target,sign,round\na,b,1,2\na,b,{},1\n"
    assert sgl.read_graph(write_file(text.format(1))).time is None
    assert sgl.read_graph(write_file(text.format(-1)), columns="source,target,sign,round").sign.tolist() == [
        1
    ]
    assert sgl.read_graph(write_file(text.format(-1)), columns="source,target,sign,_").sign.tolist() == [-1]


def test_retractions_use_time_order_and_not_row_order(write_file):
    graph = sgl.read_graph(
        write_file("source,target,rating,time\na,b,0,4\na,b,-5,1\nb,c,0,1\nb,c,2,2\nc,a,-1,3\n")
    )
    assert (graph.edges.tolist(), graph.sign.tolist()) == ([["b", "c"], ["c", "a"]], [1, -1])


@pytest.mark.parametrize("values", [("10.11.12.13", "10.1.2.3"), ("01/02/1990", "02/01/1990")])
def test_an_unrelated_column_is_ignored(write_file, values):
    assert (
        sgl.read_graph(write_file("source,target,sign,extra\na,b,1,{}\nb,c,-1,{}\n".format(*values))).time
        is None
    )


@pytest.mark.parametrize(
    "text", ["round,rater,ratee,rating\n2,1,2,-1\n1,1,2,1\n", "1,2,-1,x,2021\n1,2,1,x,2020\n"]
)
def test_the_suggested_options_resolve_the_error(write_file, text):
    with pytest.raises(sgl.SglError) as error_info:
        sgl.read_graph(write_file(text))
    options = [
        [int(item) if item.isdigit() else item for item in option.split(",")]
        for option in re.findall(r"columns=\[(.*?)\]", str(error_info.value))
    ]
    assert [sgl.read_graph(write_file(text), columns=option).sign.tolist() for option in options] == [
        [-1],
        [1],
    ]


def test_a_datetime_index_is_the_time():
    frame = pd.DataFrame(
        {"source": 1, "target": 2, "sign": [1, -1]}, pd.to_datetime(["2024-02-01", "2024-01-01"])
    )
    assert sgl.from_pandas(frame).sign.tolist() == [1]
