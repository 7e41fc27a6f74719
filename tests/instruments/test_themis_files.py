import gzip
from datetime import datetime, timedelta

import numpy as np
import pytest

from aurora_pipeline.errors import InputError
from aurora_pipeline.instruments.themis_files import read_cdf, read_minute
from aurora_pipeline.simulate.allsky import minute_bytes, write_cdf
from tests.cameras import GAKONA_CDF

START = datetime(2014, 3, 10, 6)
TIMES = [START + timedelta(seconds=3 * index) for index in range(5)]
PICTURES = np.random.default_rng(0).integers(0, 65536, (5, 24, 32), dtype=np.uint16)
CONTENT = minute_bytes(PICTURES, TIMES, "gill")
STARTS = [len(minute_bytes(PICTURES[:count], TIMES[:count], "gill")) for count in range(6)]
PACKED = gzip.compress(CONTENT, mtime=0)


def read(tmp_path, content):
    (tmp_path / "minute.pgm.gz").write_bytes(content)
    return read_minute(tmp_path / "minute.pgm.gz")


def assert_frames(found, indices):
    assert found.times == [TIMES[index] for index in indices]
    np.testing.assert_array_equal([found.picture(n) for n in range(len(indices))], PICTURES[list(indices)], strict=True)


@pytest.mark.parametrize(
    "content",
    [
        PACKED,
        CONTENT,
        CONTENT + b"\n",
        gzip.compress(CONTENT[:3000]) + gzip.compress(CONTENT[3000:]),
        CONTENT.replace(b".042000", b""),
    ],
    ids=["gzipped", "inflated by a browser", "final newline", "two members", "no fraction"],
)
def test_every_form_of_a_minute_gives_its_frames(tmp_path, content):
    found = read(tmp_path, content)
    assert_frames(found, range(5))
    assert not found.damage


def test_pixels_that_spell_a_header_do_not_split_a_frame(tmp_path):
    picture = np.frombuffer(b'P5\n#"x" \n' * 64, ">u2").reshape(16, 18)
    found = read(tmp_path, minute_bytes([picture] * 2, TIMES[:2], "gill"))
    np.testing.assert_array_equal(found.stored, [picture] * 2)


@pytest.mark.parametrize(
    ("content", "left"),
    [
        (CONTENT[: STARTS[2] - 40] + CONTENT[STARTS[2] :], [0, 2, 3, 4]),
        (CONTENT.replace(b"06:00:06", b"\xff\xfe:00:06"), [0, 1, 3, 4]),
        (CONTENT.replace(b"06:00:06", b"66:00:06"), [0, 1, 3, 4]),
        (CONTENT[:-1], [0, 1, 2, 3]),
        (PACKED[:-300], [0, 1, 2, 3]),
        (PACKED[:-3], [0, 1, 2, 3, 4]),
    ],
    ids=["short frame", "undecodable time", "impossible time", "cut", "cut gzip", "cut checksum"],
)
def test_a_damaged_frame_goes_together_with_its_time(tmp_path, content, left):
    found = read(tmp_path, content)
    assert_frames(found, left)
    assert f"{len(left)} whole frames" in found.damage


def test_a_stretch_lost_anywhere_never_gives_a_wrong_frame(tmp_path):
    random = np.random.default_rng(1)
    for start, length in random.integers((0, 1), (len(CONTENT), 2500), (200, 2)):
        found = read(tmp_path, CONTENT[:start] + CONTENT[start + length :])
        assert len(found.times) >= 1
        assert_frames(found, [TIMES.index(time) for time in found.times])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>Not found</html>", "no whole PGM frame"),
        (PACKED[:2000] + b"\0\0\0" + PACKED[2003:], "cannot be read"),
        (gzip.compress(bytes(1_000_000)) * 1000, "limit"),
        (CONTENT.replace(b"\n32 24\n", b"\n99999 99999\n"), "limit"),
    ],
    ids=["empty", "html", "bad checksum", "bomb", "absurd size"],
)
def test_an_unusable_minute_is_named_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"minute\.pgm\.gz: .*{cause}"):
        read(tmp_path, content)


@pytest.mark.parametrize("count", [1, 5])
def test_a_cdf_gives_frames_as_the_minute_files_hold_them(tmp_path, count):
    (found,) = read_cdf(write_cdf(tmp_path, PICTURES[:count], START), "gill")
    assert_frames(found, range(count))


def test_a_cut_cdf_is_refused_rather_than_read_as_zeros(tmp_path):
    path = write_cdf(tmp_path, PICTURES, START)
    with pytest.raises(InputError, match="no variable thg_asf_gako"):
        list(read_cdf(path, "gako"))
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(InputError, match="cut short"):
        list(read_cdf(path, "gill"))


def test_real_minute_has_twenty_big_endian_frames(samples):
    found = read_minute(samples / "archive/themis/20140310_0600_gill_themis19_full.pgm.gz")
    assert found.times == [START + timedelta(seconds=3 * index) for index in range(20)]
    assert found.picture(19)[:5, :5].mean() == pytest.approx(3490, abs=30)
    assert found.header["geodetic longitude"] == "-94.6557"


def test_real_minute_has_the_western_moon_on_the_right(samples):
    picture = read_minute(samples / "archive/themis/20140310_0605_gill_themis19_full.pgm").picture(0)
    rows, columns = np.nonzero(picture > np.percentile(picture, 99))
    # With north up and east left, azimuth 259 is 101 degrees clockwise from the top.
    assert np.degrees(np.arctan2(columns.mean() - 128, 128 - rows.mean())) == pytest.approx(101, abs=20)


def test_real_trex_minute_is_wider_than_high(samples):
    found = read_minute(samples / "allsky/trex/20220308_0600_gill_blue-814_full.pgm.gz")
    assert [each.shape for each in found.stored] == [(270, 320)] * 20
    # With rows and columns mixed up, one row would not resemble the next.
    mean = np.mean(found.stored, axis=0)
    assert np.corrcoef(mean[1:].ravel(), mean[:-1].ravel())[0, 1] > 0.9


@pytest.mark.parametrize("peak", [(65, 151), (149, 190), (183, 55)], ids=["Arcturus", "Vega", "Capella"])
def test_real_cdf_is_turned_by_half_a_circle(samples, peak):
    (found,) = read_cdf(samples / GAKONA_CDF, "gako")
    assert (found.times[0], len(found.times)) == (datetime(2011, 1, 6, 17), 23)
    row, column = 255 - peak[0], 255 - peak[1]
    patch = np.mean(found.stored, axis=0)[row - 3 : row + 4, column - 3 : column + 4]
    assert patch[3, 3] == patch.max() > np.median(patch) + 300
