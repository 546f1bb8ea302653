"""Nothing of the machine or its secrets gets out, and nothing else is touched."""

import os
import re
import sys
from difflib import unified_diff

import pytest
from msgspec.structs import replace

from lsptape.recorder.proxy.tap import STDOUT
from lsptape.replay.cassette.export import export
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine, Masker
from lsptape.replay.cassette.player import first_difference
from lsptape.replay.cassette.proxy_events import with_outputs
from lsptape.replay.errors import LsptapeError
from lsptape.replay.model.events import Configured, Offered, Probe, Received, Seen, Started
from lsptape.replay.model.settings import RuleSettings
from lsptape.replay.protocol.framing import frame
from tests.cassette.shelf import EVERY, Traffic, problem, span
from tests.support.programs import REPOSITORY
from tests.support.workspace import SCRIPTED_SERVER, Workspace

ALICE = Machine("/home/alice", "alice")
ROOT = "/home/alice/my project (2)"
# Put together here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
KEY_LINE = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC"
PEM = f"-----BEGIN PRIVATE KEY-----\n{KEY_LINE}\n-----END PRIVATE KEY-----\n"


def as_source(text, machine=ALICE, root=ROOT, earlier=()):
    seen = Seen("a.txt", text)
    return Masker([Started("test", root), *earlier, seen], machine).mask(seen).text


def as_prose(text, machine=ALICE, root=ROOT):
    hover = Received("server", "textDocument/hover", {"result": text})
    return Masker([Started("test", root), hover], machine).mask(hover).message["result"]


@pytest.fixture
def exported(tmp_path):
    def text(traffic, machine=ALICE):
        export(traffic.tape, path := tmp_path / "out.jsonl", machine)
        assert first_difference(Cassette(path)) is None
        return path.read_text()

    return text


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("x = '{}'", TOKEN),
        ("id: {}", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("const apiKey: string = '{}';", "9f8e7d6c5b4a"),
        ('password := "{}"', "pa$$wörd😀123"),
        ('{{"client_secret": "{}"}}', "swordfish"),
        ('log("{{\\"token\\":\\"{}\\"}}")', "0a1b2c3d4e"),
        ('password = "{}"', "hunter2"),
        ('log("{{\\"password\\":\\"{}\\"}}")', "hunter2"),
        ('DB_PASSWORD   = "{}"', "aligned-99"),
        ('passphrase = "{}"', "correct horse battery staple"),
        ('SECRET_KEY = b"{}"', "in-bytes-1"),
        ('os.environ["API_KEY"] = "{}"', "subscript-1"),
        ('client_secret: str | None = "{}"', "optional-1"),
        ("'password' => '{}',", "arrow-style"),
        ('TOKEN_PROD = "{}"', "suffixed12345"),
        ('DB_PASS = "{}"', "shortName1234"),
        ("Authorization: Basic {}", "dXNlcjpwYXNzd29yZDEyMw=="),
        ("export DB_PASSWORD={}\n", "hunter2hunter2"),
        ("postgres://app:{}@db/main", "pw1"),
        ("Authorization: Bearer {}", "abcdefghijklmnop0123"),
        (PEM.replace(KEY_LINE, "{}"), KEY_LINE),
        ("open('{}/notes')", "/home/alice"),
    ],
)
def test_a_secret_in_source_goes_and_no_column_moves(template, secret):
    text = template.format(secret)
    masked = as_source(text)
    before, after = template.format("\0").split("\0")
    assert secret not in masked
    assert masked.startswith(before) and masked.endswith(after)
    for codec in ("utf-8", "utf-16", "utf-32"):
        assert len(masked.encode(codec)) == len(text.encode(codec))


@pytest.mark.parametrize(
    "text",
    [
        "import root from './root'; import '../home/page'; fetch('/api/root')",
        "#!/usr/bin/env bash\ncd /tmp",
        "token = next_token(stream); tokenizer = 'whitespace'; password = user.password",
        "const secret: Uint8Array = read(); api_key=settings.api_key_2024_version",
        "class='sk-loading-spinner-large' task_live_updates_enabled",
        'password: "${DB_PASSWORD}" url = `https://${user}:${pass}@host`',
        'print("password:", given, "or " + other); ask("password=" + given + "&x")',
        "token_type = 'identifier'; token == 'keyword'; Basic internationalization",
        "-----END PRIVATE KEY-----\nconst somethingWithALongName = 1",
    ],
)
def test_innocent_source_is_left_alone(text):
    assert as_source(text, Machine("/root", "root"), "/app") == text


def test_a_plain_word_is_masked_only_where_it_is_the_secret():
    assert as_source("token = 'identifier'; identifier()") == "token = 'MASKED1xxx'; identifier()"
    config = Configured(RuleSettings(), [Probe("js", [], env={"NODE_ENV": "production"})])
    assert as_source("if (production)", earlier=[config]) == "if (production)"


@pytest.mark.parametrize(
    ("text", "moved"),
    [
        (f"in {ROOT}/a.ts:3", "in /workspace/a.ts:3"),
        ("[a](file:///home/alice/my%20project%20(2)/a.ts#L3)", "[a](file:///workspace/a.ts#L3)"),
        ("file:///home/alice/my%20project%20%282%29/a.ts", "file:///workspace/a.ts"),
        ("in%252Fhome%252Falice%252Fmy%2520project%2520(2)%252Fa", "in/workspace%252Fa"),
        ("file_home_alice_x.log", "fileMASKED1xxxx_x.log"),
        ("open?%2Fhome%2Falice", "open?/external/1/"),
        ("cc -I/home/alice/x/include -L/opt/y/lib", "cc -I/external/1/include -L/external/2/lib"),
        (
            "/usr/lib/a.so is older than /usr/lib/b.so",
            "/external/1/a.so is older than /external/1/b.so",
        ),
        ("in /data/x/node_modules/ts/a.js", "in /external/node-modules/ts/a.js"),
        ("in /opt/site-packages/alice/a.py", "in /external/1/a.py"),
        ("at ../../home/alice/.cache/x.js", "at ../../external/1/x.js"),
        (
            "no module './private/keys' or '@/home/page'",
            "no module './private/keys' or '@/home/page'",
        ),
        ("https://example.com/usr/guide file:../lib", "https://example.com/usr/guide file:../lib"),
    ],
)
def test_paths_in_prose_are_moved(text, moved):
    assert as_prose(text) == moved


def test_a_path_in_a_log_is_moved_whatever_its_first_folder(exported):
    traffic = Traffic()
    traffic.stderr('using "/data/acme/server.js" GOROOT:/work/acme/go\n')
    assert "acme" not in exported(traffic)


def test_a_secret_gets_out_by_no_side_door(exported):
    traffic = Traffic(initializationOptions={"token": "short", "kind": TOKEN, TOKEN: True})
    traffic.notify("workspace/didChangeConfiguration", settings={"db": {"password": "opensesame"}})
    traffic.stderr("alice logs in with opensesame and " + TOKEN[:9])
    traffic.open("a.txt", "key = \n")
    traffic.stderr(TOKEN[9:] + " from /home/al")
    traffic.stderr("ice/.netrc\n")
    for typed, character in enumerate(TOKEN):
        traffic.change("a.txt", typed + 2, character, span(0, 6 + typed, 6 + typed))
    traffic.push("a.txt", problem(f"type '{TOKEN[:20]}...' is wrong"))

    text = exported(traffic)
    assert not re.search(f"short|opensesame|alice|home/al|{TOKEN[:12]}|{TOKEN[-9:]}", text)
    typed = "".join(re.findall(r'"text":"(.)"', text))
    assert len(typed) < 12 and TOKEN.startswith(typed)


def test_a_message_split_inside_a_character_is_kept_whole(exported):
    traffic = Traffic()
    for byte in frame({"method": "window/logMessage", "params": {"message": "é😀"}}):
        traffic.carry(STDOUT, bytes([byte]))
    assert '"message":"é😀"' in exported(traffic)


def test_a_mask_that_would_change_a_verdict_fails_and_writes_nothing(tmp_path):
    traffic = Traffic()
    traffic.open("a.txt", "one")
    traffic.ask("diagnostic", "a.txt")
    traffic.reply({"kind": "full", "resultId": "1", "items": [problem("found")]})
    traffic.ask("diagnostic", "a.txt")
    traffic.reply({"kind": "unchanged", "resultId": "1"})
    with pytest.raises(LsptapeError, match="masking changes a verdict"):
        export(traffic.tape, tmp_path / "out.jsonl", Machine(patterns=(re.compile("unchanged"),)))
    assert list(tmp_path.iterdir()) == []


def reworded(traffic, reword):
    """The tape as a release that words its answers otherwise would have recorded it."""
    return [
        replace(entry, event=replace(entry.event, text=reword(entry.event.text)))
        if isinstance(entry.event, Offered) and entry.event.text
        else entry
        for entry in with_outputs(traffic.tape)
    ]


def answers(path):
    return "\n".join(e.event.text for e in Cassette(path) if isinstance(e.event, Offered))


@pytest.mark.parametrize("kept", range(1, 40, 3))
@pytest.mark.parametrize(
    ("secret", "telling"),
    [
        (TOKEN, "ghp_a"),
        ('passphrase = "correct horse battery staple"', "corr|horse|batt"),
        ("Project Zebra\n  Crossing", "Proj|Zeb|Cross"),
        ("Q Z", "Q|Z"),
        (f"{ROOT}/a.txt", "alice|my |proj"),
    ],
)
def test_a_recorded_answer_keeps_no_part_of_a_secret_that_was_cut(tmp_path, secret, telling, kept):
    traffic = Traffic(ROOT)
    traffic.open("a.txt", "one")
    traffic.push("a.txt", problem(f"{'.' * (298 - kept)} {secret} {'.' * 50}"))
    machine = ALICE._replace(patterns=(re.compile(r"Project Zebra\s+Crossing|Q Z"),))
    tape = reworded(traffic, lambda text: text.replace("Error (", "Mistake ("))
    export(tape, path := tmp_path / "out.jsonl", machine)
    assert "Mistake (1:1)" in answers(path)
    assert not re.search(telling, answers(path))


def test_a_recorded_answer_is_masked_in_other_spellings_too(tmp_path):
    traffic = Traffic()
    traffic.open("a.txt", "one")
    traffic.open("/opt/Acme Merger/b.txt", 'say "zebra"\ncrossing')
    traffic.push("a.txt", problem("found"))
    older = r'/opt/Acme Merger/b.txt:1:1 "say \"zebra\"\ncrossing"' + '\nsay "zebra"\ncrossing'
    machine = ALICE._replace(patterns=(re.compile(r"say .zebra.\scrossing"),))
    export(reworded(traffic, lambda _: older), path := tmp_path / "out.jsonl", machine)
    assert re.match(r"/external/\d/b.txt:1:1 ", answers(path))
    assert not re.search("Merger|zebra|crossing", answers(path))


def test_the_recorded_lines_that_are_still_derived_are_masked_as_derived_ones(tmp_path):
    traffic = Traffic(ROOT)
    traffic.open("a.txt", "one")
    traffic.push("a.txt", problem(f"{'.' * 280} {TOKEN}"))
    export(traffic.tape, today := tmp_path / "today.jsonl", ALICE)
    export(reworded(traffic, "Older words\n{}".format), older := tmp_path / "older.jsonl", ALICE)
    assert answers(older) == f"Older words\n{answers(today)}"


def test_a_mask_may_change_no_verdict_of_a_tape_that_does_not_replay(tmp_path):
    traffic = Traffic()
    traffic.open("a.txt", "one")
    for report in {"kind": "full", "items": [problem("found")]}, {"kind": "unchanged"}:
        traffic.ask("diagnostic", "a.txt")
        traffic.reply(report | {"resultId": "1"})
    machine = Machine(patterns=(re.compile("unchanged"),))
    with pytest.raises(LsptapeError, match="masking changes a verdict"):
        export(reworded(traffic, str.upper), tmp_path / "out.jsonl", machine)
    assert list(tmp_path.iterdir()) == []


def test_export_never_writes_over_a_source_file_or_a_pipe(tmp_path):
    (source := tmp_path / "calc.ts").write_text("precious")
    os.mkfifo(pipe := tmp_path / "pipe")
    for path, cause in (source, "is not a cassette"), (pipe, "not a regular file"):
        with pytest.raises(LsptapeError, match=cause):
            export(Traffic().tape, path, ALICE)
    assert (source.read_text(), pipe.is_fifo()) == ("precious", True)


def test_secrets_in_source_settings_a_hover_and_stderr_are_in_no_export_or_diff(ws):
    secrets = TOKEN, "correct-horse-9", "battery-staple-7", "ACME-42", "Project Zebra"
    chatty = f'echo $LICENCE {secrets[1]} $HOME >&2; exec "$@"'
    ws.script(
        command="/bin/sh",
        args=["-c", chatty, "sh", sys.executable, SCRIPTED_SERVER, "pull"],
        settings={"auth": {"token": secrets[1]}},
        env={"LICENCE": secrets[2]},
    )
    ws.write(".lsptape/masks.txt", "\ufeff# Tickets\r\n\r\nACME-\\d+\r\n")
    ws.write("a.txt", f"ERROR {'x' * 290} {TOKEN}\nHINT {TOKEN} {secrets[3]} {secrets[4]}\n")
    assert TOKEN in ws.query("hover", "a.txt", 2, 1)
    assert TOKEN[:8] in ws.turn()
    assert secrets[2] in ws.events("stderr")[0].text

    assert ws.run("export", "out.jsonl", "--mask", "Project (Zebra)").returncode == 0
    assert first_difference(Cassette(ws.root / "out.jsonl")) is None
    what_if = ws.run_here("replay", "out.jsonl", "--rule", "min_severity=hint").stdout
    assert "Hint (2:1)" in what_if
    for secret in (*secrets, TOKEN[:8], str(ws.folder), str(REPOSITORY)):
        assert secret not in ws.read("out.jsonl") + what_if

    refused = ws.run_here("export", "out.jsonl", "--mask", "(")
    assert refused.returncode == 2
    assert "--mask is not a regular expression" in refused.stderr


def test_the_same_steps_in_two_folders_differ_only_in_their_times(tmp_path):
    recordings = []
    for name in ("one", "another földer"):
        ws = Workspace(tmp_path / name, name=name)
        try:
            ws.script()
            ws.write("a.txt", "fine\n")
            ws.check("a.txt")
            ws.edit("a.txt", "ERROR broken\n")
            recordings.append(ws.keep("steps").path.read_text().splitlines())
        finally:
            ws.close()
    assert list(unified_diff(*(lines[:-1] for lines in recordings))) == []


def test_no_cassette_here_holds_a_path_of_the_machine_that_recorded_it():
    for name, path in EVERY.items():
        assert not re.findall(
            r"(?:pytest-of-|/home/|/Users/|/\.tools/).{0,40}", path.read_text()
        ), name
