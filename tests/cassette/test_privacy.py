"""A cassette and a report hold what explains the session, and no value of a private file."""

import base64
import gzip
import re

import pytest

from lsptape.replay.cassette.contents import Contents
from lsptape.replay.cassette.format import Cassette
from lsptape.replay.cassette.masking import Machine, Masker
from lsptape.replay.cassette.placeholders import Placeholders, is_masked_form
from lsptape.replay.model.events import Checked, Finished, Received, Seen, Started
from lsptape.replay.model.file_names import named_like_a_secret
from tests.cassette.shelf import problem
from tests.store.support import listed
from tests.support.programs import require
from tests.support.workspace import wait_until

PRICE = "def price(n: int) -> int:\n    return n\n"
TILL = "from price import price\n\nSIGNING = 'LEAK1'\nprint('é😀', price(1))\n"


def shared(ws):
    """All the text of the session's cassette and of its report. The cassette replays."""
    for command in (
        ("export", "../s.jsonl"),
        ("replay", "../s.jsonl"),
        ("report", "-o", "../r.html"),
    ):
        done = ws.run_here(*command)
        assert done.returncode == 0, done.stdout + done.stderr

    def unpacked(box):  # Packed, it may spell any short word by chance.
        return gzip.decompress(base64.b64decode(box[0])).decode()

    return ws.read("../s.jsonl"), re.sub(r"H4sI[\w+/=]+", unpacked, ws.read("../r.html"))


def verified(ws):
    return ws.run("verify", "../s.jsonl", "--workspace", ".").stdout.endswith("no drift\n")


def test_of_a_file_that_an_edit_broke_only_the_broken_line_is_kept(ws):
    ws.install("ty")
    ws.seed({"price.py": PRICE, "till.py": TILL, "other.py": "import price\nKEY = 'LEAK2'\n"})
    ws.check("price.py")
    ws.ask("read", "other.py")
    ws.edit("price.py", PRICE.replace("n: int", "n: int, tax: int"))
    assert "(4:13)" in ws.query("diagnostics")

    for text in shared(ws):
        assert "tax: int" in text and "print('é😀', price(1))" in text
        assert "LEAK" not in text and "import price" not in text
    header = Cassette(ws.folder / "s.jsonl").header
    assert (header.files, header.excerpts) == (["price.py"], ["other.py", "till.py"])
    assert verified(ws)
    played = ws.run("verify", "../s.jsonl", "--workspace", ".", "--", "ty", "server")
    assert played.returncode == 0, played.stdout


def test_an_error_that_only_the_compiler_gave_keeps_its_line():
    added = [{"result": {"items": [problem("wrong", 1)]}}]
    tape = [Started("test", "/app"), Seen("a.ts", "LEAK\nbroken\n")]
    tape.append(Checked("s", "a.ts", "pull", added=added))
    assert Masker(tape, Machine(), Contents(tape)).mask(tape[1]).text == "⋯\nbroken\n"


def test_a_file_that_only_others_changed_stays_home_and_its_errors_keep_their_history(ws):
    ws.script()
    ws.seed({"mine.txt": "HAS wheel\n", "theirs.txt": "LEAK1\nNEEDS wheel\nLEAK2\n"})
    ws.check("mine.txt")
    ws.edit("mine.txt", "nothing\n")
    assert "nothing has wheel" in ws.query("diagnostics")
    for text in "LEAK3\nNEEDS wheel\nLEAK2\n", "LEAK4\nLEAK3\nNEEDS wheel\n":
        ws.write("theirs.txt", text)
        assert "nothing has wheel" in ws.query("diagnostics")
    assert not any("LEAK" in text for text in shared(ws))


def test_no_value_of_a_private_file_appears(ws):
    files = {
        "secrets.yaml": "db: LEAK1Winter!\nERROR leakish\n",
        "local.yaml": "# LEAK2 was the old one\nhosts:\n  - LEAK3\nERROR near LEAK4 here\n",
    }
    ws.script(extension=".yaml")
    ws.write(".gitignore", "local.yaml\n")
    for path, text in files.items():
        assert "Error" in ws.edit(path, text) + ws.check(path)
        assert "LEAK" in ws.query("hover", path, 1, 1)
    for text in shared(ws):
        assert "hosts:" in text and "db: MASKED" in text
        assert "leak" not in text.lower()
    assert Cassette(ws.folder / "s.jsonl").header.private == sorted(files)
    assert verified(ws)


def test_a_path_through_a_link_leaves_the_other_files_private(ws):
    ws.script()
    ws.seed({".gitignore": "local.txt\n", "old/a.txt": "fine\n"})
    ws.write("local.txt", "LEAK\n")
    ws.check("local.txt", "old/a.txt")
    ws.stop()
    (ws.root / "old").rename(ws.root / "new")
    (ws.root / "old").symlink_to("new")
    assert not any("LEAK" in text for text in shared(ws))


def test_ignored_source_keeps_its_code_and_a_value_stays_home_when_a_server_quotes_it(ws):
    ws.install("ty")
    ws.write(".gitignore", "local*\nsite-packages/\n")
    ws.write("ty.toml", "[environment]\nextra-paths = ['site-packages']\n")
    constants = {
        "local_unopened.py": "'LEAKa'",
        "local_folder/keys.py": "'LEAKb'",
        "site-packages/vault.py": "'LEAKc'",
        "roles.py": "'cashier'",
    }
    uses = "NAME = 'shop'\n"
    for n, (path, value) in enumerate(constants.items()):
        ws.write(path, f"from typing import Final\nDB: Final = {value}\n")
        module = path.removeprefix("site-packages/").removesuffix(".py").replace("/", ".")
        uses += f"import {module}\nn{n}: int = {module}.DB\n"
    ws.write("secrets/credentials.py", uses)
    ws.write("local.py", "def port() -> int:\n    return 'LEAK2'\n")
    told = ws.check("secrets/credentials.py", "local.py")
    assert all(f"LEAK{each}" in told for each in "abc2")
    assert "LEAKc" in ws.query("hover", "secrets/credentials.py", 7, 17)
    for text in shared(ws):
        assert "def port()" in text and "NAME = 'shop'" in text and "cashier" in text
        assert "LEAK" not in text
    assert verified(ws)


def said_of_unread_files(said):
    tape = [Started("test", "/app"), Seen("a.ts", "f('mine')"), Received("s", "", {"result": said})]
    masker = Masker(tape, Machine(maybe_ignored=lambda root, values: values))
    return masker.mask(tape[-1]).message["result"]


@pytest.mark.parametrize(
    "said",
    [
        """Type '"§"' is not assignable to type '{ a: "§" | "mine"; b: ["§", "§"]; }'.""",
        """Type '"§...' is not assignable to type '"§"'.""",
        """Argument of type "Literal['§', 1, b'§']" cannot be assigned to "key" of type "int".""",
        'Object of type `Literal["§", b"§"]` is not assignable',
        "```python\n(function) def connect(key: str = '§') -> None\n```",
        'cannot use Key (untyped string constant "§") as int value',
        "```go\nconst Key = `§\n§`\n```",
        '#define KEY "§"',
        """connect(key='§', host="§")""",
        "'§'",
    ],
)
@pytest.mark.parametrize("value", ["LEAK", "a LEAK \\\\ of é"])
def test_a_literal_that_may_be_from_an_ignored_file_is_masked(said, value):
    masked = said_of_unread_files(said.replace("§", value))
    assert is_masked_form(masked, said.replace("§", "?" * len(value))), masked
    assert all(kept in masked for kept in said.split("§"))


def test_a_literal_within_another_leaves_neither_in_clear():
    assert "LEAK" not in said_of_unread_files("""KEY = 'LEAKa: "LEAKb", LEAKc'""")


def test_a_long_number_is_a_literal_and_names_and_paths_are_none():
    assert "4821" not in said_of_unread_files("const PIN: 482113; Literal[482114]")
    said = """Overload 1 of 2, '(a: Cart): void', of "list[int]" in 'typeof import("/app/a")'"""
    assert said_of_unread_files(said) == said.replace("/app", "/workspace")


@pytest.mark.parametrize(
    ("path", "text", "said"),
    [
        ("a.py", "# a ` here\nA = 'LEAKa'\n# and ` there\n", 'Literal["LEAKa"]'),
        ("a.py", "# it was LEAKa\nn = 7 // 2, '#', 'LEAKb'\n", "'LEAKb'"),
        ("a.py", "A = ('LEAKa'\n     'LEAKb')\n", 'Literal["LEAKaLEAKb"]'),
        ("a.py", 'def f():\r\n    """Ok.\r\n\r\n    Use LEAK here.\r\n    """', "Use LEAK here."),
        ("a.ts", "/**\n * It's LEAK here.\n */\nconst a = `${f(`LEAKa`)}`;", "It's LEAK here."),
        ("a.ts", "/** @param a the LEAK value */", "*@param* `a` — the LEAK value"),
        ("a.ts", "/** @example a = f('LEAK') */", "f('LEAK')"),
        ("a.ts", "const a = `LEAKa\r\nLEAKb`;", r'Type "LEAKa\nLEAKb"'),
        ("a.ts", r"""const a = 'LEAK\u00e9 \'s "q"';""", r"""Type "LEAKé 's \"q\""."""),
        ("node_modules/a/.env", "A=LEAK-1234\n", "LEAK-1234"),
        ("node_modules/a/settings.json", '{"a": "LEAK-1234"}', "LEAK-1234"),
    ],
)
def test_a_value_of_an_ignored_file_stays_home_however_it_is_written(path, text, said):
    tape = [Started("test", "/app"), Seen(path, text), Received("s", "", {"result": said}, "b.py")]
    masker = Masker(tape, Machine(private_files=lambda root, named: {path: text}))
    _, seen, reply = map(masker.mask, tape)
    assert "LEAK" not in f"{seen}{reply}" and is_masked_form(seen.text, text)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        (".venv/lib/python3.12/site-packages/codec.py", "JSONDecodeError: Not 'utf-8' text."),
        ("/home/a/.pyenv/versions/3.12.1/lib/python3.12/codec.py", "Not 'utf-8' text."),
        ("build/codec.py", "JSONDecodeError"),
    ],
)
def test_what_is_said_of_a_library_or_of_a_symbol_is_no_private_value(path, said):
    text = "__all__ = ['JSONDecodeError', 'utf-8']\nclass JSONDecodeError: \"Not 'utf-8' text.\"\n"
    tape = [Started("test", "/app"), Received("s", "", {"result": said}, "b.py")]
    masker = Masker(tape, Machine(private_files=lambda root, named: {path: text}))
    assert masker.mask(tape[1]) == tape[1]


def test_the_words_of_a_private_file_are_masked_only_in_what_may_be_about_it():
    files = {"secrets.yaml": "a: keep this\n", "unopened.yaml": "b: some file\n"}
    tape = [Started("test", "/app"), Seen("secrets.yaml", files["secrets.yaml"])]
    masker = Masker(tape, Machine(private_files=lambda root, named: files))
    assert masker.mask_rendered("this file", "a.py") == "this file"
    assert re.fullmatch(r"M\w+ file", masker.mask_rendered("this file"))


@pytest.mark.parametrize("value", ["a\nlonger line\nb", "abc\r\n\r\né\r\nthe longest line"])
def test_a_placeholder_of_several_lines_stands_for_its_value(value):
    masked = f"max\n'{Placeholders()(value)}'"
    assert is_masked_form(masked, f"max\n'{value}'")
    assert not is_masked_form(masked, f"may\n'{value}'")


@pytest.mark.parametrize("offset", [0, 1])
def test_a_previewed_edit_of_a_whole_file_keeps_only_the_lines_that_it_changes(ws, offset):
    ws.env["LSPTAPE_PYTHON_CMD"] = require("pylsp")
    ws.seed({"price.py": PRICE, "a_till.py": TILL})
    preview = ws.run(
        "query", "rename", "price.py", "1", "5", "--new-name=cost", f"--offset={offset}"
    )
    assert "2 edits in 2 files" in preview.stdout
    for text in shared(ws):
        assert "LEAK" not in text and ("import cost" in text) == (offset == 0)


@pytest.mark.parametrize(
    ("path", "template"),
    [
        (".env", "# §\r\nexport A=§\r\nB='§'\r\n§\r\n"),
        ("prod.secrets.json", '{"a": ["§", {"b": "§"}], "c": true, "d": 12}'),
        ("secrets.yml", "a:\n  b: §\n  c: |\n    §\n  d:\n    - §\n"),
        ("credentials", "[default]\nid = §\n"),
        ("id_ed25519", "§\n§\n"),
    ],
)
@pytest.mark.parametrize("value", ["abc", "two words", "bWFkZS11cA==", "пароль"])
def test_a_private_file_keeps_its_keys_and_its_shape(path, template, value):
    seen = Seen(path, template.replace("§", value))
    text = Masker([Started("test", "/app"), seen], Machine()).mask(seen).text
    assert is_masked_form(text, template.replace("§", "?" * len(value))), text
    assert all(kept in text for kept in template.split("§"))


def test_a_private_value_is_no_word_of_the_protocol_and_no_name_elsewhere():
    lines = Finished(1, lines={"secrets.yaml": {4: "é: LEAK1"}})
    report = {"result": {"kind": "full", "items": [problem("full or user, not Zq81-x7")]}}
    own, other = (Received("s", "", report, path) for path in ("secrets.yaml", "a.py"))
    seen = Seen("secrets.yaml", "a: full\nb: user\nc: Zq81-x7\n")
    masker = Masker([Started("test", "/app"), seen, own, other, lines], Machine())
    own, other = (masker.mask(each).message["result"] for each in (own, other))
    assert own["kind"] == "full" and not re.search("full|user|Zq", own["items"][0]["message"])
    assert other["items"][0]["message"].startswith("full or user, not M")
    assert "LEAK" not in masker.mask(lines).lines["secrets.yaml"][4]


def test_a_line_that_an_answer_shows_is_masked_as_its_file_would_be():
    shown = Finished(1, lines={"a.yaml": {2: "  password: swordfish"}, "b.py": {7: "f(x)"}})
    lines = Masker([Started("test", "/app"), shown], Machine()).mask(shown).lines
    assert lines == {"a.yaml": {2: "  password: MASKED1xx"}, "b.py": {7: "f(x)"}}


def test_the_rule_looks_at_the_files_own_name_and_takes_no_code_for_a_secret():
    private = [".env.local", "k8s/db-secret.yaml", "SECRETS.JSON", "tls.key", ".npmrc"]
    public = ["secrets/readme.yaml", "credentials.py", "secrets.test.ts", "Secret.java", "env.json"]
    assert list(filter(named_like_a_secret, private + public)) == private


def test_a_servers_stderr_is_masked_before_the_model_sees_it(ws):
    said = "$LICENCE $CI_TOKEN $2 LEAK-in-settings ACME-LEAK or password: LEAKish"
    ws.env["CI_TOKEN"] = "LEAK-inherited"
    ws.write("../home/.lsptape/masks.txt", "ACME-\\w+\n")
    ws.script(
        command="/bin/sh",
        args=["-c", f'echo "Error: no login with {said}" >&2', "sh", "--api-key", "LEAK-flag"],
        settings={"auth": {"token": "LEAK-in-settings"}},
        env={"LICENCE": "LEAK-configured"},
    )
    ws.write("a.txt", "fine\n")
    told = ws.check("a.txt") + wait_until(ws.turn)
    assert told.count("Error: no login with") == 2 and "LEAK" not in told
    assert ws.events("stderr")[0].text.count("LEAK") == 6


def test_file_watches_go_on_the_servers_own_tape(ws):
    ws.script("pull watches")
    ws.write("a.txt", "WARNING found\n")
    assert "found" in ws.check("a.txt")
    own = next(name for name in listed(ws.places.log) if "scripted~" in name)
    assert "unrelated" in str(ws.events("received", own))
    assert "unrelated" not in str(ws.entries("default"))
