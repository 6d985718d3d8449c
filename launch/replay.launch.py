"""Plays a ROS 2 bag into the live node. It takes the arguments of adads.launch.py too."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
    TimerAction,
)
from launch.event_handlers import OnProcessIO
from launch.events.process import ProcessIO
from launch.launch_description_sources import PythonLaunchDescriptionSource

MODEL_LOADED = b", paired by "
"""In the line that the node logs when it is ready."""
SETTLE_S = 2.0
"""For discovery before the first message, and for the model after the last."""


def generate_launch_description() -> LaunchDescription:
    adads = PythonLaunchDescriptionSource(str(Path(__file__).with_name("adads.launch.py")))
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A ROS 2 bag. For a ROS 1 bag, use `adads replay`."),
            DeclareLaunchArgument("rate", default_value="1.0", description="The speed of playback."),
            DeclareLaunchArgument("loop", default_value="false", description="Repeat it.", choices=["true", "false"]),
            OpaqueFunction(function=play_when_ready),
            IncludeLaunchDescription(adads, launch_arguments={"use_sim_time": "true"}.items()),
        ]
    )


def play_when_ready(context: LaunchContext) -> list[Action]:
    """The model takes seconds to load, in which a short bag would be over."""
    given = context.launch_configurations
    bag = Path(given["bag"]).expanduser().absolute()
    if not bag.exists():
        raise FileNotFoundError(f"bag:={given['bag']} does not exist")
    options = ["--clock", "--rate", given["rate"], "--delay", str(SETTLE_S), "--disable-keyboard-controls"]
    watched = given.get("rviz", "").lower() == "true"
    waiting = [
        ExecuteProcess(
            cmd=["ros2", "bag", "play", str(bag), *options, *(["--loop"] if given["loop"] == "true" else [])],
            name="player",
            output="screen",
            on_exit=[] if watched else [TimerAction(period=SETTLE_S, actions=[Shutdown(reason="the bag has ended")])],
        )
    ]

    def on_output(event: ProcessIO) -> Action | None:
        return waiting.pop() if waiting and MODEL_LOADED in event.text else None

    return [RegisterEventHandler(OnProcessIO(on_stdout=on_output, on_stderr=on_output))]
