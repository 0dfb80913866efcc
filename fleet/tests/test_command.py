"""The list, the flags, the progress, and what the docs and the scanner's schema promise."""

import json
import re
import socket
import sys
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest

import kit
from node_scan_fleet import cli, columns, options, progress
from node_scan_fleet.listing import read_list
from node_scan_fleet.model import Status
from node_scan_fleet.scratch import scratch_folder


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_list_reads_the_same_however_it_was_saved(tmp_path: Path, encoding: str, newline: str) -> None:
    (tmp_path / "list").write_bytes(newline.join(["\ufeffa.tgz ", "", "\tmy café", "#b"]).encode(encoding))
    assert list(read_list(str(tmp_path / "list"))) == [(1, "a.tgz"), (3, "my café"), (4, "#b")]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("list", "required: -o/--output"),
        ("absent -o out", "cannot read the list absent"),
        ("full -o out", "full is a folder"),
        ("blank -o out", "names no input"),
        ("latin1 -o out", "line 2 of the list latin1 is not UTF-8"),
        ("a.tgz -o out", "line 1 of the list a.tgz is not UTF-8"),
        ("list -o full", "holds other files"),
        ("list -o list/out", "cannot use"),
        ("list -o nope://id:secret@bucket/out", "cannot use nope://***@bucket/out"),
        ("list -o out --timeout 0", "not a whole number"),
        ("list -o out --binary absent", "there is no program absent"),
        ("list -o out --binary true", "cannot scan an empty folder"),
        ("list -o out --emit nothing", "nothing"),
        ("list -o out --index absent", "cannot read"),
        ("list -o out --address nonsense", "host:port"),
        ("list -o out --address 127.0.0.1:{port}", "cannot connect to Ray"),
    ],
)
def test_a_run_that_cannot_start_says_why_in_one_line(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str], arguments: str, cause: str
) -> None:
    monkeypatch.chdir(kit.write(tmp_path, {"list": "a.tgz", "blank": " \n", "full/mine": ""}))
    monkeypatch.setenv("NODE_SCAN", str(kit.BINARY))
    (tmp_path / "latin1").write_bytes(b"a\ncaf\xe9\n")
    kit.tarball(tmp_path / "a.tgz", 1)
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        assert cli.main(arguments.format(port=not_listening.getsockname()[1]).split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert "; " in line
    assert "secret" not in line
    assert [file.name for file in (tmp_path / "full").iterdir()] == ["mine"]


@pytest.mark.parametrize(("is_terminal", "count"), [(True, "3/10"), (False, "3 of 10 inputs")])
def test_progress(
    monkeypatch: pytest.MonkeyPatch, capsys: pytest.CaptureFixture[str], is_terminal: bool, count: str
) -> None:
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    for quiet in (False, True):
        shown = progress.Progress(10, quiet)
        shown.show(done=3, failed=1, workers=2, losses=0)
        shown.close()
        said = capsys.readouterr().err
        assert said == "" if quiet else count in said and "1 failed, 2 workers" in said


def test_only_abandoned_temporary_folders_are_removed(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    kit.write(tmp_path, {"node-scan-fleet-batch-killed/download": "", "other/file": ""})
    with scratch_folder() as first, scratch_folder() as second:
        assert set(tmp_path.iterdir()) == {first, second, tmp_path / "other"}
    assert list(tmp_path.iterdir()) == [tmp_path / "other"]


def test_each_field_of_the_scanner_has_a_column() -> None:
    def described(schema: object) -> set[str]:
        if isinstance(schema, dict):
            return set(schema.get("properties", ())).union(*map(described, schema.values()))
        return set().union(*map(described, schema)) if isinstance(schema, list) else set()

    def stored(kind: pa.DataType) -> set[str]:
        if pa.types.is_struct(kind):
            return {name for field in kind for name in (field.name, *stored(field.type))}
        return stored(kind.value_type) if pa.types.is_list(kind) else set()

    in_parquet = set().union(*(stored(pa.struct(columns.schema(name))) for name in columns.FIELDS))
    in_records = described(json.loads(kit.run_binary("schema")))
    assert len(in_records) > 50
    assert in_records - in_parquet == {"type"}, "add the field to columns.py, and raise _LAYOUT in output.py"


def test_the_manual_has_each_flag_status_and_column() -> None:
    page = (kit.PROJECT / "docs/fleet.md").read_text()
    flags = set(re.findall(r"--[a-z-]+", options.parser().format_help())) - {"--help", "--version"}
    assert [word for word in [*flags, *Status, *columns.INPUTS.names] if f"`{word}" not in page] == []
