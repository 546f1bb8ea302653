import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from lsptape.recorder.proxy import tap
from lsptape.recorder.proxy.transcriber import Transcriber
from lsptape.replay.model.events import ENDED_BY_CLIENT, Gap, Sent, ServerExited
from lsptape.replay.protocol.framing import MAX_FRAME_BYTES, MAX_STORED_STDERR_BYTES, frame
from tests.store.support import is_gone, listed, locked, proxy, python, stored
from tests.support.workspace import wait_until

CAT = ["/bin/cat"]
PING = frame({"jsonrpc": "2.0", "method": "ping"})


def kinds(ws, name):
    return [event.kind for event in stored(ws.places.log, name)]


def echoes(client):
    client.stdin.write(PING)
    client.stdin.flush()
    return client.stdout.read(len(PING)) == PING


def test_every_byte_and_the_status_pass_and_every_message_is_stored_whole(ws):
    messages = [{"method": "small"}, {"method": "large", "params": {"text": "é😀" * 300_000}}]
    traffic = b"banner \xff\n" + b"".join(map(frame, messages)) + b"Content-Length: 1\r\n\r\n{"
    server = python(
        "import sys; sys.stderr.buffer.write(b'\\xfe' + b'x' * 2_000_000);"
        "sys.stdout.buffer.write(sys.stdin.buffer.read()); sys.exit(7)"
    )
    client = proxy(ws, [*server, "--session", os.fsdecode(b"\xff")], "--session", "editor")

    assert client.communicate(traffic) == (traffic, b"\xfe" + b"x" * 2_000_000)
    assert client.returncode == 7
    tape = stored(ws.places.log, "editor")
    for kind in ("sent", "received"):
        assert [event.message for event in tape if event.kind == kind] == messages
    assert len([event for event in tape if event.kind == "garbled"]) == 4
    assert sum(len(each.text) for each in tape if each.kind == "stderr") == MAX_STORED_STDERR_BYTES
    assert tape[0].role == "proxy" and tape[1].command[-2:] == ["--session", "?"]
    assert tape[-2] == ServerExited(tape[1].server, 7, ENDED_BY_CLIENT)
    assert tape[-1].kind == "ended"
    assert listed(ws.places.log)["editor"].state == "closed"
    assert not os.path.exists(ws.places.socket)


def test_signals_pass_and_two_proxies_of_one_name_get_a_tape_each(ws):
    named = ws.env | {"LSPTAPE_SESSION": "editor"}
    trapping = ["/bin/sh", "-c", "trap 'echo caught; exit 5' INT; echo ready; read _"]
    first, second = proxy(ws, trapping, env=named), proxy(ws, CAT, env=named)
    assert first.stdout.readline() == b"ready\n" and echoes(second)

    first.send_signal(signal.SIGINT)
    second.send_signal(signal.SIGTERM)
    assert (first.wait(), second.wait()) == (5, -signal.SIGTERM)
    assert first.communicate() == (b"caught\n", b"") and second.communicate() == (b"", b"")
    names = listed(ws.places.log)
    assert sorted(names) == ["editor", "editor~1"]
    assert {stored(ws.places.log, name)[-2].status for name in names} == {5, -signal.SIGTERM}


def test_a_killed_proxy_keeps_its_tape_shows_it_and_leaves_no_server(ws):
    deaf = ["/bin/sh", "-c", "/bin/cat; exec /bin/sleep 100"]
    client = proxy(ws, deaf, "--session", "editor")
    assert echoes(client)
    wait_until(lambda: os.path.exists(ws.places.log) and "editor" in listed(ws.places.log))
    wait_until(lambda: "received" in kinds(ws, "editor"))
    assert listed(ws.places.log)["editor"].state == "open"
    assert "being recorded" in ws.run("prune", "--session", "editor").stderr

    family = psutil.Process(client.pid).children(recursive=True)
    client.kill()
    client.communicate()
    wait_until(lambda: all(map(is_gone, family)))
    assert kinds(ws, "editor") == ["started", "server_started", "sent", "received"]
    wait_until(lambda: listed(ws.places.log)["editor"].state == "abrupt")


def test_a_fault_in_recording_never_reaches_the_client(ws):
    assert proxy(ws, CAT).communicate(PING) == (PING, b"")
    with locked(ws.places.log):
        client = proxy(ws, CAT, "--session", "late")
        out, err = client.communicate(PING)
    assert (out, client.returncode, err.count(b"database is locked")) == (PING, 0, 1)
    wait_until(lambda: "late" in listed(ws.places.log) and kinds(ws, "late")[-1] == "ended")

    client = proxy(ws, CAT)
    assert echoes(client)
    (recorder,) = [p for p in psutil.Process(client.pid).children() if p.cmdline() != CAT]
    recorder.kill()
    assert client.communicate(PING * 20_000) == (PING * 20_000, b"")
    assert client.returncode == 0


def test_the_exit_does_not_wait_for_a_child_that_holds_the_pipes(ws):
    client = proxy(ws, ["/bin/sh", "-c", "/bin/sleep 100 & echo $!"], stdin=subprocess.DEVNULL)
    child = psutil.Process(int(client.communicate()[0]))
    assert client.returncode == 0 and not is_gone(child)
    child.kill()


@pytest.mark.parametrize(("program", "status"), [("no-such-server", 127), ("/etc/passwd", 126)])
def test_a_server_that_cannot_run_is_one_line(ws, program, status):
    result = ws.run("proxy", "--", program)
    assert result.returncode == status and result.stderr.count("\n") == 1
    assert f"cannot run {program}" in result.stderr and not Path(ws.places.log).exists()


def test_a_reply_has_the_method_and_path_of_its_own_side_s_request():
    transcriber = Transcriber("/project", "server")
    hover = {"id": 1, "method": "hover", "params": {"textDocument": {"uri": "file:///project/a"}}}
    traffic = [
        (tap.STDIN, hover),
        (tap.STDOUT, {"id": 1, "method": "workspace/configuration"}),
        (tap.STDIN, {"id": 1, "result": []}),
        (tap.STDOUT, {"id": 1, "result": None}),
        (tap.STDOUT, {"id": [1], "result": None}),
    ]
    events = [
        e for stream, message in traffic for e in transcriber.transcribe(stream, frame(message))
    ]
    assert [(event.kind, event.method, event.path) for event in events] == [
        ("sent", "hover", "a"),
        ("received", "workspace/configuration", None),
        ("sent", "workspace/configuration", None),
        ("received", "hover", "a"),
        ("received", "", None),
    ]


def test_an_oversized_frame_is_noted_and_the_recording_goes_on():
    transcriber, header = Transcriber("/", "server"), b"Content-Length: %d\r\n\r\n"
    pieces = [PING + header % (MAX_FRAME_BYTES + 1), *[b"x" * 2**20] * 64, b"x" + PING]
    events = [event for piece in pieces for event in transcriber.transcribe(tap.STDIN, piece)]
    assert [event.kind for event in events] == ["sent", "garbled", "sent"]


def test_a_recording_that_falls_behind_gets_a_gap_instead_of_holding_the_relay(monkeypatch):
    monkeypatch.setattr(tap, "MAX_BACKLOG_BYTES", 100_000)
    outlet, inlet = os.pipe()
    relay = tap.Tap(inlet)
    for _ in range(5000):
        relay.copy(tap.STDIN, PING)
    relay.finish(0)

    transcriber, killed = Transcriber("/", "server"), []
    pieces = [piece for parcel in tap.Intake(outlet, lambda: killed.append(1)) for piece in parcel]
    events = [event for kind, _, data in pieces for event in transcriber.transcribe(kind, data)]
    lost = sum(event.lost for event in events if isinstance(event, Gap))
    assert lost and lost + sum(isinstance(event, Sent) for event in events) == 5000
    assert not killed
