import pytest


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes as a file, exactly as given."""

    def save(content, name="exam.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def small_chunks(monkeypatch):
    """Make a file of a few hundred rows come in many chunks, after a short head."""
    monkeypatch.setattr("glmrasch.readers.formats.delimited._BLOCK_CHARACTERS", 300)
    monkeypatch.setattr("glmrasch.readers.formats.delimited.head_length", lambda width: 20)
    monkeypatch.setattr("glmrasch.readers.formats.parquet.CHUNK_CELLS", 150)
    monkeypatch.setattr("glmrasch.readers.formats.statistical.CHUNK_CELLS", 150)
    monkeypatch.setattr("glmrasch.readers.tabulation._BATCH_CELLS", 400)
