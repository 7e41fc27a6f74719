import random

import pandas as pd
import pytest

from aurora_pipeline import tables
from aurora_pipeline.errors import InputError
from aurora_pipeline.tables import parse_numbers, parse_times, read_table

PATH = "list.csv"


def column(*cells):
    return pd.Series(cells, index=range(2, len(cells) + 2), name="value", dtype=str)


@pytest.mark.parametrize("seed", range(40))
def test_any_way_of_saving_gives_the_same_table(tmp_path, seed):
    rng = random.Random(seed)
    separator, case = rng.choice(",;\t|"), rng.choice([str.lower, str.upper, str.title])
    cell = rng.choice(["{}", '"{}"', " {} "]).format
    rows = [[case("file"), case("time utc")], ["a.png", "2011-08-06 10:32"], ["b c.png", ""]]
    lines = [separator.join(map(cell, row)) + rng.choice(["", separator]) for row in rows]
    lines.insert(2, rng.choice(["", separator * 2, "# checked"]))
    title = rng.choice([[], ["Every file and its time_utc, as we noted them on the night", ""], [f"sep={separator}"]])
    path = tmp_path / PATH
    path.write_bytes(rng.choice(["\n", "\r\n", "\r"]).join(title + lines).encode(rng.choice(["utf-8", "utf-8-sig"])))
    table = read_table(path, ["file", "time"], {"time_utc": "time"})
    assert table.to_dict("list") == {"file": ["a.png", "b c.png"], "time": ["2011-08-06 10:32", ""]}
    assert list(table.index) == [len(title) + 2, len(title) + 4]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header line names the columns a, b"),
        (b"a,b\n1,2,3\n", "line 2 has 3 values"),
        (b"a,b,A\n", "more than one column is called a"),
        ("a,b\n\xc5,1".encode("latin-1"), "not UTF-8"),
        (b"a,b\n" + b"1,2\n" * 100, "at most 200 bytes"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(tables, "MAX_BYTES", 200)
    (tmp_path / PATH).write_bytes(content)
    with pytest.raises(InputError, match=f"{PATH}: .*{cause}"):
        read_table(tmp_path / PATH, ["a", "b"])


@pytest.mark.parametrize(
    "text",
    [
        "1997-01-30 11:30:46",
        "1997-01-30T11:30:46Z",
        "1997-01-30T12:30:46+01:00",
        "1997-01-30 11:30:46 UTC",
        "1997-01-30 13:30:46 UTC+2",
        "30 Jan 1997 06:30:46 GMT-0500",
        "1997/01/30-11:30:46",
        "19970130T113046",
        "30.01.1997 11:30:46",
        "30/01/1997 11:30:46",
        "1/30/1997 11:30:46 AM",
        "30-Jan-1997 11:30:46",
        "January 30, 1997 11:30:46",
    ],
)
def test_spellings_of_a_time_agree(text):
    assert parse_times(column(text, ""), PATH).tolist() == [pd.Timestamp(1997, 1, 30, 11, 30, 46), pd.NaT]


@pytest.mark.parametrize(
    "text",
    [
        "01/02/1997 11:30",
        "11:30:46",
        "35460.48",
        "1997-01-30 10:32-10:45",
        "1997-01-30 10-12-00",
        "1997-13-01",
        "Jan 1997",
        "1997-01-30 11:30 CET",
    ],
)
def test_a_time_that_would_be_a_guess_is_refused(text):
    with pytest.raises(InputError, match="line 2"):
        parse_times(column(text), PATH)


def test_one_plain_date_settles_the_order_of_the_others():
    assert parse_times(column("01/02/1997", "13/02/1997"), PATH).dt.month.tolist() == [2, 2]


def test_decimal_commas_are_read_and_thousands_are_not_guessed():
    assert parse_numbers(column("22,5", "-1,250", "3"), PATH).tolist() == [22.5, -1.25, 3]
    for text in ("1,250", "north", "inf"):
        with pytest.raises(InputError, match="line 2"):
            parse_numbers(column(text), PATH)
