"""The lab, opened on a virtual screen and worked with the mouse."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

from nrwatch.cli.main import main

JAMMER_SWITCH = ("30", "36")  # pixels from the window's corner


@contextmanager
def started(*command, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(30)
            finally:
                process.kill()


@pytest.fixture
def screen(tmp_path):
    """The environment of a program on a screen of its own."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    options = ["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x800x24"]
    with started("Xvfb", *options, stdout=subprocess.PIPE, text=True) as server:
        display = f":{int(server.stdout.readline())}"
        qt = {"QT_QPA_PLATFORM": "xcb", "XDG_CONFIG_HOME": str(tmp_path)}
        yield os.environ | qt | {"DISPLAY": display}


def test_the_state_follows_clicks_on_the_jammer_switch(screen):
    def xdotool(*words):
        return subprocess.check_output(["xdotool", *words], env=screen, text=True, timeout=90)

    def window_showing(state):
        return xdotool("search", "--sync", "--name", f"^{state} - Jamming lab$").split()[0]

    with started(sys.executable, "-m", "nrwatch", "demo", "--gui", env=screen) as lab:
        window = window_showing("CLEAR")
        for state in ("JAMMED", "CLEAR"):
            xdotool("mousemove", "--window", window, *JAMMER_SWITCH, "click", "1")
            assert window_showing(state) == window
    assert lab.returncode == 0


def test_without_a_display_the_demo_says_so(monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert main(["demo", "--gui"]) == 2
    assert "needs a display" in capsys.readouterr().err
