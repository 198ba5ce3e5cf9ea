import pytest

from tests.corpus_files import LANGUAGES, read_corpus
from tests.engines import by_reference


@pytest.fixture
def read(tmp_path):
    """Save the content under the name, and read it with both engines."""

    def save_and_read(name, content, languages=LANGUAGES, **keys):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        found = read_corpus(path, languages, **keys)
        assert found == by_reference(read_corpus)(path, languages, **keys)
        return found

    return save_and_read
