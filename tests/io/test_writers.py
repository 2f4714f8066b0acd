import pandas as pd
import pytest

import sgl
from sgl.io.writers import write_tables

IDS = ["=1+1", "@x", "-a", "+a", "-5", "'=b", "'plain", 'a,"b"', "007", "é", "# x", "#é"]
FRAME = pd.DataFrame({"source": IDS, "target": "hub", "sign": [1, -1] * 6})


@pytest.mark.parametrize("name", ["out.csv", "out.CSV.gz", "out.parquet"])
def test_a_round_trip_preserves_ids(tmp_path, name):
    summary = write_tables([FRAME[:4], FRAME[4:]], tmp_path / name)
    assert summary == (12, 0 if name == "out.parquet" else 5)
    assert sgl.read_graph(tmp_path / name).edges[:, 0].tolist() == IDS


def test_formulas_are_escaped(tmp_path):
    write_tables([FRAME], tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv")["source"][:5].tolist() == ["'=1+1", "'@x", "'-a", "'+a", "-5"]


def test_a_failed_write_leaves_no_file(tmp_path):
    def iterate_frames():
        yield FRAME
        raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        write_tables(iterate_frames(), tmp_path / "out.parquet")
    assert not list(tmp_path.iterdir())
