import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from flowbrake.cli import main


@pytest.fixture
def token(tmp_path):
    return lambda *arguments: CliRunner().invoke(main, ["token", *arguments, "--data", str(tmp_path)])


def test_create_prints_only_the_token_and_stores_only_its_hash(token, tmp_path):
    result = token("create", "--workspace", "acme", "--role", "agent", "--grant", "publish, cancel", "--name", "helper")
    (secret,) = result.output.split()
    listed = token("list").output
    assert listed.splitlines()[1].split()[1:4] == ["acme", "agent", "cancel,publish"]
    assert secret[-32:] not in listed
    assert not any(secret[-32:].encode() in file.read_bytes() for file in tmp_path.iterdir())


def test_a_token_is_revoked_by_its_id_or_by_itself(token):
    secrets = [token("create", "--workspace", name, "--role", "host").output for name in ("a", "b", "c")]
    first = token("list", "--workspace", "a").output.splitlines()[1].split()[0]
    assert [token("revoke", each).exit_code for each in (first, secrets[1], first)] == [0, 0, 1]
    assert [line.split()[1] for line in token("list").output.splitlines()[1:]] == ["c"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--role", "root"], "--role"),
        (["--role", "agent", "--grant", "everything"], "not a grant"),
        (["--role", "host", "--grant", "cancel"], "Only an agent"),
        (["--role", "host", "--name", "\x1b[2J"], "name"),
    ],
)
def test_a_bad_flag_is_named(token, flags, cause):
    result = token("create", "--workspace", "acme", *flags)
    assert result.exit_code == 2
    assert cause in result.output


def test_a_file_of_a_later_format_is_refused(token, tmp_path):
    with closing(sqlite3.connect(tmp_path / "access.sqlite")) as file:
        file.execute("PRAGMA user_version = 99")
    result = token("list")
    assert result.exit_code == 2
    assert "upgrade" in result.output
