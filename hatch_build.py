"""Has Gradle build the jar and the native library into the package."""

import subprocess
import sysconfig
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class GradleHook(BuildHookInterface[Any]):
    """Runs before a wheel is put together."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Builds, and tags the wheel for this platform and any Python 3."""
        command = ["sh", "scripts/gradle", "--quiet", "stagePackage"]
        if subprocess.run(command, cwd=self.root, check=False).returncode:
            raise RuntimeError("Gradle failed. Building needs a JDK 17 or later and a C compiler.")
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + sysconfig.get_platform().replace("-", "_")
