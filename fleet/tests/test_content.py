"""Inputs are equal exactly if the real scanner gives the same records for them."""

import itertools
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import kit
from node_scan_fleet.content import digest
from node_scan_fleet.model import Deadline


def assert_groups(*groups: list[Path]) -> None:
    """Checks that the digests, and also the records, are equal within each group and differ between groups."""
    seen = [
        (number, path, digest(path, Deadline(kit.PATIENCE)), kit.single_scan(path))
        for number, group in enumerate(groups)
        for path in group
    ]
    for (group_a, a, digest_a, records_a), (group_b, b, digest_b, records_b) in itertools.combinations(seen, 2):
        assert (records_a == records_b) == (group_a == group_b), (a, b)
        assert (digest_a == digest_b) == (group_a == group_b), (a, b)


def copy(file: Path, name: str) -> Path:
    return Path(shutil.copy(file, file.with_name(name)))


def test_the_name_of_a_plain_file_counts(tmp_path: Path) -> None:
    kit.write(tmp_path, {"a.js": "eval(a)", "other/a.js": "eval(a)", "b.js": "eval(a)"})
    (tmp_path / "other/b.js").symlink_to(tmp_path / "a.js")
    assert_groups([tmp_path / "a.js", tmp_path / "other/a.js"], [tmp_path / "b.js", tmp_path / "other/b.js"])


def test_the_name_of_an_archive_counts_only_if_it_is_misleading(tmp_path: Path) -> None:
    gzip, tar, zipped = kit.tarball(tmp_path / "a.tgz", 1), tmp_path / "a.tar", tmp_path / "a.zip"
    with tarfile.open(tar, "w") as archive:
        archive.add(kit.write(tmp_path / "files", kit.package_files(2)), ".")
    with zipfile.ZipFile(zipped, "w") as zip_archive:
        zip_archive.writestr("a.js", "eval(a)")
    assert_groups(
        [gzip, copy(gzip, "b")], [tar, copy(tar, "b.js")], [zipped, copy(zipped, "b.zip")], [copy(zipped, "zip.tgz")]
    )


def test_an_asar_counts_with_the_folder_beside_its_real_path(tmp_path: Path) -> None:
    a, b = kit.asar(tmp_path / "a.asar", "eval(a)"), kit.asar(tmp_path / "b.bin", "eval(a)")
    other = kit.asar(tmp_path / "c.asar", "evil(a)")
    assert a.read_bytes() == other.read_bytes()
    (tmp_path / "link.asar").symlink_to(other)
    assert_groups([a, b], [other, tmp_path / "link.asar"], [copy(a, "alone.asar")])


def test_a_folder_counts_with_its_names_and_links(tmp_path: Path) -> None:
    def folder(name: str, link: str | Path = "lib.js", file: str = "lib.js") -> Path:
        root = kit.write(tmp_path / name, {"a.js": "require('./link.js')", "b.js": "", file: "eval(a)"})
        (root / "link.js").symlink_to(link)
        return root

    first, special = folder("first"), folder("special")
    (first / "a.js").chmod(0o755)
    (tmp_path / "alias").symlink_to(first)
    os.mkfifo(special / "pipe.js")
    assert_groups(
        [first, folder("second"), tmp_path / "alias"],
        [folder("renamed", file="other.js")],
        [folder("not-utf8", file=os.fsdecode(b"\xff.js"))],
        [folder("relinked", link="b.js")],
        [folder("loop", link="link.js")],
        [special],
    )
    # The same absolute link leads into one folder, and out of its copy.
    target = tmp_path / "inside/lib.js"
    assert_groups([folder("inside", link=target)], [folder("outside", link=target)])
