"""One measurement, in a process of its own: its time, and the result that it computed."""

import os
import re
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from ndbridge.jvm.hosting import classpath, probe
from support import JAVA, PYTORCH_JARS, ROOT, STAGED, output_of, run

# Many short iterations, so that some fall between the bursts of a shared machine's other tenants.
SECONDS, ITERATIONS, WARM_UPS = 0.05, 40, 30
# A heap that is already touched, or a peer that allocates would be timing page faults.
HEAP = ("-Xms1g", "-Xmx1g", "-XX:+AlwaysPreTouch")
PACKAGES = Path(sysconfig.get_paths()["purelib"])
THREAD_COUNTS = ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NDBRIDGE_THREADS"]
# One math thread for every peer. The OPENBLAS variables would hold NumPy to an older kernel.
ENVIRONMENT = {
    **dict.fromkeys(THREAD_COUNTS, 1),
    **dict.fromkeys(["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"]),
    "PYTHONPATH": os.pathsep.join(map(str, [ROOT / "benchmarks", ROOT / "tests", PACKAGES])),
    "LD_LIBRARY_PATH": os.pathsep.join(
        [os.path.dirname(probe.find_libpython()), str(PACKAGES / "jep")]
    ),
}


@dataclass(frozen=True)
class Sample:
    microseconds: float
    result: float | None


@dataclass(frozen=True)
class Measurement:
    """A command that prints `result` and `Iteration` lines."""

    command: tuple[str, ...]
    threads: int = 1
    imports: str = ""
    default_threads: bool = False
    """Whether each library may choose its own number of math threads."""

    def output(self) -> str:
        variables = ENVIRONMENT | dict.fromkeys(THREAD_COUNTS if self.default_threads else [])
        return output_of(
            run(*self.command, cwd=ROOT, timeout=900, NDBRIDGE_IMPORTS=self.imports, **variables)
        )

    def take(self) -> Sample:
        output = self.output()
        times = [
            float(n)
            for n in re.findall(
                r"(?ms)^Iteration +\d+:.*?([\d.]+)(?: .\(99.9%\) [\d.]+)? us/op", output
            )
        ]
        if not times:
            raise RuntimeError(output)
        result = re.search(r"^result (\S+)", output, re.MULTILINE)
        return Sample(min(times) / self.threads, float(result[1]) if result else None)


def java(
    *args: object, engine: str = "NDBridge", flags: tuple[str, ...] = (), **settings: object
) -> Measurement:
    built = ROOT / "build" / "benchmarks"
    path = [PYTORCH_JARS] if engine == "PyTorch" else []
    path += [*classpath.engine_jars(), STAGED / "classes", built / "classes", built / "jars" / "*"]
    options = ["-Dai.djl.offline=true", "-Duser.language=en", *flags]
    return Measurement(
        (JAVA, *options, "-cp", os.pathsep.join(map(str, path)), *map(str, args)), **settings
    )


def jmh(name: str, /, threads: int = 1, **params: object) -> Measurement:
    """Runs one JMH benchmark. The process is its own fork, so JMH opens no socket."""
    args = [f"bench.{name}$", "-f", 0, "-t", threads, "-bm", "avgt", "-tu", "us", "-foe", "true"]
    args += [
        "-wi",
        WARM_UPS,
        "-w",
        f"{SECONDS * 1000:.0f}ms",
        "-i",
        ITERATIONS,
        "-r",
        f"{SECONDS * 1000:.0f}ms",
    ]
    args += [part for key, value in params.items() for part in ("-p", f"{key}={value}")]
    imports = "empty_call" if name.startswith("Crossing") else ""
    engine = str(params.get("engine", "NDBridge"))
    return java(
        "org.openjdk.jmh.Main", *args, engine=engine, flags=HEAP, threads=threads, imports=imports
    )
