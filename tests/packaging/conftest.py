"""The files of this checkout as a user would get them, and pip to build and install them."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.installs import install, run

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="package")
def checkout(tmp_path_factory):
    """A git repository of the working tree, so that what is not yet committed is tested too."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    copy = tmp_path_factory.mktemp("checkout")
    for name in run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if name and os.path.lexists(ROOT / name):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name, follow_symlinks=False)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--message", "Test"]):
        run(*git, *arguments, cwd=copy)
    return copy


@pytest.fixture(scope="package")
def engine(checkout, tmp_path_factory):
    """A folder that holds the wheel of the checkout, installed."""
    return install(tmp_path_factory.mktemp("engine"), checkout)
