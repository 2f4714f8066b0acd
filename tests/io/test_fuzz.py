"""Seeded mutations of each format: each must be parsed or raise a one-line SglError."""

import random

import pytest

import sgl

ELECTIONS = (
    b"# c\nE\t1\nT\t2004-09-21 01:15:53\nU\t30\tcj\nN\t32\tx\nV\t1\t3\t2004-09-14 16:26:00\tl\n"
    b"V\t-1\t25\t2004-09-14 16:53:00\tb\n\nE\t0\nT\t2005-09-21 01:15:53\nU\t3\tcj\nV\t0\t30\t2005-09-14\tl\n"
)
SAMPLES = {
    "csv": b"source,target,sign,time\n1,2,1,2024-01-05\n2,3,-1,2024-02-01\n3,1,,2024-03-01\n",
    "sheet": b'Title\n\nfrom;to;rating;text\n"a b";c;-0,5;"x\ny"\nc;d;+1;ok\n#e;a;1;\n',
    "dates": b"a\tb\t1\t13/02/2024 10:00\nb\tc\t-1\t01/02/2024 11:00\n",
    "konect": b"% sym signed\n% 3 3 3\n1 2 1\t5\n2 3 -1\t7\n",
    "matrix": b"%%MatrixMarket matrix coordinate integer symmetric\n3 3 2\n1 2 1\n3 2 -1\n",
    "adjacency": b",a,b,c\na,0,1,-1\nb,-1,0,0\nc,1,,0\n",
    "array": b"0 1 -1 0 1\n1 0 0 -1 0\n0 1 0 1 0\n-1 0 0 0 1\n0 0 1 0 0\n",
    "sizes": b"3 4 4\n0 0 1\n0 1 -1\n1 1 1\n2 3 1.0\n",
    "parts": b"user,item,vote,year,month,day,time\n1.0,2,yes,2024,Nov,3,9:30\n2.0,2,no,2023,1,31,14:00\n",
    "elections": ELECTIONS,
    "requests": b"SRC:a\nTGT:b\nVOT:1\nDAT:23:13, 19 April 2013\nTXT:hi\n\nSRC:c\nTGT:b\nVOT:-1\nTXT:no\n",
    "lexicon": b"n\t00001\t0.125\t0\table#1 x#2\tgloss\n",
}
TOKENS = [
    *(bytes([byte]) for byte in b"\n\r\t,;\" #%\xff\0-:Z'|."),
    *(
        text.encode()
        for text in ("9" * 25, "nan", "1e999", "\ufeff", "\x85", "\xb2", "9999", "+02:00", "SRC:", "V\t")
    ),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_files(write_file, name):
    rng, outcomes = random.Random(name), set()
    for _ in range(150):
        content = bytearray(SAMPLES[name])
        for _ in range(rng.choice([1, 1, 2, 4])):
            start = rng.randint(0, len(content))
            content[start : start + rng.choice([0, 1, 2, 8])] = rng.choice([b"", *TOKENS])
        try:
            (sgl.PolarityScorer if name == "lexicon" else sgl.read_graph)(write_file(bytes(content)))
            outcomes.add("read")
        except sgl.SglError as error:
            assert "\n" not in str(error)
            outcomes.add("rejected")
    assert outcomes == {"read", "rejected"}


def test_a_date_in_the_year_9999(write_file):
    graph = sgl.read_graph(write_file("a,b,1,9999-12-31\nb,c,-1,1970-01-02\n"))
    assert graph.time.tolist() == [253402214400, 86400]


def test_one_vote_with_a_time_zone(write_file):
    graph = sgl.read_graph(write_file(ELECTIONS.replace(b"16:53:00", b"17:26:00+01:00")))
    assert graph.time[0] == graph.time[1]
