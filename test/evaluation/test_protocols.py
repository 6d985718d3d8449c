"""Inputs by name, the paper's quoted figures, and row (a)'s alignment."""

import numpy as np
import pytest
from frame_folders import scene

pytest.importorskip("scipy", reason="the eval extra is not installed")

from adads_ros.errors import AdadsError
from adads_ros.evaluation.monocular import align
from adads_ros.evaluation.protocols import Protocol, parse_protocols
from adads_ros.evaluation.published import quotations

TOF, TRUTH = scene(0, 144, 192)[1], scene(0, 384, 512)[1]


def inputs(*names, frame="a"):
    return [each.make_input(TOF if each.from_tof else TRUTH, TRUTH.shape, frame) for each in parse_protocols(names)]


def test_table_1_downsamples_the_recorded_frame():
    assert [low.shape for low in inputs("table1", "table3")] == [(144, 192), (48, 64), (24, 32)]
    assert np.array_equal(inputs("table1")[0], TOF) and np.array_equal(inputs("tof")[0], TOF)


def test_table_2_adds_one_fault_each_to_x16():
    clean, noise, blur, sparse, lowbit = inputs("table2")
    assert clean.shape == (24, 32) and (noise - clean).std() == pytest.approx(0.05, rel=0.1)
    assert abs(np.diff(blur)).max() < abs(np.diff(clean)).max()
    assert 0.1 < np.mean(sparse != clean) <= 0.3
    assert np.array_equal(lowbit, clean.round(1))
    assert np.array_equal(noise, *inputs("x16+noise")) and not np.array_equal(noise, *inputs("x16+noise", frame="b"))


def test_any_ratio_or_size():
    assert [low.shape for low in inputs("tof:x5.3", "x2.5", "8x6+noise+lowbit")] == [(72, 97), (154, 205), (6, 8)]
    with pytest.raises(AdadsError, match="needs 256x192 samples, and a has only 192x144"):
        inputs("tof:x2")


def test_a_recorded_hole_stays_a_hole_and_spoils_no_neighbour():
    tof = np.full((12, 16), 2, np.float32)
    tof[:4, :5] = np.nan
    expected = np.full((3, 4), 2.0)
    expected[0, 0] = np.nan
    np.testing.assert_allclose(Protocol.parse("tof:4x3").make_input(tof, (48, 64), "a"), expected, rtol=1e-6)


@pytest.mark.parametrize("name", ["", "8", "x0", "x0.5", "0x4", "tof:", "x8+fog", "table4"])
def test_an_unknown_name_lists_the_known(name):
    with pytest.raises(AdadsError, match="table1, table2"):
        Protocol.parse(name)


def test_the_papers_figures_are_labelled_and_only_for_its_own_columns():
    [real], [synthetic] = quotations("tofdsr", "tof:64x48"), quotations("nyu", "x16+sparse")
    assert "RMSE 68.8 mm, MAE 34.6 mm" in real and "RMSE 131.5 mm" in synthetic
    assert all("paper's own" in note and "not measured here" in note for note in (real, synthetic))
    assert quotations("folder", "x16") == quotations("nyu", "x8") == quotations("rgbdd", "x16") == []


def test_theil_sen_recovers_metres_despite_outliers_and_holes():
    truth = scene()[1]
    inverse = 7 / truth + 3
    inverse[:5] = 50
    holed = np.where(np.eye(48, 64), np.nan, truth)
    np.testing.assert_allclose(align(inverse, holed)[5:], truth[5:], rtol=1e-3)
    assert align(inverse, holed).min() == pytest.approx(1.2)
    np.testing.assert_allclose(align(np.zeros_like(truth), truth), np.median(truth), rtol=0.02)
