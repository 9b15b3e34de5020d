"""Runs the manual's Spark recipe on a standalone cluster. `make test-spark` does, as root."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image, ImageDraw, ImageFont

import ndbridge
from support import JAVA, ROOT, output_of, run
from support.hosts import builder, started, wait_for

SPARK = ROOT / "build" / "pyspark" / "pyspark"
RECIPE = re.search(r"```sh\n(EMBEDDER=(\S+)[^`]*)```", (ROOT / "docs/spark.md").read_text("utf-8"))
ADDRESSES = {"master": "10.0.0.1", "a": "10.0.0.2", "b": "10.0.0.3"}
MASTER = f"spark://{ADDRESSES['master']}:7077"
SCANS = 48
SETTINGS = {
    "master": MASTER,
    "driver.host": ADDRESSES["master"],
    "ui.enabled": "false",
    "sql.files.maxPartitionBytes": "12m",  # Each file counts as 4 MB.
}


def namespace(host):
    return f"ndbridge-{os.getpid()}-{host}"


def ip(host, words):
    output_of(run("ip", "-n", namespace(host), *words.split()))


@pytest.fixture
def network():
    """Three hosts on a bridge, with no route to anywhere else."""
    try:
        for host in ADDRESSES:
            output_of(run("ip", "netns", "add", namespace(host)))
        ip("master", "link add lan type bridge")
        for host, address in ADDRESSES.items():
            if host != "master":
                ip("master", f"link add to-{host} type veth peer lan netns {namespace(host)}")
                ip("master", f"link set to-{host} master lan up")
            ip(host, f"address add {address}/24 dev lan")
            ip(host, "link set lan up")
            ip(host, "link set lo up")
        yield
    finally:
        for host in ADDRESSES:
            for pid in run("ip", "netns", "pids", namespace(host)).stdout.split():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGKILL)
            run("ip", "netns", "delete", namespace(host))


def on(host, scratch, *command):
    """Returns a command that runs on a host, with an empty home, and with every Python hidden."""
    home = scratch / host
    home.mkdir(exist_ok=True)
    prefixes = {Path(sys.prefix), Path(sys.base_prefix)} - {Path("/usr"), Path("/usr/local")}
    patterns = ["bin/python*", "lib/python*", "lib/**/libpython*.so*"]
    found = {x for root in ("/usr", "/usr/local") for p in patterns for x in Path(root).glob(p)}
    hide = [
        f"mount {'-t tmpfs none' if path.is_dir() else '--bind /dev/null'} {shlex.quote(str(path))}"
        for path in sorted({*prefixes, *found}, reverse=True)
        if not path.is_symlink()
    ]
    variables = {
        "HOME": home,
        "JAVA_TOOL_OPTIONS": f"-Duser.home={home}",
        "PATH": "/usr/bin:/bin",
        "JAVA_HOME": Path(shutil.which(JAVA)).resolve().parents[1],
        "SPARK_HOME": SPARK,
        "SPARK_CONF_DIR": scratch,
        "SPARK_LOCAL_IP": ADDRESSES[host],
        "OPT_OUT_TRACKING": "true",
        "ORT_DISABLE_TELEMETRY": 1,
        "HF_HUB_DISABLE_TELEMETRY": 1,
    }
    shell = ["sh", "-ec", "; ".join([*hide, 'exec "$@"']), "sh"]
    bare = ["env", "-i", *(f"{name}={value}" for name, value in variables.items())]
    return ["ip", "netns", "exec", namespace(host), *shell, *bare, *map(str, command)]


@pytest.fixture
def cluster(network, tmp_path):
    """Starts the master and the workers, and gives a folder that has the cluster's spark-submit."""
    settings = "".join(f"spark.{name} {value}\n" for name, value in SETTINGS.items())
    (tmp_path / "spark-defaults.conf").write_text(settings)
    submit = tmp_path / "bin" / "spark-submit"
    submit.parent.mkdir()
    command = shlex.join(on("master", tmp_path, SPARK / "bin" / "spark-submit"))
    submit.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    submit.chmod(0o755)
    with contextlib.ExitStack() as stack:
        for host, address in ADDRESSES.items():
            role = ["worker.Worker", "--cores", 1, "--work-dir", tmp_path / host / "work", MASTER]
            name, *options = ["master.Master"] if host == "master" else role
            daemon = [SPARK / "bin" / "spark-class", f"org.apache.spark.deploy.{name}"]
            log = tmp_path / f"{host}.log"
            command = on(host, tmp_path, *daemon, "--host", address, *options)
            process = stack.enter_context(started(log, *command))
            ready = "elected leader" if host == "master" else "Successfully registered"
            wait_for(lambda: ready in log.read_text(), process, log)  # noqa: B023
        yield submit.parent


def write_scans(folder):
    folder.mkdir()
    for number in range(SCANS):
        page = Image.new("L", (900, 400), "white")
        text = f"Invoice {1000 + number}\nPlease pay {17 * number + 5} euros\nThank you"
        ImageDraw.Draw(page).text((60, 60), text, font=ImageFont.load_default(44), spacing=40)
        slanted = page.rotate(number % 7 - 3, Image.Resampling.BICUBIC, fillcolor="white")
        slanted.save(folder / f"{number}.{('png', 'jpg', 'tiff', 'pdf')[number % 4]}")
    return folder


def test_every_row_arrives_once_though_an_executor_is_killed(cluster, ocr_models, tmp_path):
    for host in "ab":
        assert run(*on(host, tmp_path, "python3", "-V")).returncode != 0
        assert output_of(run(*on(host, tmp_path, shutil.which("ip"), "route"))).count("\n") == 1
    job = builder(tmp_path)("spark", "job") / "job"
    shutil.copytree(ocr_models, job / "ocr")
    scans, output, log = write_scans(tmp_path / "scans"), tmp_path / "output", job / "log"
    variables = {"SCANS": scans, "OUTPUT": output, "NDBRIDGE_PYTHON": None, "VIRTUAL_ENV": None}
    variables["PATH"] = os.pathsep.join([str(cluster), os.path.dirname(shutil.which(JAVA)), "/bin"])

    def readers():
        printed = "".join(file.read_text() for file in tmp_path.glob("[ab]/work/*/*/stdout"))
        return re.findall(r"process (\d+) read", printed)

    with started(log, "sh", "-ec", RECIPE[1], **variables) as driver:
        wait_for(lambda: len(readers()) >= SCANS // 2, driver, log, seconds=1200)
        killed = readers()[-1]
        os.kill(int(killed), signal.SIGKILL)
        assert driver.wait(900) == 0, log.read_text()[-4000:]
    assert "ExecutorLostFailure" in log.read_text()
    assert len(set(readers())) >= 2
    rows = pq.read_table(output).to_pylist()
    assert sorted(Path(row["path"]).name for row in rows) == sorted(os.listdir(scans))
    with ndbridge.load_model(ocr_models) as reader, ndbridge.load_model(RECIPE[2]) as embedder:
        for row in rows:
            scan = scans / Path(row["path"]).name
            assert row["text"] == reader.predict(scan).text
            assert str(1000 + int(scan.stem)) in row["text"]
            np.testing.assert_allclose(row["embedding"], embedder.predict(row["text"]), atol=1e-5)


def test_scoring_on_a_local_cluster_survives_that_too(java, paddle_models, tmp_path):
    home = builder(tmp_path)("spark", "sparkHome") / "spark-home"
    model = paddle_models / "json" / "dense"
    features = np.random.default_rng(0).integers(0, 100, (80_000, 4)).astype("f4")
    table = pa.table({"id": range(len(features)), "features": list(features)})
    (tmp_path / "in").mkdir()
    for part in range(16):
        pq.write_table(table.slice(part * 5000, 5000), tmp_path / "in" / f"{part}.parquet")
    settings = {
        "master": "local-cluster[2,1,1024]",
        "driver.host": "127.0.0.1",
        "sql.files.maxPartitionBytes": 1 << 20,
        "local.dir": tmp_path,
    }
    command = [JAVA, "-cp", home / "jars" / "*", "org.apache.spark.deploy.SparkSubmit"]
    command[1:1] = [
        f"--add-opens=java.base/{p}=ALL-UNNAMED"
        for p in ("java.nio", "sun.nio.ch", "java.lang.invoke", "java.util")
    ]
    command += [f"--conf=spark.{name}={value}" for name, value in settings.items()]
    command += [
        "--class",
        "example.Score",
        home / "jars" / "score.jar",
        model,
        tmp_path / "in",
        tmp_path / "out",
    ]
    variables = {"SPARK_HOME": home, "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13"}

    def loads():
        printed = "".join(path.read_text() for path in (home / "work").glob("*/*/stdout"))
        return re.findall(r"loaded the model in process (\d+)", printed)

    log = tmp_path / "log"
    with started(log, *command, **variables) as driver:
        os.kill(int(wait_for(loads, driver, log)[0]), signal.SIGKILL)
        assert driver.wait(300) == 0, log.read_text()[-4000:]
    assert "ExecutorLostFailure" in log.read_text()
    assert len(loads()) == len(set(loads())) >= 2
    scored = pq.read_table(tmp_path / "out").sort_by("id")
    assert scored["id"].to_pylist() == list(range(len(features)))
    with ndbridge.load_model(model) as single:
        np.testing.assert_equal(np.stack(scored["scores"].to_numpy()), single.predict(features))
