"""What must work on every platform, tried on an installed wheel. It is small, for emulators' sake.

`make test` leaves this file out. The scripts in scripts/platforms and the GitHub workflow run it,
on the files that prepare.py makes.
"""

import importlib.util
import locale
import os
import re
import shutil
import sys
import textwrap
from pathlib import Path
from subprocess import run

import numpy as np
import pytest

import ndbridge
from ndbridge.jvm.hosting.classpath import engine_jars
from ndbridge.testing import _process

ROOT = Path(__file__).resolve().parents[2]
PREPARED = ROOT / "build" / "platforms"
JAVA = os.path.join(os.environ["JAVA_HOME"], "bin", "java")
GREETING = "你好"
MODEL = f"""
import ctypes, pathlib, numpy as np

def load(model_dir, options):
    print("printed: {GREETING}")
    factor = np.load(pathlib.Path(model_dir) / "权重.npy")
    return lambda x: x * factor if x[0] > 0 else ctypes.c_char.from_address(8).value
"""
CRASH = "(SIGSEGV|SIGBUS|EXCEPTION_ACCESS_VIOLATION)"

pytest_plugins = ["pytester"]
needs_paddle = pytest.mark.skipif(not importlib.util.find_spec("paddle"), reason="needs Paddle")


def execute(*command, status=0, encoding="utf-8", **variables):
    """Returns a program's output. Like a user's, its Python is not told which encoding to use."""
    environment = {**os.environ, "OPT_OUT_TRACKING": "true", "NDBRIDGE_PYTHON": sys.executable}
    environment.pop("PYTHONIOENCODING", None)
    done = run(
        list(map(str, command)),
        env=environment | variables,
        capture_output=True,
        encoding=encoding,
        errors="replace",
        timeout=3600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    print(done.stderr, file=sys.stderr)
    return done.stdout


def python(script, *args, **options):
    return execute(sys.executable, "-c", textwrap.dedent(script), *args, **options)


def java(*args, **options):
    classpath = os.pathsep.join([*engine_jars(), str(PREPARED / "classes")])
    return execute(JAVA, "-cp", classpath, *args, **options)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder whose name has a space, and Chinese letters if Java's command line can."""
    can_spell = GREETING.encode(locale.getpreferredencoding(), "ignore")
    folder = tmp_path_factory.mktemp("home") / ("模型 一" if can_spell else "model one")
    folder.mkdir()
    return folder


def write_model(folder, source=MODEL):
    folder.mkdir()
    (folder / "model.py").write_text(source, "utf-8")
    np.save(folder / "权重.npy", np.float32(3))
    return folder


@pytest.fixture(scope="module")
def checks(home):
    lines = java("Checks", write_model(home / "for java"), status=7).splitlines()
    return dict(line.split(": ", 1) for line in lines if ": " in line)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("arithmetic", "[3.0, 5.0, 7.0]"),
        ("longs", f"[{(1 << 40) + (1 << 33)}]"),
        ("text", "[中文 é]"),
        ("borrowed", "[5.0]"),
        ("small stack", "[75.0]"),
        ("threads", "[28000]"),
        ("training", "[7000]"),
        ("model", "[3.0]"),
        ("saved", "[1.0, 1.0]"),
        ("hook", "[1.0, 0.0, 0.0, 1.0]"),
    ],
)
def test_java_hosts_python(checks, name, expected):
    assert checks[name] == expected


def test_a_crashed_worker_is_named_and_replaced(checks):
    assert re.fullmatch(rf"\[3.0, .*{CRASH}.*, 6.0\]", checks["workers"])


def test_a_model_prints_any_text(checks):
    assert checks["printed"] == GREETING


def test_python_hosts_java(home):
    script = """
        import os, sys, jpype, numpy as np, ndbridge
        ndbridge.start_jvm(os.pathsep.join(sys.argv[2:]))
        jpype.JClass("ReadPage")
        with jpype.JClass("ai.djl.ndarray.NDManager").newBaseManager("NDBridge") as manager:
            numbers = np.arange(3, dtype="f4")
            ndbridge.to_java(numbers, manager).addi(jpype.JInt(1))
            assert numbers.tolist() == [1, 2, 3]
            assert manager.eye(150).inverse().sum().getFloat() == 150
        with ndbridge.load_model(sys.argv[1], options={"runtime": "python"}) as model:
            assert np.asarray(model.predict(numbers)).tolist() == [3, 6, 9]
        assert np.linalg.solve(np.eye(150), np.ones(150)).sum() == 150
        sys.exit(7)
    """
    classes = shutil.copytree(PREPARED / "classes", home / "classes")
    model = write_model(home / "for python", MODEL.replace(GREETING, "hello"))
    python(script, model, home, classes, status=7)


def test_the_command_line_replaces_its_output(home):
    model, output = write_model(home / "for run", MODEL.replace(GREETING, "hello")), home / "出.npy"
    np.save(home / "入.npy", np.ones(2, "f4"))
    np.save(output, np.zeros(1))
    command = ["run", model, home / "入.npy", "-o", output, "--option", "runtime=python"]
    execute(sys.executable, "-m", "ndbridge", *command)
    assert np.load(output).tolist() == [3, 3]


def test_guard_mode_faults_on_a_stale_pointer(pytester):
    pytester.makepyfile("""
        import ctypes, numpy as np, pytest

        @pytest.mark.ndbridge_isolated(guard=True, crashes=True, timeout=600)
        def test_stale(ndbridge_manager):
            address = np.asarray(ndbridge_manager.ones(4)).ctypes.data
            ctypes.c_char.from_address(address).value
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=1)


def test_the_kit_reads_the_text_of_an_isolated_process(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "gbk")
    ending = _process.run([sys.executable, "-c", f"print({GREETING!a})"], 600, {})
    assert ending.output == f"{GREETING}\n"


def test_ocr_reads_a_page(home):
    models = shutil.copytree(PREPARED / "ocr", home / "ocr")
    text = java("ReadPage", models, PREPARED / "page.png")
    assert text.splitlines() == (PREPARED / "page.txt").read_text("utf-8").splitlines()


def test_compiled_models_refuse_what_would_crash_and_load_from_any_folder(home):
    script = """
        import sys, numpy as np, ndbridge, pytest
        with ndbridge.load_model(sys.argv[1]) as model:
            with pytest.raises(ValueError, match="too small for the model"):
                model.predict(np.ones((1, 3, 0, 8), "f4"))
            rows = int(sys.version_info < (3, 11))  # Its ONNX Runtime refuses this empty batch.
            assert model.predict(np.ones((rows, 3, 48, 192), "f4")).shape == (rows, 2)
    """
    python(script, shutil.copytree(PREPARED / "ocr" / "cls", home / "方向 \u05d0"))


@pytest.mark.parametrize("kernels", ["onnx", pytest.param("paddle", marks=needs_paddle)])
def test_a_paddle_model_is_tuned_and_saved_in_folders_of_any_language(home, kernels):
    script = """
        import sys, jpype, numpy as np, ndbridge
        ndbridge.start_jvm()
        java_path = jpype.JClass("java.nio.file.Path").of
        with jpype.JClass("ai.djl.Model").newInstance("sums", "NDBridge") as model:
            options = jpype.JClass("java.util.Map").of("trainParam", "true")
            model.load(java_path(sys.argv[1]), "inference", options)
            model.getBlock().getParameters().valueAt(0).getArray().muli(jpype.JInt(2))
            model.save(java_path(sys.argv[2]), "inference")
        with ndbridge.load_model(sys.argv[2], options={"kernels": sys.argv[3]}) as model:
            assert np.asarray(model.predict(np.float32([[1, 2]]))).tolist() == [[6]]
    """
    # No code page of Windows has both Chinese and Hebrew.
    source = shutil.copytree(PREPARED / "sums", home / f"模型 {kernels}")
    python(script, source, home / f"模型 {kernels} \u05d0", kernels)


@pytest.mark.skipif(not importlib.util.find_spec("scipy"), reason="needs SciPy")
def test_scipy_loads_in_the_python_that_java_starts(home):
    assert "[2.0, 4.0]" in java("org.ndbridge.internal.RoundTrip", NDBRIDGE_IMPORTS="scipy.fft")


def test_java_finds_python_whatever_encoding_that_is_told():
    assert "[2.0, 4.0]" in java("org.ndbridge.internal.RoundTrip", PYTHONIOENCODING="utf-16")


def test_the_jar_alone_builds_an_environment(home):
    (bundle,) = (ROOT / "dist").glob("*-maven.zip")
    shutil.unpack_archive(bundle, home / "repository")
    (jar,) = (home / "repository").rglob(f"ndbridge-{ndbridge.__version__}.jar")
    others = [path for path in engine_jars() if Path(path).name != jar.name]
    command = ["-cp", os.pathsep.join([str(jar), *others]), "org.ndbridge.internal.RoundTrip"]
    assert "[2.0, 4.0]" in execute(JAVA, *command, NDBRIDGE_PYTHON="", DJL_CACHE_DIR=str(home))
    assert list(home.rglob("numpy")), "it used a Python that had ndbridge"


def test_doctor():
    assert execute(sys.executable, "-m", "ndbridge", "doctor").count("round trip") == 2


def test_doctor_quotes_a_failure_whatever_encoding_python_is_told(tmp_path):
    (tmp_path / "paddle.py").write_text("raise RuntimeError('café')", "utf-8")
    script = """
        from ndbridge import doctor
        try:
            doctor._paddle()
        except doctor._CheckError as error:
            print(ascii(str(error)))
    """
    assert "caf\\xe9" in python(script, PYTHONPATH=str(tmp_path), PYTHONIOENCODING="cp850")


def test_selftest():
    report = execute(sys.executable, "-m", "ndbridge", "selftest")
    print(report)
    assert re.search(r"\n[1-9]\d* proved, .* 0 failed", report)


def test_the_compiled_kernels_run_on_several_threads():
    script = """
        import numpy as np, ndbridge
        manager, rng = ndbridge.NDManager(), np.random.default_rng(0)
        from ndbridge.kernels.native import library
        x, weight = rng.standard_normal((2, 33, 17, 19)), rng.standard_normal((35, 33, 3, 3)) / 17
        results = []
        for dtype in ("float32", "float64"):
            y = manager.create(x, dtype).convolution(manager.create(weight, dtype), padding=1)
            y = y.gelu().max_pool(3, 2, 1).reshape(70, -1).softmax()
            results.append(np.asarray(y @ y.transpose()))
        np.testing.assert_allclose(*results, rtol=1e-4)
        print(library.instruction_set)
    """
    assert python(script, NDBRIDGE_THREADS="3").strip() in ("avx2", "avx512", "neon")
