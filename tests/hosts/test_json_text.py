"""Any value can be written over any commented text, and no comment is lost."""

import json
import re
from itertools import count

from hypothesis import given, settings
from hypothesis import strategies as st

from lsptape.recorder.hosts.json_text import Dialect, parse, rewrite

WORDS = st.sampled_from(["a", "b", "//", "/*", ",]", '"}'])
VALUES = st.recursive(
    st.none() | st.integers(2, 3) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)
DOCUMENTS = st.dictionaries(WORDS, VALUES, max_size=3)
GAPS = st.sampled_from(["", " ", "\n", "\r\n  ", '// NOTE ", }\n', "/* NOTE\n,] */"])


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(old=DOCUMENTS, new=DOCUMENTS, trailing_commas=st.booleans(), data=st.data())
def test_it_writes_the_value_and_keeps_each_comment(old, new, trailing_commas, data):
    lines = json.dumps(old, indent=0)
    if trailing_commas:
        lines = re.sub(r"\n(?=[\]}])", "\n,\n", lines)
    numbers = count()
    text = "".join(
        line + data.draw(GAPS).replace("NOTE", f"NOTE{next(numbers)}") for line in lines.split("\n")
    )
    written = rewrite(text, new)
    assert parse(written, Dialect(True, trailing_commas)) == new
    assert re.findall(r"NOTE\d+", written) == re.findall(r"NOTE\d+", text)
