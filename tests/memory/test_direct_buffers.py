"""Direct buffers that their owner frees or recycles. In guard mode a stale read always faults."""

import glob
import os
import shutil
import textwrap
from pathlib import Path

import pytest

from ndbridge.jvm.hosting import classpath
from ndbridge.system.installation import native_library
from support import JAVA, output_of, python_command, run

pytestmark = pytest.mark.slow

JAVAC = str(Path(JAVA).with_name("javac"))
# `make test-jdks` names its own. Else the newest one that the machine has is added.
JAVAS = os.environ.get("TEST_JAVAS", "").split() or [
    JAVA,
    *sorted(glob.glob("/usr/lib/jvm/*-2[1-5]-*/bin/java"))[-1:],
]
NETTY = {"4.1": "io.netty:netty-buffer:4.1.118.Final", "4.2": "io.netty:netty-buffer:4.2.7.Final"}
OTHER_CLEANER = """
    package jdk.internal.ref;

    public class Cleaner extends java.lang.ref.PhantomReference<Object> {
        private Runnable action;

        private Cleaner(Object buffer) { super(buffer, null); }

        public static Cleaner create(Object buffer, Runnable action) {
            Cleaner cleaner = new Cleaner(buffer);
            cleaner.action = action;
            return cleaner;
        }

        public void clean() { action.run(); }
    }
"""

every_java = pytest.mark.parametrize("java", JAVAS)


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    classes, jars = tmp_path_factory.mktemp("classes"), classpath.engine_jars()
    path = os.pathsep.join([*jars, *classpath.resolve(NETTY["4.1"])])
    sources = Path(__file__).parent.glob("*.java")
    output_of(run(JAVAC, "--release", "11", "-cp", path, "-d", classes, *sources))

    def launch(java, *words, more=(), guard=1):
        path = os.pathsep.join([str(classes), *jars, *more])
        return run(java, "-cp", path, *words, cwd=classes, NDBRIDGE_GUARD=guard)

    return launch


@every_java
@pytest.mark.parametrize("guard", [0, 1])
def test_an_early_free_waits_for_the_last_array(launch, tmp_path, java, guard):
    output_of(launch(java, "EarlyFrees", tmp_path / "mapped", guard=guard))


@every_java
@pytest.mark.parametrize(
    ("version", "allocator", "first_use"),
    [
        ("4.1", "unpooled", "after"),
        ("4.1", "pooled", "before"),
        ("4.2", "pooled", "after"),
        ("4.2", "adaptive", "after"),
    ],
)
def test_netty_may_release_a_buffer_under_an_array(launch, java, version, allocator, first_use):
    jars = classpath.resolve(NETTY[version])
    output_of(launch(java, "NettyBuffers", allocator, first_use, more=jars))


def test_a_jdk_with_other_fields_gets_a_copy(launch, tmp_path):
    source = tmp_path / "jdk" / "internal" / "ref" / "Cleaner.java"
    source.parent.mkdir(parents=True)
    source.write_text(textwrap.dedent(OTHER_CLEANER))
    patch = f"--patch-module=java.base={tmp_path}"
    output_of(run(JAVAC, patch, source))
    output_of(launch(JAVA, patch, "OtherJdk"))


@every_java
@pytest.mark.parametrize("has_agent", [False, True])
def test_guard_mode_faults_on_one_freed_byte(launch, tmp_path, java, has_agent):
    """The kit's agent is a second copy of the library. Tracking puts a header before each block."""
    flags = ["-XX:-CreateCoredumpOnCrash", "-XX:NativeMemoryTracking=summary"]
    if has_agent:
        flags.append(f"-agentpath:{shutil.copy(native_library(), tmp_path)}")
    output = launch(java, *flags, "StaleBuffer").stdout
    assert output.startswith("reading\n")
    assert "SIGSEGV" in output


def test_python_may_borrow_a_java_buffer_and_fork_or_exit_with_it():
    script = """
        import os, pytest, ndbridge
        from ndbridge.testing._cases.support import fill, free_buffer, java
        buffer, kept = (fill(java("java.nio.ByteBuffer").allocateDirect(64)) for _ in range(2))
        manager = ndbridge.NDManager()
        array, last = (manager.from_buffer(x, 16, "f4") for x in (buffer, kept))
        free_buffer(buffer)
        assert array.sum().item() == 16
        if os.fork() == 0:
            array.close()
            os._exit(0)
        assert os.wait()[1] == 0
        array.close()
        with pytest.raises(ValueError, match="was freed"):
            manager.from_buffer(buffer)
    """
    done = run(*python_command(script), NDBRIDGE_GUARD=1)
    assert (done.returncode, done.stderr) == (0, "")
