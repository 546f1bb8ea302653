"""Every cassette replays as it was recorded, and its transcript is a snapshot."""

import pytest
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.cassette.shelf import EVERY


class Transcript(SingleFileSnapshotExtension):
    file_extension = "txt"
    _write_mode = WriteMode.TEXT


@pytest.mark.parametrize("path", EVERY.values(), ids=[name.replace("/", "-") for name in EVERY])
def test_transcript(path, lsptape_replay, snapshot):
    replayed = lsptape_replay(path)
    replayed.assert_same()
    assert replayed.transcript + "\n" == snapshot(extension_class=Transcript)
