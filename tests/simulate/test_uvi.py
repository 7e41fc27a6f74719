from datetime import datetime

import cdflib

from aurora_pipeline.archive.patterns import compile_pattern
from aurora_pipeline.simulate.uvi import write_campaign
from tests.polar import ENTRY, file_of


def test_the_campaign_is_laid_out_like_the_archive(tmp_path):
    truth = write_campaign(tmp_path, datetime(2007, 1, 15, 5))
    assert truth[["instrument", "platform", "label"]].to_numpy().tolist() == [["uvi", "polar", "onset"]]
    paths = [path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.cdf")]
    roles = {role for role, each in ENTRY.files.items() if any(map(compile_pattern(each.pattern).fullmatch, paths))}
    assert roles == {"level1", "k0", "orbit_pre", "attitude_pre", "platform"}
    level1, k0 = (cdflib.CDF(file_of(tmp_path, product)).cdf_info() for product in ("level1", "k0"))
    assert "FILTER     " in level1.zVariables and level1.Majority == "Row_major"
    assert (k0.Majority, k0.rDim_sizes, k0.zVariables) == ("Column_major", [3, 228, 200, 23, 20], [])
