import re

import pytest

from aurora_pipeline.errors import UsageError
from aurora_pipeline.pipeline.request import checked_catalog


def overlay(tmp_path, text):
    path = tmp_path / "mine.yaml"
    path.write_text(text)
    return checked_catalog(path)


def test_an_overlay_changes_only_what_it_names(tmp_path, catalog):
    mine = overlay(tmp_path, "instruments: {THEMIS: {height_km: 150, folder: asi, platforms: {Gill: {lat: 56}}}}")
    themis = mine.instrument("themis")
    assert (themis.height_km, themis.folder) == (150, tmp_path / "asi")
    assert (themis.platforms["gill"].lat, themis.platforms["gill"].lon) == (56, -94.64)
    assert mine.instrument("ssusi") == catalog.instrument("ssusi")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("instruments: {themis: {heigth_km: 150}}", "instruments.themis.heigth_km"),
        ("instruments: {themis: {height_km: 110000}}", "less than or equal to 1000"),
        ("instruments: {themis: {selected: [nowhere]}}", "nowhere"),
        ("instruments: {kiruna: {timezone: Kiruna}}", "not a time zone"),
        ("instruments: {kiruna: {files: {frames: {pattern: '%H%M.jpg'}}}}", "must give the date"),
        ("instruments: {kiruna: {reader: scanner}}", "no reader called"),
        ("instruments: {kiruna: {reader: ssusi}}", "ssusi reads"),
        ("instruments: {ssusi: {detection: {confidense: 0.3}}}", "detection.confidense"),
        ("instruments: {../up: {}}", "should match pattern"),
        ("instruments:\n\tthemis: {}", "line 2"),
        ("instruments:\n  themis: {height_km: 150}\n  themis: {enabled: false}", "line 3: themis stands twice"),
        ("instruments:\n  themis:\n    selected:\n      # - gill", "list the platforms"),
        ("instruments: {kiruna: {platforms: {krn: {lat: 1:05}}}}", "valid number"),
        ("- a list", "valid dictionary"),
        ("a: &a [1]\nb: *a\nc: !!python/object/apply:print [x]", "python/object"),
    ],
)
def test_a_bad_catalog_is_named_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=rf"(?s)mine\.yaml.*{re.escape(cause)}"):
        overlay(tmp_path, text)


def test_leading_zeros_are_not_octal(tmp_path):
    kiruna = overlay(tmp_path, "instruments: {kiruna: {platforms: {krn: {lon: 020}}, wavelengths: {0630: 230}}}")
    assert kiruna.instrument("kiruna").platforms["krn"].lon == 20
    assert kiruna.instrument("kiruna").wavelengths == {"0630": 230}
