"""These tests are the contract with aiokafka: each holds one thing that `streams/kafka/wire` relies on."""

import aiokafka
import pytest

from tests.support.workers import Installation


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except Exception as error:
        promise = item.originalname.removeprefix("test_").replace("_", " ")
        module = item.path.name.removeprefix("test_")
        error.add_note(f"streams/kafka/wire/{module} relies on this of aiokafka {aiokafka.__version__}: {promise}.")
        error.add_note("If that version is new, mend the module or keep the old pin.")
        raise


@pytest.fixture
def kafka(broker, tmp_path):
    with Installation(broker, tmp_path, 1) as installation:
        yield installation
