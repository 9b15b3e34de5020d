"""The Spring Boot example, which is a build of its own, on the published jar."""

import json
import re
import shutil
import socket
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import JAVA, ROOT, hub, output_of, run
from support.hosts import builder, started, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return builder(tmp_path_factory.mktemp("builds"))


def port_of(server, log):
    return int(
        wait_for(lambda: re.search(r"started on port (\d+)", log.read_text()), server, log)[1]
    )


@pytest.fixture(scope="module")
def server_command(build, paddle_models):
    built = build("spring-boot", "bootJar", f"-Pmodel={paddle_models / 'json' / 'dense'}")
    return [JAVA, "-jar", built / "libs" / "server.jar", "--server.port=0"]


def test_spring_boot_serves_python_models_to_many_clients(server_command, tmp_path):
    tickets = shutil.copytree(ROOT / "examples" / "tickets" / "model", tmp_path / "tickets")
    output_of(run(hub.TORCH_PYTHON, tickets / "train.py"))
    log, chat = tmp_path / "log", f"hf://{hub.CHAT}"
    models = f"--models.tickets={tickets}", f"--models.chat={chat}", "--chat.max-tokens=8"
    variables = {"DJL_CACHE_DIR": tmp_path, "OMP_NUM_THREADS": 1, **hub.WITH_TORCH}
    with started(log, *server_command, *models, **variables) as server:
        address = f"http://127.0.0.1:{port_of(server, log)}"

        def post(route, text):
            headers = {"Content-Type": "text/plain; charset=utf-8"}
            request = urllib.request.Request(f"{address}/{route}", text.encode(), headers)
            return urllib.request.urlopen(request, timeout=240)

        def topic(ticket):
            with post("tickets", ticket) as response:
                return json.load(response)["topic"]

        def chunks(country):
            with post("chat", f"What is the capital of {country}?") as response:
                return [chunk.decode() for chunk in iter(response.read1, b"")]

        with post("chat", "Count to ten.") as abandoned:
            assert abandoned.read1()
        texts = ["You billed me €9 too much", "Has my parcel shipped?", "I lost my password"]
        with ThreadPoolExecutor(8) as pool:
            answers = pool.map(chunks, ["Japan", "Italy", "Egypt"])
            assert list(pool.map(topic, texts * 20)) == ["billing", "delivery", "account"] * 20
            for answer, capital in zip(answers, ["Tokyo", "Rome", "Cairo"], strict=True):
                assert answer[0] == "The"
                assert f" {capital}" in answer


HELD = """
import pathlib, time

def load(folder, options):
    def triage(text):
        while text == "hold" and not pathlib.Path(folder, "go").exists():
            time.sleep(0.01)
        return {"topic": text, "confidence": 1.0}
    return triage
"""


def test_spring_boot_tells_of_a_model_that_is_slow_or_busy(server_command, tmp_path):
    log, model = tmp_path / "log", tmp_path / "held"
    model.mkdir()
    (model / "model.py").write_text(HELD)
    settings = f"--models.tickets={model}", "--models.timeout=3", "--models.queue=0"
    with started(log, *server_command, *settings, DJL_CACHE_DIR=tmp_path) as server:
        address = f"http://127.0.0.1:{port_of(server, log)}"

        def ask(route, body=None):
            request = urllib.request.Request(address + route, body, {"Content-Type": "text/plain"})
            try:
                with urllib.request.urlopen(request, timeout=60) as response:
                    return response.status, json.load(response)
            except urllib.error.HTTPError as error:
                return error.code, None

        assert [ask("/tickets", text)[0] for text in (b"hold", b"next")] == [504, 503]
        assert ask("/actuator/health")[0] == 503
        (model / "go").touch()
        wait_for(lambda: ask("/actuator/health")[0] == 200, server, log)
        assert ask("/tickets", b"next")[0] == 200
        for name in ("done", "timed.out", "rejected", "batches"):
            metric = ask(f"/actuator/metrics/model.{name}?tag=model:tickets")[1]
            assert metric["measurements"][0]["value"] == (2 if name == "batches" else 1)


def test_spring_boot_serves_and_stops_gracefully(server_command, tmp_path):
    log = tmp_path / "log"
    with started(log, *server_command, DJL_CACHE_DIR=tmp_path) as server:
        port = port_of(server, log)

        def post(body):
            headers = {"Content-Type": "application/json"}
            request = urllib.request.Request(
                f"http://127.0.0.1:{port}/predict", body.encode(), headers
            )
            try:
                with urllib.request.urlopen(request, timeout=60) as response:
                    return response.status, json.load(response)
            except urllib.error.HTTPError as error:
                return error.code, json.load(error)

        malformed = ["[[1, 2]]", "[[1, 2, 3, 4], [1]]", "[]", "[[]]", "[null]", '[["a"]]', "{"]
        bodies = [f"[[{n}, 0, 0, 0]]" if n % 2 else malformed[n % 7] for n in range(140)]
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(post, bodies))
        assert answers[1::2] == [(200, [[1, n + 1, 2 * n + 1]]) for n in range(1, 140, 2)]
        assert {status for status, _ in answers[::2]} == {400}
        assert "must have shape (-1, 4)" in answers[0][1]["detail"]

        # A request that has begun when SIGTERM arrives is still answered, by the engine.
        with socket.create_connection(("127.0.0.1", port), 60) as late:
            head = "POST /predict HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
            late.sendall(f"{head}Content-Length: 11\r\nExpect: 100-continue\r\n\r\n".encode())
            assert b" 100" in late.recv(100)
            server.terminate()
            wait_for(lambda: "Commencing graceful shutdown" in log.read_text(), server, log)
            late.sendall(b"[[1,0,0,0]]")
            assert b"[[1.0,2.0,3.0]]" in late.makefile("rb").read()
        assert server.wait(60) == 143
    assert "Graceful shutdown complete" in log.read_text()
