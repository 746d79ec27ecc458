"""The JSON files that commands are given, as editors and shells save them."""

import pytest

from cadx.cli.json_files import read_object
from cadx.domain.errors import BadInputError

TEXT = '{"history": "größer"}'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_as_it_was_typed(tmp_path, encoding):
    (path := tmp_path / "draft.json").write_text(TEXT, encoding)
    assert read_object(path) == {"history": "größer"}


@pytest.mark.parametrize("encoding", ["cp1252", "gb18030", "mac-roman"])
def test_another_encoding_is_refused_and_not_garbled(tmp_path, encoding):
    (path := tmp_path / "draft.json").write_text(TEXT, encoding)
    with pytest.raises(BadInputError, match="Save it as UTF-8"):
        read_object(path)
