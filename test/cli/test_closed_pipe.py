import json
import os
import subprocess
import sys

from frame_folders import write_folder


def test_eval_writes_its_report_though_nobody_reads_its_output(tmp_path):
    frames, report = write_folder(tmp_path / "frames", count=1), tmp_path / "report.json"
    reading, writing = os.pipe()
    os.close(reading)
    command = ["eval", frames, "--json", report, "-pbackend:=torch"]
    words = sys.executable, "-m", "adads_ros.cli", *command
    run = subprocess.run(words, stdout=writing, stderr=subprocess.PIPE, timeout=120)
    os.close(writing)
    assert run.returncode == 141
    assert b"pipe" not in run.stderr.lower()
    assert "rmse_m" in json.dumps(json.loads(report.read_text()))
