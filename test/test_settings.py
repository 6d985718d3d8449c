"""Settings, and the files and arguments that they come from."""

import re

import numpy as np
import pytest
import yaml

from adads_ros.errors import AdadsError
from adads_ros.settings import Settings
from adads_ros.settings_files import load_settings, presets, to_settings
from adads_ros.yaml_files import MAX_YAML_BYTES

PLAIN = "max_age_s: 2\ntof:\n  radial: true\n  scale: 2.5e-4\n  pose: [5e-2, 0, 0, 0, 0, 0, 1]\n"
EXPECTED = {"max_age_s": 2.0, "tof.radial": True, "tof.scale": 0.00025, "tof.pose": (0.05, 0, 0, 0, 0, 0, 1)}


def section(node, text=PLAIN):
    return f"{node}:\n  ros__parameters:\n" + "".join(f"    {line}\n" for line in text.splitlines())


def changes(settings):
    defaults = Settings().values()
    return {name: value for name, value in settings.values().items() if value != defaults[name]}


@pytest.fixture
def saved(tmp_path):
    def save(text, **options):
        (path := tmp_path / "mine.yaml").write_text(text, **options)
        return path

    return save


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_however_it_was_saved(saved, encoding, newline):
    assert changes(load_settings([saved(f"# 45° view\n{PLAIN}", encoding=encoding, newline=newline)])) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{name}: {list(value) if name == 'tof.pose' else value}\n" for name, value in EXPECTED.items()),
        section("/**"),
        section("adads"),
        section("renamed"),
        section("/driver", "fps: 30") + section("/front/adads"),
        section("driver", "fps: 30") + "front:\n" + "".join(f"  {line}\n" for line in section("adads").splitlines()),
        section("/**", "use_sim_time: true\nmax_age_s: 9") + section("adads"),
        section("/adads", PLAIN + "qos_overrides:\n  /adads/points:\n    publisher:\n      depth: 1"),
    ],
)
def test_dotted_names_and_ros_parameter_files(saved, text):
    assert changes(load_settings([saved(text)])) == EXPECTED


def test_later_sources_win_and_keep_what_they_do_not_name(saved):
    settings = load_settings(["adi_adtf3175d", saved("tof: {scale: 0.002}\nthreads: 2")], ["threads:=3"])
    assert changes(settings) == {"tof.radial": True, "tof.scale": 0.002, "threads": 3}


def test_an_assignment_takes_the_type_of_its_setting():
    settings = load_settings(assignments=["output.scale:=1", "threads:=2.0", "model:=7", "tof.calibration:="])
    values = settings.output.scale, settings.threads, settings.model, settings.tof.calibration
    assert list(map(repr, values)) == ["1.0", "2", "'7'", "''"]


@pytest.mark.parametrize(
    ("assignment", "cause"),
    [
        ("tof.registred:=true", "did you mean 'tof.registered'"),
        ("stride:=2", "did you mean 'cloud.stride'"),
        ("tof_scale:=1", "did you mean 'tof.scale'"),
        ("colour:=red", "unknown setting 'colour'"),
        ("threads=2", "name:=value"),
        ("threads:=1.5", "threads cannot be 1.5"),
        ("tof.scale:=0,001", "tof.scale cannot be '0,001'"),
        ("tof.scale:=true", "tof.scale cannot be True"),
        ("max_age_s:=.nan", "max_age_s cannot be nan"),
        ("output.scale:=2", "less than or equal to 1"),
        ("output.encoding:=mono16", "'32FC1' or '16UC1'"),
        ("tof.pose:=[0, 0, 0]", "7 numbers"),
        ("tof.pose:=[0, 0, 0, 0, 0, 90, 1]", "length 1"),
        ("tof.max_range_m:=0.01", "tof.min_range_m must be less than"),
    ],
)
def test_a_bad_assignment_is_refused_with_its_cause(assignment, cause):
    with pytest.raises(AdadsError, match=re.escape(cause)):
        load_settings(assignments=[assignment])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("tof:\n\tradial: true", "not valid YAML.*line 2"),
        ("model: 2025-13-45", "not valid YAML"),
        ("model: !!python/name:os.getcwd", "not valid YAML"),
        (PLAIN + "tof:\n  registered: true", "'tof' is given again on line 6"),
        ("- threads", "name: value"),
        (section("adads") + "  threads: 2", "adads.threads is outside `ros__parameters`"),
        (section("left") + section("right"), "no section for `adads`"),
        pytest.param("#" * (MAX_YAML_BYTES + 1), "over the limit", id="huge"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(saved, text, cause):
    with pytest.raises(AdadsError, match=rf"mine\.yaml.*{cause}"):
        load_settings([saved(text)])


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(AdadsError, match=r"neither a file nor a preset.*orbbec_femto"):
        load_settings(["femto"])


def test_other_nodes_parameters_in_a_shared_section_get_a_warning_at_most(tmp_path, caplog):
    path = tmp_path / "robot.yaml"
    path.write_text("/**:\n  ros__parameters:\n    queue_size: 10\n    rgb.i_fps: 30\n    tof.radial: true\n")
    assert load_settings([path]) == Settings().updated({"tof.radial": True})
    assert "'queue_size': did you mean 'sync.queue_size'" in caplog.text
    path.write_text("/**:\n  ros__parameters:\n    tof.radail: true\n")
    with pytest.raises(AdadsError, match=r"did you mean 'tof\.radial'"):
        load_settings([path])


def test_the_library_takes_whatever_the_commands_take_and_dicts(saved):
    path, as_arrays = saved(PLAIN), {**EXPECTED, "tof.pose": np.array(EXPECTED["tof.pose"])}
    nested, of_ros = yaml.safe_load(PLAIN), yaml.safe_load(section("/**"))
    for source in (path, str(path), [path], EXPECTED, as_arrays, nested, of_ros, Settings().updated(EXPECTED)):
        assert changes(to_settings(source)) == EXPECTED
    assert to_settings(None) == to_settings({}) == to_settings([]) == Settings()
    assert all(to_settings(name) == load_settings([path]) for name, path in presets().items())
    mixed = to_settings(("adi_adtf3175d", {"tof": {"scale": 0.002}}, Settings(threads=3)))
    assert changes(mixed) == {"tof.radial": True, "tof.scale": 0.002, "threads": 3}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (3, "of the type int"),
        ([["gazebo"]], "of the type list"),
        (b"gazebo", "of the type bytes"),
        ("", "neither a file nor a preset"),
        ({"tof": 3}, "unknown setting 'tof'"),
        ({1: 2}, "unknown setting '1'"),
        ({"tof.scale": object()}, "tof.scale cannot be"),
    ],
)
def test_anything_else_is_refused_by_its_type_or_name(source, cause):
    with pytest.raises(AdadsError, match=cause):
        to_settings(source)


def test_a_stored_config_may_give_the_fill_in_its_former_unit(tmp_path):
    (path := tmp_path / "old.yaml").write_text("/**:\n  ros__parameters:\n    output:\n      fill_px: 5\n")
    assert load_settings([path]).output.fill_deg == 4
    assert load_settings([path], ["output.fill_deg:=1"]).output.fill_deg == 1
    assert Settings().updated({"output.fill_px": 3}) == Settings()
