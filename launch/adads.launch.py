"""The adads node, and RViz2 if it is asked for. docs/launch.md has examples."""

import posixpath
from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node

from adads_ros.names import without_transport
from adads_ros.ros.drivers import colour_frame, remappings
from adads_ros.ros.parameter_files import check_applies_to

CONFIG = Path(__file__).parents[1] / "config"
FLAG = ["true", "false", "True", "False"]
ARGUMENTS = (
    ("preset", "", "A known camera's settings and topics.", ["", *sorted(path.stem for path in CONFIG.glob("*.yaml"))]),
    ("camera", "", "The driver's namespace, if it is not the default one of the preset's driver.", None),
    ("config", "", "A ROS parameter file, which wins over the preset.", None),
    ("model", "", "A model's name or a weights file. Wins over the files.", None),
    ("device", "", "auto, cpu, cuda or cuda:N. Wins over the files.", None),
    ("namespace", "", "The node's namespace. Outputs are <namespace>/adads/...", None),
    ("rgb_topic", "", "The colour image, if not the preset's. A name that ends in /compressed is read as such.", None),
    ("tof_topic", "", "The depth, if not the preset's. A name that ends in /compressedDepth is read as such.", None),
    ("rgb_info_topic", "", "The colour camera's CameraInfo. Empty means camera_info beside rgb_topic.", None),
    ("tof_info_topic", "", "The ToF camera's CameraInfo. Empty means camera_info beside tof_topic.", None),
    ("confidence_topic", "tof/confidence", "The ToF's confidence image, if tof.confidence is set.", None),
    ("use_sim_time", "false", "Follow /clock.", FLAG),
    ("rviz", "false", "Start RViz2 with the colour image, the ToF, depth, uncertainty and the cloud.", FLAG),
    ("fixed_frame", "", "RViz2's fixed frame: the colour image's frame id, if not the preset's.", None),
)


def generate_launch_description() -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description, choices=choices)
        for name, default, description, choices in ARGUMENTS
    ]
    # The group keeps our defaults from leaking into a launch file that includes this one.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=nodes)])])


def nodes(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    # Unless asked for, simulated time is left to the files and to a parent's SetParameter.
    clock = {"use_sim_time": True} if given["use_sim_time"].lower() == "true" else {}
    overrides = {name: given[name] for name in ("model", "device") if given[name]}
    named = {name: given[f"{name}_topic"] for name in ("rgb", "tof", "rgb_info", "tof_info")}
    topics = remappings(given["preset"], given["camera"], **named)
    for camera in ("rgb", "tof"):
        if (topic := topics[f"{camera}/image"]) != without_transport(topic):
            overrides[f"{camera}.transport"] = "compressed"

    node = posixpath.join("/", given.get("ros_namespace", ""), given["namespace"], "adads")  # under PushRosNamespace
    files = parameter_files(given["preset"], given["config"], node)
    adads = Node(
        package="adads_ros",
        executable="adads_node",
        name="adads",
        namespace=given["namespace"],
        parameters=[*files, *filter(None, [{**overrides, **clock}])],
        remappings=[*topics.items(), ("tof/confidence", given["confidence_topic"])],
        output="screen",
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=given["namespace"],  # the config's topics are relative
        arguments=[
            "-d",
            str(CONFIG / "adads.rviz"),
            "-f",
            given["fixed_frame"] or colour_frame(given["preset"], given["camera"]),
        ],
        parameters=list(filter(None, [clock])),
    )
    return [rviz, adads] if given["rviz"].lower() == "true" else [adads]


def parameter_files(preset: str, config: str, node: str) -> list[Path]:
    files = [CONFIG / f"{preset}.yaml"] if preset else []
    if config:
        files.append(Path(config).expanduser())
        if not files[-1].is_file():  # launch_ros would only warn, and run with the defaults
            raise FileNotFoundError(f"config:={config} is not a file")
        check_applies_to(files[-1], node)
    return files
