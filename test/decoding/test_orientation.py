"""Image files with an EXIF orientation agree with their partners, or the orientation is named."""

import numpy as np
import pytest
from analytic import Blocky
from frame_folders import scene
from PIL import Image, ImageOps

from adads_ros.cli.main import main
from adads_ros.datasets import folder
from adads_ros.decoding.image_files import Beside, read_colour, read_depth
from adads_ros.errors import AdadsError

RGB, METRES = scene()
RGB[:8, :8], METRES[:8, :8] = 255, 0.5  # so that no flip leaves it as it was
DEPTH = np.rint(1000 * METRES).astype(np.uint16)
TURNED = range(2, 9)


def save(path, pixels, orientation=None):
    exif = Image.Exif()
    if orientation is not None:
        exif[0x0112] = orientation
    Image.fromarray(pixels).save(path, exif=exif, **({"quality": 100} if path.suffix == ".jpg" else {}))
    return path


def shown(pixels, orientation):
    """By Pillow's own table."""
    (image := Image.fromarray(pixels)).getexif()[0x0112] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


def read_both(colour, depth, **calibrations):
    beside = Beside([colour, depth], calibrations)
    return read_colour(colour, beside), read_depth(depth, beside)


def assert_both_are(found, orientation):
    assert np.abs(found[0].astype(int) - shown(RGB, orientation)).mean() < 3
    np.testing.assert_array_equal(found[1], shown(DEPTH, orientation))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("colour", "depth"), [("a.jpg", "b.png"), ("a.png", "b.tiff")])
def test_files_that_both_state_an_orientation_are_turned_upright(tmp_path, orientation, colour, depth):
    found = read_both(save(tmp_path / colour, RGB, orientation), save(tmp_path / depth, DEPTH, orientation))
    assert_both_are(found, orientation)


@pytest.mark.parametrize("orientation", TURNED)
@pytest.mark.parametrize("tagged", ["a.jpg", "b.png", "b.tiff"])
@pytest.mark.parametrize("partner_is_upright", [False, True])
def test_a_lone_orientation_is_settled_by_the_partners_shape_or_named(
    tmp_path, orientation, tagged, partner_is_upright
):
    partner = orientation if partner_is_upright else 1
    paths = [
        save(tmp_path / name, pixels, orientation) if name == tagged else save(tmp_path / name, shown(pixels, partner))
        for name, pixels in (("a.jpg", RGB), (tagged.replace("a.jpg", "b.png"), DEPTH))
    ]
    if orientation >= 5:
        assert_both_are(read_both(*paths), partner)
    else:
        with pytest.raises(AdadsError, match=rf"{tagged} is .* EXIF orientation \({orientation}\)"):
            read_both(*paths)


@pytest.mark.parametrize("orientation", [0, 9])
def test_an_orientation_that_means_nothing_turns_nothing(tmp_path, orientation):
    assert_both_are(read_both(save(tmp_path / "a.jpg", RGB, orientation), save(tmp_path / "b.png", DEPTH)), 1)


@pytest.mark.parametrize("exif", [b"Exif\0\0not EXIF at all", b"Exif\0\0MM\0*\0\0"], ids=["junk", "cut"])
def test_nor_does_exif_that_cannot_be_read(tmp_path, exif):
    Image.fromarray(RGB).save(colour := tmp_path / "a.jpg", exif=exif, quality=100)
    Image.fromarray(DEPTH).save(depth := tmp_path / "b.png", exif=exif)
    assert_both_are(read_both(colour, depth), 1)
    with pytest.raises(AdadsError, match="upside down"):
        read_both(save(colour, RGB, 3), depth)


def test_a_square_depth_settles_nothing(tmp_path):
    np.save(tmp_path / "zones.npy", np.ones((8, 8)))
    with pytest.raises(AdadsError, match="on its side"):
        read_both(save(tmp_path / "a.jpg", RGB, 6), tmp_path / "zones.npy")


def test_files_are_not_turned_away_from_their_calibration(tmp_path):
    def read(orientation):
        files = save(tmp_path / "a.jpg", RGB, orientation), save(tmp_path / "b.png", DEPTH, orientation)
        return read_both(*files, rgb=tmp_path / "rgb.yaml")

    (tmp_path / "rgb.yaml").write_text("{width: 64, height: 48, camera_matrix: [50, 0, 32, 0, 50, 24, 0, 0, 1]}")
    assert_both_are(read(6), 1)
    with pytest.raises(AdadsError, match="upside down"):
        read(3)


@pytest.mark.parametrize("orientation", [3, 6])
def test_every_reader_keeps_the_photograph_with_its_depth(tmp_path, monkeypatch, capsys, orientation):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("adads_ros.demo.stills.load_upsampler", lambda settings: Blocky())
    monkeypatch.setattr("adads_ros.pipeline.process.load_upsampler", lambda settings: Blocky())
    (frames := tmp_path / "in").mkdir()
    save(frames / "1_rgb.jpg", RGB, orientation), save(frames / "1_gt.png", DEPTH)
    save(frames / "1_lr.png", DEPTH[::4, ::4].copy())
    commands = "upsample in/1_rgb.jpg in/1_lr.png --out out", "replay in --out bag --png out -p tof.registered:=true"
    statuses = [main(command.split()) for command in commands]
    if orientation == 3:
        assert statuses == [1, 1]
        assert ["upside down" in line for line in capsys.readouterr().err.splitlines()] == [True, True]
        with pytest.raises(AdadsError, match="upside down"):
            folder.find(frames)[0].read()
    else:
        photographs = [folder.find(frames)[0].read().rgb, *map(read_colour, tmp_path.glob("out/*rgb.png"))]
        assert [np.abs(each.astype(int) - RGB).mean() < 3 for each in photographs] == [True] * 3
