import re
from pathlib import Path


def test_the_node_logs_the_words_that_replay_launch_waits_for(start_node):
    source = (Path(__file__).parents[2] / "launch" / "replay.launch.py").read_text()
    (words,) = re.findall(r'^MODEL_LOADED = b"(.+)"$', source, re.MULTILINE)
    node = start_node()
    assert node.state() == "active"
    assert words in node.log
