"""Puts the jars and one platform's native library into the wheel."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# What `make dist` cross-compiles. gradle/native.gradle names the same versions of glibc and macOS.
TAGS = {
    "linux-x86_64": "manylinux_2_28_x86_64",
    "linux-aarch64": "manylinux_2_28_aarch64",
    "windows-x86_64": "win_amd64",
    "macos-aarch64": "macosx_11_0_arm64",
}
LIBRARIES = "bridge/ndbridge/jvm/lib"


class GradleHook(BuildHookInterface[Any]):
    """Runs before a wheel is put together."""

    def dependencies(self) -> list[str]:
        """Brings a C compiler on Windows, where few have one."""
        return ["ziglang~=0.17.1"] if os.name == "nt" else []

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Builds for this machine, unless NDBRIDGE_PREBUILT names a platform that is built."""
        if platform := os.environ.get("NDBRIDGE_PREBUILT"):
            tag = TAGS[platform]
        else:
            self._run_gradle()
            (platform,) = (
                path.name for path in Path(self.root, LIBRARIES).glob("*-*") if path.is_dir()
            )
            tag = sysconfig.get_platform().replace("-", "_").replace(".", "_")
        wanted = ("*.jar", "kit", "NOTICE", platform)
        build_data["artifacts"] += [f"/{LIBRARIES}/{name}" for name in wanted]
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{tag}"

    def _run_gradle(self) -> None:
        wrapper = ["java", "-jar", "gradle/wrapper/gradle-wrapper.jar", "--no-daemon"]
        gradle = wrapper if os.name == "nt" else ["sh", "scripts/gradle"]
        variables = {**os.environ, "NDBRIDGE_PYTHON": sys.executable}
        command = [*gradle, "--quiet", "stagePackage"]
        if subprocess.run(command, cwd=self.root, env=variables, check=False).returncode:
            raise RuntimeError("Gradle failed. Building needs a JDK 17 or later and a C compiler.")
