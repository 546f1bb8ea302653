"""A server's registrations: which changes it wants, and which folders must be followed for them."""

import pytest

from lsptape.recorder.lsp.client import rpc
from lsptape.recorder.lsp.file_watches import FileWatches
from lsptape.recorder.workspace.regions import Region
from lsptape.recorder.workspace.tree import Kind
from lsptape.replay.model.events import Received

WORKSPACE = "/w[1]"


def hear(watches, method, **params):
    watches.on_message(Received("server", method, rpc(method, params, id=1)))


def registered(*watchers):
    watches = FileWatches(WORKSPACE, f"{WORKSPACE}/app")
    entry = {"id": "one", "registerOptions": {"watchers": list(watchers)}}
    hear(watches, "client/registerCapability", registrations=[entry])
    return watches


@pytest.mark.parametrize(
    ("pattern", "region", "wanted", "unwanted"),
    [
        ("**", ("/w[1]/app", "all"), "app/.a/b", "apple/b"),
        ("**/*.{go,mod}", ("/w[1]/app", "all"), "app/go.mod", "app/a/b.gone"),
        ("gen/v[0-9]/?,[!a].x", ("/w[1]/app/gen", "all"), "app/gen/v1/a,b.x", "app/gen/v1/a,a.x"),
        ("{open*", ("/w[1]/app", "entries"), "app/{open*", "app/open"),
        ("/w[1]/**/*", ("/w[1]", "all"), "b/c", "/w1/b"),
        ("/etc/tool.cfg", ("/etc/tool.cfg", "itself"), "/etc/tool.cfg", "/etc/tool.cfg/a"),
        ({"baseUri": "file:///a%20b", "pattern": "*"}, ("/a b", "entries"), "/a b/c", "/a b/c/d"),
        ({"baseUri": {"uri": "file:///s"}, "pattern": "t/**"}, ("/s/t", "all"), "/s/t/u/v", "/s/u"),
    ],
)
def test_each_form_of_pattern(pattern, region, wanted, unwanted):
    watches = registered({"globPattern": pattern}, {"globPattern": 7}, None)
    assert watches.regions == {Region(*region)}
    assert all(watches.wants(wanted, kind) for kind in Kind)
    assert not watches.wants(unwanted, Kind.CHANGED)


def test_kinds_count_and_a_registration_can_end():
    watches = registered({"globPattern": "**/*.cfg", "kind": 5}, {"globPattern": "logs/*"})
    assert [kind for kind in Kind if watches.wants("app/a.cfg", kind)] == [1, 3]
    assert watches.singles_out("app/a.cfg") and not watches.singles_out("app/logs/a")
    hear(watches, "client/unregisterCapability", unregisterations=[{"id": "one"}])
    assert not watches.regions
