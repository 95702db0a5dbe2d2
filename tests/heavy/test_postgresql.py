"""Exported SQL on a temporary PostgreSQL server, on loopback. It needs `initdb`, `pg_ctl` and `psql`."""

import csv
import os
import shutil
import socket
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import sql_checks


def program(name):
    """Debian keeps the server's programs off the path."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    assert found, f"PostgreSQL's {name} is not installed."
    return str(found)


@pytest.fixture(scope="module")
def run():
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def administer(name, *arguments):
            subprocess.run([program(name), "-D", "data", *arguments], cwd=folder, user=user, check=True)

        def query(script, select):
            command = [program("psql"), "-XqAt", "--csv", "-v", "ON_ERROR_STOP=1"]
            command.append(f"host=127.0.0.1 port={port} user=tester dbname=postgres")
            done = subprocess.run(command, input=f"{script}\n{select}", capture_output=True, text=True)
            assert done.returncode == 0, done.stderr
            return [[cell or None for cell in row] for row in csv.reader(done.stdout.splitlines())]

        administer("initdb", "--no-sync", "--auth=trust", "--username=tester", "--encoding=UTF8", "--locale=C")
        options = f"-c listen_addresses=127.0.0.1 -c port={port} -c unix_socket_directories=''"
        administer("pg_ctl", "start", "--wait", "-l", "log", "-o", options)
        try:
            yield query
        finally:
            administer("pg_ctl", "stop", "--wait", "-m", "immediate")


@pytest.mark.parametrize(("method", "scale"), sql_checks.CASES)
def test_unusable_input_gives_null(run, method, scale):
    sql_checks.check_unusable_input_gives_null(run, method, scale, ["'NaN'", "'Infinity'", "'-Infinity'"])


def test_a_confidence_and_a_pair(run):
    sql_checks.check_confidence_and_pairs(run)
