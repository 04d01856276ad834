import pytest

from glmrasch import RaschError
from glmrasch.writers.files import write_whole


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    def pieces():
        yield "half"
        raise OSError(28, "No space left on device")

    path = tmp_path / "items.csv"
    path.write_text("old")
    with pytest.raises(RaschError, match="No space left"):
        write_whole(path, pieces())
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    path, link = tmp_path / "items.csv", tmp_path / "latest.csv"
    path.touch(0o600)
    link.symlink_to(path)
    write_whole(link, ["é", "\n"])
    assert path.read_bytes() == "é\n".encode()
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("make_link", ["symlink_to", "hardlink_to"])
def test_never_over_an_input(tmp_path, make_link):
    source, link = tmp_path / "exam.csv", tmp_path / "other.csv"
    source.write_text("data")
    getattr(link, make_link)(source)
    with pytest.raises(RaschError, match="is an input"):
        write_whole(link, ["x"], [source])
    assert source.read_text() == "data"


def test_never_over_a_part_of_an_input_folder(tmp_path):
    (tmp_path / "part.parquet").touch()
    with pytest.raises(RaschError, match="is an input"):
        write_whole(tmp_path / "part.parquet", ["x"], [tmp_path])


@pytest.mark.parametrize(("name", "message"), [(".", "is a folder"), ("no/x.csv", "no folder")])
def test_places_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(RaschError, match=message):
        write_whole(tmp_path / name, ["x"])
