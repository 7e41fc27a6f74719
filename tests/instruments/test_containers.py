import gzip
import struct
import zlib

import numpy as np
import pytest
from cdflib.cdfwrite import CDF

from aurora_pipeline.errors import InputError
from aurora_pipeline.instruments.containers import Cdf, read_idl
from aurora_pipeline.simulate.uvi_files import write_cdf

LIMIT = 1_000_000
PICTURES = np.arange(4 * 5 * 7, dtype=np.float32).reshape(4, 5, 7)


def words(*numbers):
    return struct.pack(f">{len(numbers)}i", *numbers)


def version_2(pictures):
    """A column-major CDF 2.7 with one rVariable over (3, 5, 7), laid out by hand from the format's description."""
    data = b"".join(each.astype(">f4").tobytes(order="F") for each in pictures)
    gdr, vdr, vxr, vvr, last = 312, 384, 524, 556, len(pictures) - 1
    return b"".join(
        [
            bytes.fromhex("cdf260020000ffff"),
            words(304, 1, gdr, 2, 7, 1, 2, 0, 0, 0, -1, -1) + bytes(256),
            words(72, 2, vdr, 0, 0, vvr + 8 + len(data), 1, 0, last, 3, 0, 0, 0, -1, -1, 3, 5, 7),
            words(140, 3, 0, 21, last, vxr, vxr, 1, 0, 0, -1, -1, 1, 0, -1, 0),
            b"IMAGE      ".ljust(64, b"\0") + words(0, -1, -1),
            words(32, 6, 0, 1, 1, 0, last, vvr),
            words(8 + len(data), 7) + data,
        ]
    )


LAYOUTS = {
    "row-major": lambda path: write_cdf(path, {"IMAGE      ": PICTURES}),
    "compressed": lambda path: write_cdf(path, {"IMAGE      ": PICTURES}, compress=True),
    "shared dimensions": lambda path: write_cdf(path, {"IMAGE": PICTURES}, (3, 5, 7, 2)),
    "version 2": lambda path: path.write_bytes(version_2(PICTURES)),
}


@pytest.fixture(params=LAYOUTS)
def path(request, tmp_path):
    LAYOUTS[request.param](tmp_path / "a.cdf")
    return tmp_path / "a.cdf"


def test_every_layout_gives_the_same_records(path):
    cdf = Cdf(path, LIMIT)
    assert "Image" in cdf
    assert cdf.shape("image") == (4, 5, 7)
    assert np.array_equal(cdf.read("image"), PICTURES)
    assert np.array_equal(cdf.read("image", range(2, 3)), PICTURES[2:3])


def test_a_file_cut_anywhere_is_refused(path):
    whole = path.read_bytes()
    for length in (0, 3, 20, 330, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"a\.cdf: not a readable CDF: it (is empty|is cut short|does not begin)"):
            Cdf(path, LIMIT)


def test_random_damage_raises_nothing_but_input_errors(path):
    whole, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(200):
        damaged = np.frombuffer(whole, np.uint8).copy()
        damaged[rng.integers(len(whole), size=2)] = rng.integers(256, size=2)
        path.write_bytes(damaged.tobytes())
        try:
            Cdf(path, LIMIT).read("image")
        except InputError:
            refused += 1
    assert refused > 10


@pytest.mark.parametrize("whole_file", [False, True])
def test_a_cdf_that_unpacks_beyond_the_limit_is_refused(tmp_path, whole_file):
    with CDF(tmp_path / "a.cdf", {"Compressed": 6 * whole_file}) as cdf:
        about = {"Variable": "x", "Data_Type": CDF.CDF_UINT1, "Num_Elements": 1, "Rec_Vary": True}
        about |= {"Dim_Sizes": [2 * LIMIT], "Compress": 6 * (not whole_file)}
        cdf.write_var(about, var_data=np.zeros((1, 2 * LIMIT), np.uint8))
    assert Cdf(tmp_path / "a.cdf", 5 * LIMIT).read("x").shape == (1, 2 * LIMIT)
    with pytest.raises(InputError, match="limit of 1 MB"):
        Cdf(tmp_path / "a.cdf", LIMIT)


@pytest.mark.parametrize("at, cause", [(384 + 16, "limit of 1 MB"), (312 + 24, "not a readable CDF")])
def test_absurd_counts_of_records_or_variables_are_refused(tmp_path, at, cause):
    content = bytearray(version_2(PICTURES))
    content[at : at + 4] = words(2_000_000_000)
    content[384 + 8 : 384 + 12] = words(384)  # the variable is its own successor
    (tmp_path / "a.cdf").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Cdf(tmp_path / "a.cdf", LIMIT).read("image")


def test_epochs_become_times_and_fill_becomes_none(tmp_path):
    write_cdf(tmp_path / "a.cdf", {"Epoch": np.array([63_134_674_612_594.0, -1e31, 0.0, np.nan])})
    assert list(Cdf(tmp_path / "a.cdf", LIMIT).times("EPOCH").astype(str)) == ["2000-08-28T09:36:52.594", *["NaT"] * 3]


BOMB = zlib.compress(bytes(2 * LIMIT))


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"", "empty"),
        (b"<html>404</html>", "does not begin"),
        (gzip.compress(b"SR\0\4"), "does not begin"),
        (b"SR\0\4" + words(10, 4, 0, 0) + bytes(2000), "out of order"),
        (b"SR\0\6" + words(2, 20 + len(BOMB), 0, 0) + BOMB, "limit of 1 MB"),
    ],
    ids=["empty", "web page", "gzip", "loop", "bomb"],
)
def test_bad_save_files_are_named_with_the_cause(tmp_path, content, cause):
    (tmp_path / "a.sav").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.sav: .*{cause}"):
        read_idl(tmp_path / "a.sav", LIMIT)
