"""A model's arguments, on their way to the daemon."""

import pytest

from lsptape.recorder.hosts.tool import query_fields
from lsptape.replay.errors import UsageError


def test_an_empty_string_is_no_argument_of_any_type():
    given = {"operation": "hover", "symbol": "add", "file_path": "", "line": "", "offset": ""}
    assert query_fields(given, "/") == {"arguments": {"operation": "hover", "symbol": "add"}}


@pytest.mark.parametrize("name", ["file_path", "new_name"])
def test_a_null_character_is_a_bad_argument(name):
    with pytest.raises(UsageError, match="null character"):
        query_fields({"operation": "moveFile", name: "a\0.py"}, "/")
