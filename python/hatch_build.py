"""Builds the npm package, and adds it and Jupyter's files to the wheel. scripts/wheel/ chooses the files."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.config import BuilderConfig
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NodeHook(BuildHookInterface[BuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("devicelab cannot be installed with -e. To work on it, run `npm start`.")
        self.stage = TemporaryDirectory(prefix="devicelab-wheel-")
        stage = Path(self.stage.name)
        subprocess.run(["node", "scripts/wheel/stage.mjs", stage], cwd=self.root, check=True)
        contents = json.loads((stage / "contents.json").read_text(encoding="utf-8"))
        # The addons are Node's, so the wheel fits one platform and every Python.
        build_data["tag"] = f"py3-none-{contents['platformTag']}"
        build_data["pure_python"] = False
        build_data["force_include"].update(contents["files"])
        build_data["shared_data"][str(stage / "share")] = "share"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.stage.cleanup()
