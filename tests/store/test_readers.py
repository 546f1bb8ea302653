"""The frame and cassette readers: whole, byte by byte, damaged, and past their limits."""

import json
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lsptape.replay.cassette.format import FORMAT, Cassette, Header, write_cassette
from lsptape.replay.errors import UnreadableTape
from lsptape.replay.model.events import Entry, Received, Seen, Started
from lsptape.replay.protocol.framing import (
    MAX_NESTING,
    FrameReader,
    FrameTooLarge,
    Noise,
    frame,
    nested_too_deeply,
)

seeded = settings(
    derandomize=True, deadline=None, database=None, max_examples=50,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip
texts = st.text(max_size=8) | st.sampled_from(
    ["Content-Length: 2\r\n\r\n{}", '"]}[{', "\\ud83d", "\\", "😀\u2028"]
)
values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)
messages = st.lists(st.dictionaries(texts, values, max_size=3), min_size=1, max_size=4)
HEADERS = [
    b"Content-Length: %d\r\n\r\n",
    b"content-length:%d\n\n",
    b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n",
    b"Content-Length: %d\r\nContent-Type: application/json\r\n\r\n",
]


def read(stream, step=None):
    reader, items = FrameReader(), []
    for at in range(0, len(stream), step := step or len(stream) or 1):
        items += reader.feed(stream[at : at + step])
    return items + reader.close()


def framed(body):
    return HEADERS[0] % len(body) + body


@st.composite
def harms(draw):
    """Replaces a few bytes, somewhere, by a few others."""
    where, count = draw(st.integers(0, 10_000)), draw(st.integers(0, 5))
    put = draw(st.binary(max_size=4) | st.sampled_from([b"\n", b"[", b'"', b"9"]))
    return lambda data: data[: (at := where * 7919 % len(data))] + put + data[at + count :]


@seeded
@given(messages, st.sampled_from(HEADERS), st.booleans(), st.integers(2, 40))
def test_frames_read_the_same_whole_byte_by_byte_and_in_pieces(sent, header, escaped, step):
    bodies = [json.dumps(message, ensure_ascii=escaped).encode() for message in sent]
    stream = b"".join(header % len(body) + body for body in bodies)
    assert read(stream) == read(stream, 1) == read(stream, step) == sent


@seeded
@given(messages, messages, harms())
def test_damage_to_frames_spares_those_before_it_however_the_stream_is_split(before, after, harm):
    stream = b"".join(map(frame, before)) + harm(b"".join(map(frame, after)))
    assert read(stream)[: len(before)] == before
    assert read(stream) == read(stream, 1)


@seeded
@given(messages, st.binary(max_size=30))
def test_the_reader_finds_its_way_back_after_a_banner_or_a_bad_body(sent, junk):
    stream = b"".join(b"!" + junk + framed(b"?" + junk) + frame(message) for message in sent)
    items = read(stream, 1)
    assert items[2::3] == sent and sum(isinstance(item, Noise) for item in items) == 2 * len(sent)


@seeded
@given(values, st.integers(0, 4))
def test_nesting_is_measured_exactly(value, limit):
    def depth(value):
        inner = value.values() if isinstance(value, dict) else value
        return 1 + max(map(depth, inner), default=0) if isinstance(value, (dict, list)) else 0

    assert nested_too_deeply(json.dumps(value).encode(), limit) == (depth(value) > limit)


def test_the_limits_on_frames_lie_where_they_are_stated():
    def nested(levels):
        return framed(b'{"a":' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}")

    assert [type(item) for item in read(nested(200) + nested(201))] == [dict, Noise]
    assert FrameReader().feed(HEADERS[0] % 2**26) == []
    with pytest.raises(FrameTooLarge) as refusal:
        FrameReader().feed(frame({}) + HEADERS[0] % (2**26 + 1))
    assert refusal.value.before == [{}]


@pytest.mark.parametrize("half", [rb"\ud83d", rb"\uD83D", rb"\uDE00"])
def test_half_a_surrogate_pair_costs_one_character(half):
    assert read(framed(b'{"a":"x%b"}' % half)) == [{"a": "x\ufffd"}]


CAPPED = r"""
import resource, sys
from pathlib import Path
from lsptape.replay.errors import UnreadableTape
from lsptape.replay.protocol.framing import FrameReader, FrameTooLarge
from lsptape.replay.cassette.format import Cassette

resource.setrlimit(resource.RLIMIT_DATA, (500 * 2**20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
reader, piece = FrameReader(), b"x" * 2**20
try:
    reader.feed(b"Content-Length: 500000000\r\n\r\n")
except FrameTooLarge as error:
    print(error)
for _ in range(900):  # The refused frame, and then as much again with no header.
    assert not reader.feed(piece)
assert not reader.feed(b"Content-Length: 1\n" * 10**5)
print(reader.close()[0].cause)
for body in b"[" * 10**7, b'{"a":' * 10**6 + b"1" + b"}" * 10**6, b"[" * 300 + b'\\"' * 10**6:
    print(reader.feed(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))[0].cause)
for path in sys.argv[1:]:
    try:
        list(Cassette(Path(path)))
    except UnreadableTape as error:
        print(error)
"""


def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    long, deep = tmp_path / "long.jsonl", tmp_path / "deep.jsonl"
    header, *_, end = cassette_of([], long).splitlines(keepends=True)
    deep.write_bytes(header + b'{"kind":"sent","message":' + b"[" * 10**7 + b"\n" + end)
    with long.open("wb") as file:
        file.write(header)
        file.seek(10**9)  # A hole, which takes no disk.
        file.write(b"\n" + end)
    said = subprocess.check_output([sys.executable, "-c", CAPPED, long, deep], text=True)
    nesting = f"over {MAX_NESTING} levels"
    causes = ["64 MiB", "outside any frame", nesting, nesting, nesting, "128 MiB", nesting]
    for line, cause in zip(said.splitlines(), causes, strict=True):
        assert cause in line


def events_of(sent):
    traffic = [Received("server", "method", message) for message in sent]
    return [Started("s", "/workspace"), Seen("a.txt", json.dumps(sent)), *traffic]


def cassette_of(sent, path):
    entries = [Entry(seq, seq, event) for seq, event in enumerate(events_of(sent), start=1)]
    write_cassette(path, Header(FORMAT), entries)
    return path.read_bytes()


@seeded
@given(sent=messages, newline=st.sampled_from([b"\n", b"\r\n", b"\n\n"]), bom=st.booleans())
def test_a_cassette_reads_back_whole_however_it_was_saved(tmp_path, sent, newline, bom):
    path = tmp_path / "tape.jsonl"
    path.write_bytes(b"\xef\xbb\xbf" * bom + cassette_of(sent, path).replace(b"\n", newline))
    assert [entry.event for entry in Cassette(path)] == events_of(sent)


@settings(seeded, max_examples=5)
@given(sent=messages)
def test_a_cassette_that_arrives_byte_by_byte_is_refused_until_it_is_whole(tmp_path, sent):
    path = tmp_path / "tape.jsonl"
    content = cassette_of(sent, path).rstrip()
    with path.open("wb", buffering=0) as file:
        for byte in content:
            with pytest.raises(UnreadableTape):
                list(Cassette(path))
            file.write(bytes([byte]))
    assert [entry.event for entry in Cassette(path)] == events_of(sent)


@settings(seeded, max_examples=100)
@given(sent=messages, harm=harms())
def test_a_damaged_cassette_is_refused_in_one_line_or_loses_no_other_event(tmp_path, sent, harm):
    path = tmp_path / "tape.jsonl"
    path.write_bytes(harm(cassette_of(sent, path)))
    try:
        events = [entry.event for entry in Cassette(path)]
    except UnreadableTape as refusal:
        assert str(path) in str(refusal) and "\n" not in str(refusal)
    else:
        assert sum(a != b for a, b in zip(events, events_of(sent), strict=True)) <= 1
