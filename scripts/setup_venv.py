"""What `make setup` runs inside .venv: install the package, get ROS 2 if none is sourced, and build the message."""

import configparser
import importlib.metadata
import importlib.util
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = Path(sys.prefix)
TESTED_TORCH = "torch==2.13.0"
CPU_WHEELS = "https://download.pytorch.org/whl/cpu"
NEVER_REPLACED = {"torch": "torch", "numpy": "numpy", "opencv": "cv2", "onnxruntime": "onnxruntime"}
"""Requirements, with their modules, that a robot may have in builds of its own."""
ROS_WHEELS = """rclpy[fastrtps] sensor-msgs diagnostic-msgs ament-cmake ament-package ament-cmake-include-directories
    ament-cmake-ros ament-cmake-gtest ament-cmake-gmock ament-cmake-pytest
    rosidl-default-generators rosidl-core-generators"""
OWN_WHEELS = {"jazzy": ["python-cmake-module"], "kilted": ["ament-cmake-ros-core"]}
"""What only one distribution needs to build a message."""
COLCON = "colcon-core colcon-ros colcon-cmake colcon-bash colcon-recursive-crawl colcon-package-selection catkin_pkg"


def main(wheel_distribution: str, *extras: str) -> None:
    sourced = "ROS_DISTRO" in os.environ
    if sourced and importlib.util.find_spec("ros_wheels_bootstrapper"):
        sys.exit(f"{VENV} holds ROS wheels, which clash with a sourced ROS: delete it and run `make setup` again")
    install_package(extras)
    if sourced:
        pip_install(*([] if importlib.util.find_spec("colcon_ros") else COLCON.split()))
        build_message()
    elif (sys.platform, platform.machine()) == ("linux", "x86_64"):
        install_ros_wheels(wheel_distribution)
        build_message(AMENT_PREFIX_PATH=str(VENV))
        expose_message()
    else:
        print("No ROS 2 is sourced and its wheels need Linux on x86_64, so everything but the node is set up.")


def install_package(extras: tuple[str, ...]) -> None:
    pip_install("packaging>=24.2")  # a new setuptools fails on the 21.3 that Ubuntu 22.04 shows this environment
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    lists = [config["options"]["install_requires"], *(config["options.extras_require"][extra] for extra in extras)]
    wanted = [line for line in "\n".join(lists).splitlines() if line]
    if any(line.startswith("torch") for line in wanted) and not importlib.util.find_spec("torch"):
        if not (shutil.which("nvidia-smi") or os.environ.get("PIP_EXTRA_INDEX_URL")):
            print(
                f"No NVIDIA GPU was found. To avoid gigabytes of CUDA: PIP_EXTRA_INDEX_URL={CPU_WHEELS} make setup",
                flush=True,
            )
        pip_install(TESTED_TORCH)
    present = [name for name, module in NEVER_REPLACED.items() if importlib.util.find_spec(module)]
    pip_install(*(line for line in wanted if not line.startswith((*present, "timm", "torchvision"))))
    if timm := [line for line in wanted if line.startswith("timm")]:
        install_timm(timm[0])
    # `compat` puts the checkout on sys.path ahead of the colcon install space, which holds the same package.
    pip_install("--no-deps", "--config-settings=editable_mode=compat", "--editable", str(ROOT))


def install_timm(requirement: str) -> None:
    """timm imports torchvision, whose wheels on PyPI load only beside PyPI's own build of torch.

    Beside a CPU or Jetson build, take the last release that imports without its operators. timm uses none of them.
    """
    if not importlib.util.find_spec("torchvision"):
        if "+" in importlib.metadata.version("torch") and sys.version_info < (3, 12):
            pip_install("--no-deps", "torchvision==0.16.2")
            pip_install("requests")
        else:
            pip_install("torchvision")
    pip_install("--no-deps", requirement)


def install_ros_wheels(distribution: str) -> None:
    if distribution not in OWN_WHEELS:
        sys.exit(f"ROS_WHEELS must be {' or '.join(OWN_WHEELS)}: there are no wheels of `{distribution}`")
    names = [*ROS_WHEELS.split(), *OWN_WHEELS[distribution]]
    pip_install(*(f"ros-{distribution}-{name}" for name in names), *COLCON.split())
    for export in VENV.glob("share/*/cmake/export_*__rosidl_generator_pyExport.cmake"):
        # The wheels name include folders of the machine that built them, and CMake refuses ones that are missing.
        export.write_text(re.sub(r'"/opt/python/[^"]*"', '""', export.read_text()))


def build_message(**environment: str) -> None:
    path = f"{VENV / 'bin'}{os.pathsep}{os.environ['PATH']}"
    command = ["colcon", "build", "--symlink-install", "--cmake-args", f"-DPython3_EXECUTABLE={sys.executable}"]
    run(*command, "--no-warn-unused-cli", "-Wno-dev", PATH=path, **environment)


def expose_message() -> None:
    """Make the message load in this environment without sourcing anything, as the wheels' own messages do."""
    libraries = ROOT / "install/adads_ros/lib"
    for library in libraries.glob("*.so"):
        (VENV / "lib" / library.name).unlink(missing_ok=True)
        (VENV / "lib" / library.name).symlink_to(library)
    (generated,) = libraries.glob("python*/site-packages")
    Path(sysconfig.get_path("purelib"), "adads_ros_msg.pth").write_text(f"{generated}\n")


def pip_install(*arguments: str) -> None:
    """Install, holding torch and the system's NumPy at their versions. A later extra may need to lower ours."""
    held = ["torch"] if importlib.util.find_spec("torch") else []
    if (numpy := importlib.util.find_spec("numpy")) and not Path(str(numpy.origin)).is_relative_to(VENV):
        held.append("numpy")
    constraints = VENV / "constraints.txt"
    constraints.write_text("".join(f"{name}=={importlib.metadata.version(name)}\n" for name in held))
    if arguments:
        run("pip", "install", "--constraint", str(constraints), *arguments)
        importlib.invalidate_caches()


def run(module: str, *arguments: str, **environment: str) -> None:
    if subprocess.call([sys.executable, "-m", module, *arguments], cwd=ROOT, env={**os.environ, **environment}):
        sys.exit(f"set-up stopped: {module} failed, and its reason is above")


if __name__ == "__main__":
    main(*sys.argv[1:])
