"""Compiles the engine's hot path with mypyc when a wheel is built, which doubles its speed.

The same source runs uncompiled: in an editable install, with FLOWBRAKE_COMPILE=0, and wherever compiling fails, as it
does with no C compiler. FLOWBRAKE_COMPILE=1 makes such a failure an error.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

# What runs for each event. The rest is rare, or has pydantic's models, which can't be compiled.
HOT = (
    "eventfile.py",
    *(f"state/{name}.py" for name in ("digest_table", "key_filters", "overlay", "pack_index", "rocks")),
    "processors/engine.py",
    *(f"processors/{folder}/**/*.py" for folder in ("model", "tables", "workspaces", "executions", "guards")),
    *(f"processors/{folder}/*.py" for folder in ("steps/kit", "pipeline", "scheduling")),
    "processors/steps/interpreter.py",
    *(f"processors/definitions/{name}.py" for name in ("conditions", "paths", "templates", "triggers")),
    *(f"processors/definitions/{name}.py" for name in ("folding", "program", "readings", "settings", "step")),
    "streams/embedded/replay.py",
    *(f"streams/kafka/{name}.py" for name in ("lanes", "partition", "partitioner", "routing", "tally", "wire/filling")),
)

OPT_LEVEL = os.environ.get("FLOWBRAKE_OPT_LEVEL", "2")  # of the C compiler

# The dependencies aren't installed while building, so their types are unknown here. `make lint` checks those.
SETUP = f"""
import sys
from glob import glob

from mypyc.build import mypycify
from setuptools import setup

flags = ["--ignore-missing-imports", "--follow-imports=silent"]
paths = sorted(path for pattern in {HOT!r} for path in glob("flowbrake/" + pattern, recursive=True))
sources = [path for path in paths if not path.endswith("__init__.py")]
modules = mypycify(flags + sources, opt_level={OPT_LEVEL!r}, debug_level="0", group_name="flowbrake.compiled")
for module in modules if sys.platform == "linux" else []:
    module.extra_compile_args = [*module.extra_compile_args, "-fno-plt"]  # most of its calls go to the interpreter
setup(py_modules=[], ext_modules=modules)
"""


class CompileHook(BuildHookInterface):
    scratch = None

    def initialize(self, version, build_data):
        if not Path(self.root, "flowbrake", "processors").is_dir():
            raise RuntimeError("This checkout lacks its symbolic links. Clone it with `git -c core.symlinks=true`.")
        wanted = os.environ.get("FLOWBRAKE_COMPILE")
        if version == "editable" or wanted == "0":
            return
        self.scratch = Path(tempfile.mkdtemp())
        shutil.copytree(Path(self.root, "flowbrake"), self.scratch / "flowbrake")
        command = [sys.executable, "-c", SETUP, "--quiet", "build_ext", "--build-lib", "compiled"]
        if subprocess.run(command, cwd=self.scratch, check=wanted == "1").returncode:
            self.app.display_warning("The engine could not be compiled. It will run at half the speed.")
            return
        compiled = self.scratch / "compiled"
        for path in compiled.rglob(f"*{EXTENSION_SUFFIXES[0]}"):
            build_data["force_include"][str(path)] = path.relative_to(compiled).as_posix()
        build_data.update(infer_tag=True, pure_python=False)

    def finalize(self, version, build_data, artifact_path):
        if self.scratch:
            shutil.rmtree(self.scratch)
