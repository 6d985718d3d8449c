from types import SimpleNamespace

import pytest
from analytic import Blocky

from adads_ros.cli.main import main
from adads_ros.pipeline import process


@pytest.fixture
def adads(monkeypatch, capsys):
    """The command, in this process, with `adads.model` in the model's place."""

    def run(*arguments):
        status = main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    run.model = Blocky()
    monkeypatch.setattr(process, "load_upsampler", lambda settings: run.model)
    return run
