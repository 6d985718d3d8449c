"""One contract for both policies."""

import numpy as np
import pytest

from adads_ros.pipeline.pairing import RGB, TOF, Pairer
from adads_ros.settings import SyncSettings

MS = 10**6


@pytest.fixture(params=["nearest", "message_filters"])
def make_pairer(request):
    if request.param == "nearest":
        return lambda **settings: Pairer(SyncSettings(**settings))
    pytest.importorskip("message_filters")
    from adads_ros.ros.sync import make_pairer

    return lambda **settings: make_pairer(SyncSettings(policy="message_filters", **settings))


def feed(pairer, arrivals, label=None):
    """Each arrival is (when, stream, stamp), in milliseconds."""
    pairs = [pair for at, stream, ms in sorted(arrivals) for pair in pairer.add(stream, ms * MS, (label, ms), at * MS)]
    return pairs + pairer.flush()


def run(pairer, rgb_ms, tof_ms, tof_delay_ms=0, label=None):
    return feed(pairer, [(ms, RGB, ms) for ms in rgb_ms] + [(ms + tof_delay_ms, TOF, ms) for ms in tof_ms], label)


@pytest.mark.parametrize("tof_delay_ms", [-150, 0, 150])
@pytest.mark.parametrize(("rgb_period", "tof_period"), [(33, 33), (33, 100), (100, 33), (17, 67)])
def test_the_slower_camera_is_paired_within_the_tolerance(make_pairer, rgb_period, tof_period, tof_delay_ms):
    rgb, tof = range(1000, 4000, rgb_period), range(1004, 4000, tof_period)
    pairs = run(make_pairer(tolerance_s=0.02), rgb, tof, tof_delay_ms)
    assert len(pairs) >= min(len(rgb), len(tof)) - 1
    assert len({pair.lead for pair in pairs}) == len(pairs)
    for pair in pairs:
        assert pair.skew_s == pytest.approx((pair.lead[1] - pair.partner[1]) / 1000)
        assert abs(pair.skew_s) <= 0.02


@pytest.mark.parametrize(("tolerance_s", "skew_ms", "count"), [(0, 0, 1), (0, 1, 0), (0.025, 25, 1), (0.025, 26, 0)])
def test_the_tolerance_includes_its_limit(make_pairer, tolerance_s, skew_ms, count):
    assert len(run(make_pairer(tolerance_s=tolerance_s), [1000], [1000 + skew_ms])) == count


def test_the_offset_is_added_to_tof_stamps(make_pairer):
    rgb, tof = range(0, 1000, 100), range(5000, 6000, 100)
    pairer = make_pairer()
    assert not run(pairer, rgb, tof, -5000)
    assert pairer.unpaired == pairer.misses == 10
    assert [pair.skew_s for pair in run(make_pairer(offset_s=-5), rgb, tof, -5000)] == [0] * 10
    assert not run(make_pairer(offset_s=-100), rgb, tof)


@pytest.mark.parametrize("tof_delay_ms", [-50, 0, 50])
def test_pairing_goes_on_after_a_jump_back_without_mixing_the_runs(make_pairer, tof_delay_ms):
    pairer = make_pairer(queue_size=5)
    for lap, start_ms in enumerate([9000, 9000, 1000]):
        pairs = run(pairer, range(start_ms, start_ms + 990, 33), range(start_ms, start_ms + 990, 99), tof_delay_ms, lap)
        assert len(pairs) == 10
        assert {pair.partner[0] for pair in pairs} | {pair.lead[0] for pair in pairs} == {lap}


def test_pairing_goes_on_after_one_driver_has_had_a_wrong_clock(make_pairer):
    pairer = make_pairer()
    assert not run(pairer, range(0, 3000, 100), range(10**9, 10**9 + 3000, 100), -(10**9))
    assert len(run(pairer, range(3000, 4000, 100), range(3000, 4000, 100))) >= 9
    pairer.add(RGB, 0, None)
    assert pairer.jumps == 2, "the next jump was taken for the other half of that one"


def test_drivers_that_never_set_a_stamp_are_paired_in_turn(make_pairer):
    pairer = make_pairer()
    pairs = [pair[:2] for index in range(5) for stream in (RGB, TOF) for pair in pairer.add(stream, 0, index)]
    assert pairs == [(index, index) for index in range(5)]


def test_only_the_newest_frames_wait(make_pairer):
    stamps = range(0, 10_000, 100)
    assert [pair.partner[1] for pair in run(make_pairer(queue_size=3), stamps, stamps, 20_000)] == [9700, 9800, 9900]


def test_nearest_gives_each_tof_frame_its_nearest_colour_frame():
    random = np.random.default_rng(0)
    rgb, tof = (np.cumsum(random.integers(*gaps, 100)).tolist() for gaps in ((25, 40), (10, 50)))
    pairs = run(Pairer(SyncSettings(tolerance_s=1)), rgb, tof)
    assert [abs(round(pair.skew_s * 1000)) for pair in pairs] == [min(abs(a - b) for a in rgb) for b in tof]


@pytest.mark.parametrize(("rgb_period", "tolerance_s"), [(33, 0.025), (100, 0.1), (200, 0.2)])
@pytest.mark.parametrize("rgb_delay_ms", [0, 120])
def test_by_default_the_node_pairs_as_a_replay_does(rgb_period, tolerance_s, rgb_delay_ms):
    """The node also looks at its clock between frames, which must not make it settle for a farther partner."""
    settings, random = SyncSettings(tolerance_s=tolerance_s), np.random.default_rng(0)
    arrivals = [(ms + rgb_delay_ms + random.integers(20), RGB, ms) for ms in range(1000, 6000, rgb_period)]
    arrivals += [(ms, TOF, ms) for ms in range(1007, 6000, 67)]
    live, pairs = pytest.importorskip("adads_ros.ros.sync").make_pairer(settings), []
    for at, stream, ms in sorted(arrivals + [(at, "clock", 0) for at in range(0, 7000, 10)]):
        pairs += live.flush(at * MS) if stream == "clock" else live.add(stream, ms * MS, (None, ms), at * MS)
    assert len(pairs) > 70
    assert pairs == feed(Pairer(settings), arrivals)


@pytest.mark.parametrize("fault", ["twice", "swapped", "a late repeat"])
@pytest.mark.parametrize("tof_delay_ms", [0, 200])
def test_colour_frames_that_repeat_or_swap_cost_no_pair(make_pairer, fault, tof_delay_ms):
    stamps = range(1000, 5950, 33)
    colours = {
        "twice": [(ms + again, RGB, ms) for ms in stamps for again in (0, 1)],
        "swapped": [(ms + (-33 if index % 2 else 33), RGB, ms) for index, ms in enumerate(stamps)],
        "a late repeat": [(ms + again, RGB, ms) for ms in stamps for again in (0, 70)],
    }[fault]
    pairer = make_pairer(tolerance_s=0.01)
    pairs = feed(pairer, colours + [(ms + tof_delay_ms, TOF, ms) for ms in stamps])
    assert sorted((pair.lead[1], pair.partner[1]) for pair in pairs) == [(ms, ms) for ms in stamps]
    assert (pairer.jumps, pairer.stuck) == (0, [])


@pytest.mark.parametrize("gap_ms", [100_000, -100_000, 7_050])
@pytest.mark.parametrize("transport_ms", [0, 30, None])
def test_the_gap_between_two_clocks_is_exact(make_pairer, gap_ms, transport_ms):
    """With None, the ToF's frames come at their own stamps, as in a bag that was sorted by them."""
    pairer, stamps = make_pairer(), range(200_000, 203_000, 100)
    delay_ms = 0 if transport_ms is None else transport_ms - gap_ms
    assert not run(pairer, stamps, [ms + gap_ms for ms in stamps], delay_ms)
    assert pairer.clock_gap_s == pytest.approx(gap_ms / 1000)


def test_stamps_that_do_not_advance_are_named_and_pair_only_frames_that_came_together(make_pairer):
    pairer = make_pairer()
    assert not feed(
        pairer, [(at, stream, at * (stream == TOF)) for at in range(1000, 2000, 100) for stream in (RGB, TOF)]
    )
    assert pairer.stuck == [RGB]
    assert not feed(pairer := make_pairer(), [(0, RGB, 0), (2000, TOF, 0)])
    assert pairer.stuck == [RGB, TOF]


def test_any_two_streams_pair_by_their_own_names():
    pairer = Pairer(SyncSettings(), lead="frames", partner="truth")
    (pair,) = feed(pairer, [(0, "truth", 990), (1, "truth", 1004), (2, "frames", 1000)])
    assert (pair.lead[1], pair.partner[1], pair.skew_s, pair.arrived_ns) == (1000, 1004, -0.004, 2 * MS)
