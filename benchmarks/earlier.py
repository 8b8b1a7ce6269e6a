"""The worker of an earlier commit, built as its wheel ships, to race against this checkout's."""

import shutil
import sys
from pathlib import Path

from benchmarks.bench import note
from benchmarks.checks import BenchError
from benchmarks.contenders import Worker
from benchmarks.process import ROOT, run_to_end

BUILDS = ROOT.resolve() / "build" / "against"
# The module's own small library is loaded only where uncompiled code is the first to import it.
_COMPILED_ENGINE = ("processors/engine.*", "flowbrake/compiled__mypyc.*")


class EarlierWorker(Worker):
    build: Path
    # -P keeps the checkout off the path, where its `processors/` could pass for an old top-level package.
    program = (sys.executable, "-P", "-m", "flowbrake")

    def start(self) -> None:
        flags = ("--broker", self.site.broker, "--prefix", self.site.prefix, "--partitions", self.site.partitions)
        run_to_end(*self.program, "topics", "apply", *flags, variables=self.variables)
        self.launch()

    def prepare(self) -> None:
        super().prepare()
        # Asked of the running process. Only compiled modules show, so this also proves that it is compiled.
        engine = {path for path in self.process.mapped_files() if any(map(path.match, _COMPILED_ENGINE))}
        if not engine or not all(path.is_relative_to(self.build) for path in engine):
            raise BenchError(f"{self.name} runs {', '.join(map(str, engine)) or 'uncompiled'}, not its own build.")
        note(f"{self.name} runs {engine.pop()}")


def worker_at(revision: str) -> type[EarlierWorker]:
    commit = run_to_end("git", "-C", ROOT, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")

    class AtCommit(EarlierWorker):
        name = f"Flowbrake at {commit[:7]}"
        build = _build(commit)
        variables = {"PYTHONPATH": str(build)}  # noqa: RUF012 (never changed)

    return AtCommit


def _build(commit: str) -> Path:
    """Once for each commit. It gets no dependencies, so both workers run on the same libraries."""
    build, unfinished = BUILDS / commit, BUILDS / f"{commit}.unfinished"
    if not build.exists():
        note(f"compiling {commit[:7]}")
        shutil.rmtree(unfinished, ignore_errors=True)
        source = f"git+{ROOT.resolve().as_uri()}@{commit}"
        install = (sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-cache-dir")
        run_to_end(*install, "--target", unfinished, source, variables={"FLOWBRAKE_COMPILE": "1", "PYTHONPATH": ""})
        unfinished.rename(build)
    return build
