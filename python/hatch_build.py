"""Builds libpsi with make, and lays it out in the wheel as in an installed tree."""

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class LibraryHook(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        subprocess.run(["make", "library"], cwd=self.root, check=True)
        build = Path(self.root, os.environ.get("BUILD", "build"))
        cuda = ("lib/psi/libpsi-cuda.so", "lib/psi/psi-selftest")
        models = (f"{name}.safetensors" for name in ("starter", "photo", "matcher"))
        shared = (*models, "fetch-encoder")
        for name in ("lib/libpsi.so.0", *(f"share/psi/{name}" for name in shared), *cuda):
            if (build / name).exists():
                build_data["force_include"][str((build / name).resolve())] = f"psi/{name}"
        platform = sysconfig.get_platform().replace("-", "_")
        build_data.update(pure_python=False, tag=f"py3-none-{platform}")
