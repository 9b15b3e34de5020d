"""Nothing calls home. Each program runs in a network namespace that has only loopback."""

import os
import re
import subprocess
import sys

import pytest

from support import java_command, output_of, python_command, run

SWITCHES = "OPT_OUT_TRACKING ORT_DISABLE_TELEMETRY HF_HUB_DISABLE_TELEMETRY DO_NOT_TRACK".split()
OTHER_WAYS_OFF = "DJL_OFFLINE HF_HUB_OFFLINE DISABLE_TELEMETRY CI".split()
NAMESPACE = ["unshare", "--map-root-user", "--net"]
# The kernel counts each packet that was sent, and each that had nowhere to go.
COUNTED = 'ip link set lo up && "$@" && cat /proc/net/snmp /proc/net/snmp6 > "$COUNTS"'
MODEL = """
import os

import onnxruntime
from huggingface_hub import constants
from onnxruntime.datasets import get_example

def load(model_dir, options):
    onnxruntime.InferenceSession(get_example("sigmoid.onnx"))
    is_off = constants.HF_HUB_DISABLE_TELEMETRY and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    return lambda x: x * is_off
"""


@pytest.fixture
def alone(tmp_path):
    """Gives a function that runs a command, and returns its output and its network attempts."""
    if subprocess.run([*NAMESPACE, "ip", "link", "set", "lo", "up"]).returncode:
        pytest.skip("this system gives a user no network namespace")
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "model.py").write_text(MODEL)

    def alone(*command):
        unset = [f"--unset={name}" for name in SWITCHES + OTHER_WAYS_OFF]
        counted = [*NAMESPACE, "sh", "-c", COUNTED, "sh", "env", *unset, *command]
        output = output_of(run(*counted, COUNTS=tmp_path / "counts", HOME=tmp_path / "home"))
        text = (tmp_path / "counts").read_text()
        counts = dict(zip(*(x.split() for x in re.findall(r"(?m)^Ip: (.*)", text)), strict=True))
        counts |= dict(re.findall(r"(?m)^(Ip6\w+)\s+(\d+)", text))
        names = [f"{ip}Out{what}" for ip in ("", "Ip6") for what in ("Requests", "NoRoutes")]
        return output, sum(int(counts.get(name, 0)) for name in names)

    return alone


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 1])
def test_a_java_program_and_its_python_model(alone, tmp_path, workers):
    command = java_command("RunModel", tmp_path / "model", "runtime=python", f"workers={workers}")
    assert alone(*command) == ("[1.0, 1.0, 1.0, 1.0]\n" * 2, 0)
    assert not (tmp_path / "home").exists(), "ONNX Runtime keeps events there, to send them later"


@pytest.mark.slow
def test_a_python_script(alone, tmp_path, paddle_models):
    script = """
        import sys, numpy as np, ndbridge
        for folder, options in (sys.argv[1], {"runtime": "python"}), (sys.argv[2], {}):
            with ndbridge.load_model(folder, options=options) as model:
                print(model.predict(np.ones((1, 4), "f4")).any())
    """
    command = python_command(script, tmp_path / "model", paddle_models / "json" / "dense")
    assert alone(*command) == ("True\nTrue\n", 0)


def test_a_user_can_opt_in_and_the_attempt_is_seen(alone):
    _, attempts = alone(*java_command("DefaultEngine", flags=["-DOPT_OUT_TRACKING=false"]))
    assert attempts > 0


def test_a_users_own_variables_stay(alone):
    script = f"import os, ndbridge; print(*map(os.environ.get, {SWITCHES[1:]}))"
    command = "ORT_DISABLE_TELEMETRY=0", "HF_HUB_DISABLE_TELEMETRY=0", sys.executable, "-c", script
    assert alone(*command) == (f"0 0 None{os.linesep}", 0)
