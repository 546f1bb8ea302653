import asyncio

from lsptape.recorder.workspace.disk import Change, Disk
from lsptape.recorder.workspace.tree import Kind


def test_a_change_is_reported_even_if_its_text_was_read_first(tmp_path):
    async def story():
        (tmp_path / "a.py").write_text("old")
        disk = Disk(str(tmp_path), str(tmp_path / "home"))
        await disk.scanned
        (tmp_path / "a.py").write_text("newer")
        assert disk.text("a.py") == "newer"
        assert disk.changes() == [Change("a.py", Kind.CHANGED, None, "newer")]
        (tmp_path / "a.py").write_text("newer")
        assert disk.changes() == []

    asyncio.run(story())
