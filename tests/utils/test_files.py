from pathlib import Path

import pytest

from sgl.utils.files import atomic_write


def test_failed_write_preserves_the_existing_file(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "out") as temporary_path:
        temporary_path.write_text("partial")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"out": "old"}


def test_failed_rename_restores_the_existing_directory(tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "old").touch()
    rename = Path.rename
    monkeypatch.setattr("sgl.utils.files._RENAME_EXCHANGE", -1)  # as if the file system had no exchange

    def rename_or_fail(path, destination):
        if (path / "new").exists():
            raise OSError
        return rename(path, destination)

    monkeypatch.setattr(Path, "rename", rename_or_fail)
    with pytest.raises(OSError), atomic_write(tmp_path / "out") as temporary_path:
        temporary_path.mkdir()
        (temporary_path / "new").touch()
    assert [path.name for path in tmp_path.rglob("*")] == ["out", "old"]
