"""Whole runs of the command: failures, resumes, changed inputs and the documented queries."""

import json
import os
import shutil
from pathlib import Path

import pyarrow.parquet as parquet
import pytest

import kit


def test_the_default_is_a_local_ray_and_the_samples_lose_no_field(
    tmp_path: Path, cluster: object, monkeypatch: pytest.MonkeyPatch
) -> None:
    paths = [kit.PROJECT / name for name in ("fixtures/server", "samples/node-phase22", "samples/notes")]
    paths.append(kit.tarball(tmp_path / "café.tgz", 1))
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    # The fixture has set these for the shared cluster, and a user would not have them.
    for name in ("RAY_AUTH_MODE", "RAY_AUTH_TOKEN", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"):
        monkeypatch.delenv(name)
    ray_folder = Path(os.environ["RAY_TMPDIR"], "local")
    monkeypatch.setenv("RAY_TMPDIR", str(ray_folder))
    script = "cat /proc/$(awk '/^PPid/ { print $2 }' /proc/$PPID/status)/cmdline > raylet"
    said = kit.fleet(tmp_path, paths, "--cpus", 1, "--binary", kit.wrapper(tmp_path, script))
    assert said.endswith(f"4 inputs: 4 scanned, 0 failed (4 new scans) in {tmp_path}/out\n")
    assert kit.records_by_input(tmp_path / "out") == kit.single_scans(paths)
    for partition in (tmp_path / "out/records").iterdir():
        assert len({parquet.read_schema(file) for file in partition.iterdir()}) == 1
        assert kit.query(f"SELECT extra FROM '{partition}/*.parquet' WHERE extra IS NOT NULL") == []

    assert "--node_ip_address=127.0.0.1" in (tmp_path / "raylet").read_text().split("\0")
    # The dashboard's process, which would ask for cloud metadata, never started.
    logs = {log.name for log in (ray_folder / "ray/session_latest/logs").iterdir()}
    assert "raylet.out" in logs
    assert "dashboard.log" not in logs


def test_each_failure_is_a_row_and_can_be_tried_again(tmp_path: Path, on_cluster: tuple[str, str]) -> None:
    script = """
    [[ -e cured ]] || case ${input##*/} in
      refused*) echo "node-scan: cannot read $input: no luck" >&2; exit 2 ;;
      crashes*) kill -KILL $$ ;;
      cut*) "$real" "$@" | sed '$d'; exit ;;
      gap*) "$real" "$@" | sed 1d; exit ;;
      garbled*) "$real" "$@" | sed '1s/}$//'; exit ;;
    esac"""
    names = ["good", "refused", "crashes", "cut", "gap", "garbled"]
    paths = [kit.tarball(tmp_path / f"{name}.tgz", n) for n, name in enumerate(names)]
    paths += [Path(shutil.copy(paths[1], tmp_path / "refused-too.tgz")), tmp_path / "absent.tgz", tmp_path / "pipe"]
    os.mkfifo(paths[-1])
    flags = *on_cluster, "--binary", kit.wrapper(tmp_path, script)
    expected = [
        ("scanned", ""),
        ("failed", "cannot read the input: no luck"),
        ("failed", "signal (Killed)"),
        ("failed", "cut short"),
        ("failed", "cut short"),
        ("failed", "not JSON"),
        ("failed", "cannot read the input: no luck"),
        ("unreadable", "No such file"),
        ("unreadable", "neither a folder nor a regular file"),
    ]
    for _ in ("the first run", "a resume"):
        kit.take_log(tmp_path)
        assert "9 inputs: 1 scanned, 8 failed" in kit.fleet(tmp_path, paths, *flags, status=1)
        for row, (status, cause) in zip(kit.input_rows(tmp_path / "out"), expected, strict=True):
            assert row["status"] == status
            assert cause in (row["error"] or "")
    assert kit.take_log(tmp_path) == []
    assert kit.records_by_input(tmp_path / "out") == {str(path): [] for path in paths} | kit.single_scans(paths[:1])

    (tmp_path / "cured").touch()
    kit.tarball(paths[-2], 10)
    assert "(6 new scans)" in kit.fleet(tmp_path, paths[:-1], *flags, "--retry-failed")
    assert kit.records_by_input(tmp_path / "out") == kit.single_scans(paths[:-1])


def test_a_scan_that_never_ends_is_a_timeout(tmp_path: Path, on_cluster: tuple[str, str]) -> None:
    with kit.pipe(tmp_path / "never"):
        flags = *on_cluster, "--timeout", 1, "--binary", kit.wrapper(tmp_path, "read -r < never")
        kit.fleet(tmp_path, [kit.tarball(tmp_path / "a.tgz", 1)], *flags, status=1)
    (row,) = kit.input_rows(tmp_path / "out")
    assert (row["status"], row["error"]) == ("timeout", "it took more than 1 s; raise --timeout")


def test_a_resume_scans_only_new_content(tmp_path: Path, on_cluster: tuple[str, str]) -> None:
    same, dropped = kit.tarball(tmp_path / "same.tgz", 1), kit.tarball(tmp_path / "dropped.tgz", 2)
    edited = kit.write(tmp_path / "edited", kit.package_files(3))
    flags = *on_cluster, "--binary", kit.wrapper(tmp_path)
    kit.fleet(tmp_path, [same, edited, dropped, same], *flags)
    assert [row["line"] for row in kit.input_rows(tmp_path / "out")] == [1, 2, 3, 4]
    assert kit.take_log(tmp_path) == ["dropped.tgz", "edited", "same.tgz"]

    # The edit keeps the size and the time of the file.
    before = (edited / "lib.js").stat()
    (edited / "lib.js").write_text("evil(a)")
    os.utime(edited / "lib.js", ns=(before.st_atime_ns, before.st_mtime_ns))
    paths = [same, edited, dropped.rename(tmp_path / "moved.tgz"), kit.tarball(tmp_path / "new.tgz", 4)]
    assert "leaves out 1 earlier input " in kit.fleet(tmp_path, paths, *flags)
    assert kit.take_log(tmp_path) == ["edited", "new.tgz"]
    assert kit.records_by_input(tmp_path / "out") == kit.single_scans(paths)

    assert "other flags (none)" in kit.fleet(tmp_path, paths, *flags, "--exclude", "lib.js", status=2)
    assert "another node-scan binary" in kit.fleet(tmp_path, paths, *on_cluster, status=2)
    assert kit.records_by_input(tmp_path / "out") == kit.single_scans(paths)


def test_an_input_that_changes_during_its_scan_does_not_speak_for_its_equals(
    tmp_path: Path, on_cluster: tuple[str, str]
) -> None:
    # The copy comes second in the same batch, and so leaves its scan to the first.
    paths = [kit.write(tmp_path / name, kit.package_files(1)) for name in ("moving", "copy")]
    paths += [kit.tarball(tmp_path / f"p{n}.tgz", n) for n in range(2, 12)]
    script = '[[ $input == */moving ]] && echo "fetch(a)" > "$input/lib.js"'
    kit.fleet(tmp_path, paths, *on_cluster, "--binary", kit.wrapper(tmp_path, script), status=1)
    assert kit.input_rows(tmp_path / "out")[0]["status"] == "changed"
    assert kit.records_by_input(tmp_path / "out") == {str(paths[0]): []} | kit.single_scans(paths[1:])


def test_fields_and_types_of_a_later_release_are_kept(tmp_path: Path, on_cluster: tuple[str, str]) -> None:
    edits = [
        r'/"type":"component"/s/}$/,"scan":1,"extra":[null],"later":{"a":[1,"é"]}}/',
        r's/"column":\([0-9]*\)}/"column":\1,"offset":7}/',
        r's/"type":"entrypoint"/"type":"later\/type"/',
        r's/"files":[0-9]*/"files":"many"/',
    ]
    binary = kit.wrapper(tmp_path, f"""[[ $input == */later.tgz ]] && "$real" "$@" | sed '{";".join(edits)}' && exit""")
    paths = [kit.tarball(tmp_path / "later.tgz", 1), kit.tarball(tmp_path / "today.tgz", 2)]
    kit.fleet(tmp_path, paths, *on_cluster, "--binary", binary)
    assert kit.records_by_input(tmp_path / "out") == {str(path): kit.single_scan(path, binary=binary) for path in paths}
    # What is known of a field stays in its column.
    edges = kit.query(f"FROM '{tmp_path}/out/records/type=edge/*.parquet' WHERE extra LIKE '%offset%'")
    assert {edge["evidence"][0]["line"] for edge in edges} == {1}


def test_the_recipes(tmp_path: Path, on_cluster: tuple[str, str]) -> None:
    code = "".join(
        f"exports.f{n} = function (a) {{ if (!a.ready{n}) throw Error('step {n} is not possible now'); }};\n"
        for n in range(8)
    )
    installed = {"node_modules/ms/package.json": '{"name":"ms","version":"2.1.3"}', "node_modules/ms/index.js": code}
    kit.write(tmp_path / "library", installed)
    index = tmp_path / "ms.index"
    kit.run_binary("index", tmp_path / "library", "--output", index)
    lock = {"lockfileVersion": 3, "packages": {"": {}, "node_modules/ms": {"version": "2.0.0"}}}
    kit.write(tmp_path / "locked", {"package.json": '{"name":"a"}', "package-lock.json": json.dumps(lock)})
    kit.write(tmp_path / "minified", {"dist/main.js": f"m(function(exports){{{code}}});", "test/a.js": ""})
    shutil.copytree(tmp_path / "minified", tmp_path / "minified-too")
    kit.write(tmp_path / "nested", {"main.js": f"m(function(exports){{{code}}});"})
    kit.tarball(tmp_path / "broken.tgz", 21)
    # The wrapper turns the package in `nested` into one whose own build holds it.
    edit = 's/"name":"ms"/"name":"outer"/;/bundled-package/s/}$/,"embeds":[{"name":"ms","versions":["1.0.0"]}]}/'
    binary = kit.wrapper(tmp_path, f"""[[ $input == */nested ]] && "$real" "$@" | sed '{edit}' && exit""")
    names = ["library", "locked", "minified", "minified-too", "nested", "broken.tgz", "absent"]
    kit.fleet(tmp_path, names, *on_cluster, "--binary", binary, "--index", index, "--exclude", "test", status=1)

    where, not_read, scripts = (
        [tuple(row.values()) for row in kit.query(sql)] for sql in kit.recipes(tmp_path / "out")
    )
    assert where == [
        ("library", "installed", "2.1.3", None, "/node_modules/ms"),
        ("locked", "locked", "2.0.0", None, "/package-lock.json!/ms@2.0.0"),
        ("minified", "bundled", None, ["2.1.3"], "/dist/main.js!/ms"),
        ("minified-too", "bundled", None, ["2.1.3"], "/dist/main.js!/ms"),
        ("nested", "embedded", None, ["1.0.0"], "/main.js!/ms"),
    ]
    assert not_read == [
        ("absent", "unreadable", "No such file or directory"),
        ("broken.tgz", "ERR_NODE_PARSE_FAILED", "/broken.js"),
        ("minified", "narrowed", "flags left out files or records"),
        ("minified-too", "narrowed", "flags left out files or records"),
    ]
    assert scripts == [("p21@1.0.21", "node lib.js", 1)]
