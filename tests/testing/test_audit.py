"""`ndbridge audit`, on this engine and on DJL's PyTorch engine, which has real findings."""

import os
import re
import sys
from pathlib import Path

import pytest

from ndbridge.jvm.hosting import classpath
from ndbridge.testing._audit import kit_jar
from support import JAVA, PYTORCH_JARS, output_of, run

pytestmark = pytest.mark.slow

JAVAC = Path(JAVA).with_name("javac")
JUNIT = "org.junit.platform:junit-platform-console-standalone:1.13.4"
ODD_NAME = 'a "b" \\u0022 $MEMBERS$ */ \n内存'
WRITE_ALL = """
    import java.nio.file.*;
    import org.ndbridge.junit.catalogue.Catalogue;

    class WriteAll {
        public static void main(String[] args) throws Exception {
            String engine = Files.readString(Path.of("engine"));
            for (String name : Catalogue.select(java.util.List.of())) {
                Catalogue.writeTest(name, engine, Path.of("tests"));
            }
        }
    }
"""


def audit(folder, *words):
    return run(sys.executable, "-m", "ndbridge", "audit", *words, cwd=folder, timeout=900)


def results(done):
    return dict(re.findall(r"(?m)^\w+ +([a-z]+-[a-z-]+) {2,}(.+)", done.stdout))


@pytest.fixture(scope="module")
def junit():
    return next(jar for jar in classpath.resolve(JUNIT) if "standalone" in jar)


def test_this_engine_is_clean(tmp_path):
    done = audit(tmp_path)
    assert output_of(done).endswith(f"\nsafe: {len(results(done))}\n")
    assert len(results(done)) >= 27
    assert not any(tmp_path.iterdir())


def test_a_finding_becomes_a_test_that_needs_only_junit_and_the_engine(tmp_path, junit):
    cases = "reshape-outlives-array", "export-outlives-array", "duplicate-outlives-array"
    done = audit(tmp_path, "--engine", "PyTorch", "--classpath", PYTORCH_JARS, *cases)
    assert done.returncode == 1, done.stderr
    assert [results(done)[name].partition(":")[0] for name in cases] == [*["FINDING"] * 2, "safe"]

    sources = sorted((tmp_path / "audit-findings").iterdir())
    assert [x.stem for x in sources] == [
        "PyTorchExportOutlivesArrayTest",
        "PyTorchReshapeOutlivesArrayTest",
    ]

    def run_tests(jars):
        path = os.pathsep.join([*jars, junit, "classes"])
        output_of(run(JAVAC, "-cp", path, "-d", "classes", *sources, cwd=tmp_path))
        launcher = "org.junit.platform.console.ConsoleLauncher", "execute", "--scan-classpath"
        return run(JAVA, "-cp", path, *launcher, "classes", cwd=tmp_path).stdout

    assert re.search(r"\b2 tests failed", run_tests(classpath.resolve(PYTORCH_JARS)))
    for source in sources:
        source.write_text(source.read_text().replace('start("PyTorch")', 'start("NDBridge")'))
    assert re.search(r"\b2 tests successful", run_tests(classpath.engine_jars()))


def test_every_case_compiles_alone_whatever_the_engines_name(tmp_path, junit):
    (tmp_path / "WriteAll.java").write_text(WRITE_ALL)
    (tmp_path / "engine").write_text(ODD_NAME, "utf-8")
    path = os.pathsep.join([*classpath.engine_jars(), junit, "classes"])
    output_of(run(JAVA, "-cp", path + os.pathsep + kit_jar(), "WriteAll.java", cwd=tmp_path))
    sources = list((tmp_path / "tests").iterdir())
    strict = "--release", "11", "-encoding", "ascii"
    output_of(run(JAVAC, *strict, "-cp", path, "-d", "classes", *sources, cwd=tmp_path))
    utf8 = "-Dfile.encoding=UTF-8", "-Dstderr.encoding=UTF-8"
    done = run(JAVA, *utf8, "-cp", path, sources[0].stem, cwd=tmp_path)
    assert f"engine not found: {ODD_NAME}\n" in done.stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--engine", "PyTorch"], "engine not found: PyTorch"),
        (["--classpath", "missing.jar"], "'missing.jar' is neither a file"),
        (["view"], "no case or group view"),
    ],
)
def test_trouble_is_no_finding(tmp_path, words, cause):
    done = audit(tmp_path, *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
