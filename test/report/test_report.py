import base64
import io
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

from adads_ros.errors import AdadsError
from adads_ros.report.collector import Collector
from adads_ros.report.page import write_json, write_page
from adads_ros.report.pictures import Images
from adads_ros.report.plots import HEIGHT, WIDTH, plots
from adads_ros.report.report import FrameFigures
from adads_ros.report.thresholds import Threshold


def report_of(errors, bicubic=(0.1, 0.1), classical=(0.08, 0.08), title="scenes", name="scene {}"):
    """Frame n is a wall n + 1 metres away, and `errors` has our RMSE and MAE on each."""
    collector = Collector()
    for index, ours in enumerate(errors):
        given = {"adads": ours, "bicubic": bicubic, "classical": classical, "<b>variant</b>": (0.5, float("nan"))}
        depth = np.full((12, 16), index + 1, np.float32)
        depths = dict.fromkeys(("adads", "bicubic", "classical"), depth)
        collector.add(
            name.format(index),
            {method: {"rmse_m": rmse, "mae_m": mae} for method, (rmse, mae) in given.items()},
            Images(np.zeros((12, 16, 3), np.uint8), depth[::4, ::4], depths, depth / 100, depth),
        )
    return collector.report(title, basis="truth", facts={"<u>": "<i>"}, notes=["<marquee>"])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source, self.tags = path.read_text(encoding="utf-8"), []
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def colours(self, alt):
        uris = [attributes["src"] for _, attributes in self.tags if attributes.get("alt") == alt]
        return [Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))).getpixel((4, 4)) for uri in uris]


@pytest.mark.parametrize(
    ("ours", "outcome"),
    [
        ((0.05, 0.05), "helped"),
        ((0.05, 0.09), "mixed"),
        ((0.05, 0.2), "mixed"),
        ((0.099, 0.099), "did_not_help"),
        ((0.2, 0.2), "did_not_help"),
    ],
)
def test_helping_means_clearly_beating_both_baselines_on_both_errors(ours, outcome):
    assert report_of([ours]).verdict.outcome == outcome


def test_means_and_the_extreme_frames():
    report = report_of([(error, 0.01) for error in (0.03, 0.01, 0.06, 0.04, 0.02, 0.05)])
    assert report.scores["adads"] == pytest.approx({"rmse_m": 0.035, "mae_m": 0.01})
    assert report.scores["<b>variant</b>"] == {"rmse_m": 0.5}
    assert (report.figures["frames"], report.figures["rmse_ratio"]) == (6, pytest.approx(0.35))
    assert [example.name for example in [*report.worst, *report.best]] == ["scene 2", "scene 5", "scene 1", "scene 4"]


def test_the_page_needs_nothing_else_and_keeps_text_as_text(tmp_path):
    reports = [report_of([(0.01, 0.01)] * count, title="</title><script>", name="<iframe>é{}") for count in (1, 3)]
    write_page(tmp_path / "page.html", [(report, []) for report in reports])
    page = Page(tmp_path / "page.html")
    assert not {tag for tag, _ in page.tags} & {"script", "iframe", "marquee", "b", "u", "i", "link"}
    addresses = [value for _, attributes in page.tags for name, value in attributes.items() if name in ("src", "href")]
    assert {address[:5] for address in addresses} == {"data:", "#repo"}
    assert not re.search(r"url\(|@import|https?:", page.source)
    assert page.source.index("AdaDS helped") < page.source.index("<table") < page.source.index("<svg")
    assert "&lt;iframe&gt;é2" in page.source


def test_frames_share_one_colour_scale(tmp_path):
    write_page(tmp_path / "page.html", [(report_of([(0.02, 0.01), (0.01, 0.01)]), [])])
    page = Page(tmp_path / "page.html")
    near, far = page.colours("AdaDS")
    assert page.colours("Truth") == page.colours("Sensor") == [near, far]
    assert near[0] > near[2]
    assert far[0] < far[2]


def test_json_has_the_pages_figures_and_the_checks(tmp_path):
    report = report_of([(0.02, 0.01), (0.04, 0.01)])
    checks = [Threshold.parse(text).check(report.figures) for text in ("rmse_m <= .031", "bicubic.mae_m<1e-2")]
    write_json(tmp_path / "figures.json", [(report, checks)])
    write_page(tmp_path / "page.html", [(report, checks)])
    content = json.loads((tmp_path / "figures.json").read_text())
    (only,) = content["reports"]
    assert (content["format_version"], content["passed"]) == (1, False)
    assert [check["passed"] for check in only["checks"]] == [True, False]
    assert (only["figures"]["rmse_m"], only["frames"][1]["rmse_m"]) == (0.03, 0.04)
    page = Page(tmp_path / "page.html").source
    assert "<strong>30.0 mm</strong>" in page
    assert "bicubic.mae_m&lt;0.01 fails: it is 0.1" in page


@pytest.mark.parametrize("text", ["rmse_m", "rmse_m=1", "rmse_m<nan", "rmse_m<5%", "rmse_m<0,05", "<1", "size<1"])
def test_a_limit_that_cannot_be_read_is_refused(text):
    with pytest.raises(AdadsError, match="--require"):
        Threshold.parse(text)


def test_a_long_plot_is_thinned_but_keeps_its_spike():
    frames = [FrameFigures("", n / 30, {"latency_s": 0.5 if n == 7777 else 0.05, "skew_s": 0}) for n in range(9000)]
    skew, latency = plots(frames)
    assert [text for _, text in latency.y_ticks] == ["0", "100", "200", "300", "400", "500"]
    (line,) = latency.lines
    assert len(line.points) <= 400
    assert min(line.points, key=lambda point: point[1]) == pytest.approx((7777 / 9000 * WIDTH, 0), abs=0.1)
    assert {y for _, y in skew.lines[0].points} == {HEIGHT}


def test_a_mixed_verdict_says_what_improved_and_what_did_not():
    assert report_of([(0.05, 0.09)]).verdict.headline == (
        "AdaDS clearly improved RMSE against bicubic, RMSE against the classical filter and MAE against bicubic, "
        "but not MAE against the classical filter."
    )
