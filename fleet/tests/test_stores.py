"""Inputs and output in an object store, for which moto plays S3 on loopback."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path

import boto3
import pytest
from moto.server import ThreadedMotoServer

import kit
from node_scan_fleet import urls

LOGIN = "AKIDNOTREAL:not%2Fa-real-secret"


@pytest.fixture
def endpoint() -> Iterator[str]:
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


def test_a_run_from_and_to_s3(tmp_path: Path, on_cluster: tuple[str, str], endpoint: str) -> None:
    def url(key: str, login: str = LOGIN) -> str:
        return f"s3://{login}@mirror/{key}?scheme=http&endpoint_override={endpoint}&region=us-east-1"

    def upload() -> None:
        for file in source.rglob("*"):
            if file.is_file():
                s3.put_object(Bucket="mirror", Key=str(file.relative_to(source)), Body=file.read_bytes())

    def download_output() -> Path:
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        for item in s3.list_objects_v2(Bucket="mirror", Prefix="out/")["Contents"]:
            if not item["Key"].endswith("/"):
                (tmp_path / item["Key"]).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / item["Key"]).write_bytes(s3.get_object(Bucket="mirror", Key=item["Key"])["Body"].read())
        return tmp_path / "out"

    def expected() -> dict[str, list[str]]:
        return {url(key, "***"): kit.single_scan(source / key) for key in keys}

    s3 = boto3.client(
        "s3", "us-east-1", endpoint_url=f"http://{endpoint}", aws_access_key_id="a", aws_secret_access_key="b"
    )
    s3.create_bucket(Bucket="mirror")
    source = kit.write(tmp_path / "source", {"@scope/one file.js": "eval(a)"})
    kit.write(source / "folder", kit.package_files(1) | {"deep/er/a.js": "fetch(a)"})
    kit.asar(source / "app.asar", "eval(a)")
    local_copy = shutil.copy(kit.tarball(source / "a.tar.gz", 2), tmp_path)
    kit.tarball(source / "b.tgz", 3)
    keys = ["@scope/one file.js", "folder/", "app.asar", "a.tar.gz", "b.tgz"]
    upload()
    flags = *on_cluster, "--binary", kit.wrapper(tmp_path), "-o", url("out")
    bad = [url("absent.tgz"), url("c.tgz", LOGIN.replace("%2F", "/")), url("b.tgz") + "&token=real-secret"]

    said = kit.fleet(tmp_path, [*map(url, keys), local_copy, *bad], *flags, status=1)
    assert "9 inputs: 6 scanned, 3 failed (5 new scans)" in said
    rows = kit.input_rows(download_output())
    assert rows[3]["scan"] == rows[5]["scan"]
    for row, cause in zip(rows[6:], ["no such object", "%2F", "token"], strict=True):
        assert cause in row["error"]
    records = kit.records_by_input(tmp_path / "out")
    assert {row["input"]: records[row["input"]] for row in rows[:5]} == expected()
    commits = "".join(file.read_text() for file in (tmp_path / "out/_fleet/commits").iterdir())
    assert s3.head_object(Bucket="mirror", Key="b.tgz")["ETag"].strip('"') in commits, "a resume needs no download"
    written = said + str(rows) + commits
    assert "real-secret" not in written
    assert "AKID" not in written

    # A driver died after it had moved a file, and two inputs changed since.
    part = next((tmp_path / "out/records/type=edge").glob("*-*"))
    s3.put_object(Bucket="mirror", Key=f"out/records/type=edge/{'0' * 12}-00000099.parquet", Body=part.read_bytes())
    kit.tarball(source / "b.tgz", 4)
    kit.asar(source / "app.asar", "evil(a)")
    upload()
    kit.take_log(tmp_path)
    kit.fleet(tmp_path, map(url, keys), *flags)
    assert kit.take_log(tmp_path) == ["app.asar", "b.tgz"]
    assert kit.records_by_input(download_output()) == expected()


@pytest.mark.parametrize(
    ("location", "shown"),
    [
        ("s3://id:secret@bucket/key", "s3://***@bucket/key"),
        ("s3://id:sec@ret@bucket/@scope/a.tgz", "s3://***@bucket/@scope/a.tgz"),
        ("s3://id:se/c?ret@bucket/key", "s3://***@bucket/key"),
        ("s3://id:12/secret@bucket/key", "s3://***@bucket/key"),
        ("s3://bucket/key?region=eu&X-Amz-Signature=secret&secret", "s3://bucket/key?region=eu&***&***"),
        ("s3://bucket/key?endpoint_override=id:secret@host", "s3://bucket/key?***"),
        ("s3://bucket/@scope/a@1.tgz", "s3://bucket/@scope/a@1.tgz"),
        ("hdfs://host:8020/@scope/a.tgz", "hdfs://host:8020/@scope/a.tgz"),
        ("/srv/a:b@c?d", "/srv/a:b@c?d"),
    ],
)
def test_credentials_are_hidden(location: str, shown: str) -> None:
    assert urls.redact(location) == shown
    assert urls.explain(ValueError(f"cannot parse '{location}'"), location) == f"cannot parse '{shown}'"
