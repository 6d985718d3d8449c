"""The commands, on frames that have nothing in range."""

import json

import numpy as np
import pytest
from analytic import Blocky
from PIL import Image
from recordings import SMALL, TOF, image, pixels, read, scene_rows, write

from adads_ros.pipeline.outputs import TOPICS
from adads_ros.stamps import stamp_ns

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BLANKS = {0: np.inf, 2: 0.0, 3: -np.inf}


def recording(path, frames, blanks):
    rows = scene_rows(frames)
    for frame, value in blanks.items():
        _, time_ns, message = rows[4 + 2 * frame]
        rows[4 + 2 * frame] = TOF, time_ns, image(stamp_ns(message), "tof", np.full(SMALL.tof.shape, value, np.float32))
    return write(path, rows)


@pytest.mark.parametrize("rate", ["tof", "rgb"])
def test_replay_writes_every_topic_for_them(adads, tmp_path, rate):
    bag, out = recording(tmp_path / "in", 4, BLANKS), tmp_path / "out"
    files = ["--png", tmp_path / "png", "--ply", tmp_path / "ply"]
    result = adads("replay", bag, "--out", out, "--topics", *TOPICS, *files, "-p", f"output.rate:={rate}")
    assert result.status == 0
    assert "no valid depth" in result.err
    written = read(out)
    assert {len(written[f"/adads/{topic}"]) for topic in TOPICS} == {4}
    assert [np.isfinite(pixels(message)).any() for _, message in written["/adads/depth/image"]] == [0, 1, 0, 0]
    assert [message.width > 0 for _, message in written["/adads/points"]] == [0, 1, 0, 0]
    assert len(list((tmp_path / "ply").glob("*.ply"))) == 4


def test_a_film_has_them(adads, tmp_path):
    av = pytest.importorskip("av")
    assert adads("replay", recording(tmp_path / "in", 4, BLANKS), "--video", tmp_path / "film.mp4").status == 0
    with av.open(str(tmp_path / "film.mp4")) as film:
        assert len(list(film.decode())) == 4


@pytest.mark.parametrize("value", BLANKS.values())
def test_upsample_writes_that_there_is_no_depth(adads, tmp_path, monkeypatch, value):
    monkeypatch.setattr("adads_ros.demo.stills.load_upsampler", lambda settings: Blocky())
    Image.fromarray(SMALL.rgb()).save(tmp_path / "photo.png")
    np.save(tmp_path / "tof.npy", np.full((6, 8), value))
    result = adads("upsample", tmp_path / "photo.png", tmp_path / "tof.npy", "--out", tmp_path / "out")
    assert result.status == 0
    assert "0.0% of the pixels have depth" in result.out
    assert np.isnan(np.load(tmp_path / "out/depth.npy")).all()


def test_eval_counts_them_against_the_share_that_has_depth(adads, tmp_path):
    files = ["--json", tmp_path / "figures.json", "--report", tmp_path / "report.html"]
    result = adads("eval", recording(tmp_path / "in", 4, BLANKS), *files, "--require", "valid_fraction>0.8")
    figures = json.loads((tmp_path / "figures.json").read_text())["reports"][0]["figures"]
    assert (result.status, figures["frames"]) == (3, 4)
    assert figures["valid_fraction"] == pytest.approx(0.25, abs=0.02)
    result = adads("eval", recording(tmp_path / "dead", 1, {0: 0.0}))
    assert result.status == 1
    assert "the ToF has no return" in result.err


def test_they_leave_a_films_colour_scale_as_it_was(adads, tmp_path):
    av = pytest.importorskip("av")
    lasts = []
    for name, blanks in (("whole", {}), ("gaps", {0: np.inf, 1: 0.0})):
        assert adads("replay", recording(tmp_path / name, 3, blanks), "--video", tmp_path / "film.mp4").status == 0
        with av.open(str(tmp_path / "film.mp4")) as film:
            lasts.append(list(film.decode())[-1].to_ndarray(format="rgb24").astype(int))
    assert np.abs(lasts[0] - lasts[1]).mean() < 3
