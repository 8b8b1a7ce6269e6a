import uuid

import pytest

from tests.support.console import Serve


@pytest.fixture(scope="session")
def serve(tmp_path_factory):
    """One server with no broker. Tests keep apart by their workspaces."""
    with Serve(tmp_path_factory.mktemp("serve")) as server:
        yield server


@pytest.fixture
def workspace():
    return f"w-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def owner(serve, workspace):
    return serve.client("owner", workspace)
