"""A file that the client never opens is a miss once it changes, if an answer can depend on it."""

import shutil
from functools import partial

import pytest
from msgspec.structs import replace

from lsptape.recorder.proxy.checksum_taker import ChecksumTaker
from lsptape.recorder.proxy.tap import STDIN
from lsptape.recorder.workspace import git
from lsptape.replay.model.events import Message
from lsptape.replay.testing import disk, project
from lsptape.replay.testing.paths import PathNames
from tests.cassette.served import Served, exported
from tests.cassette.shelf import Traffic, at
from tests.support.workspace import wait_until

PYPROJECT = '[project]\nversion = "1"\n\n[tool.pyright]\nstrict = []\n\n[tool.pytest]\n'
FILES = {
    "main.py": "from shop import (\n    cart,\n)\nimport absent, util\ntotal = 1\n",
    "shop/__init__.py": "",
    "shop/cart.py": "from .prices import price\n",
    "shop/prices.py": "price = 1\n",
    "shop/unused.py": "",
    "util.py": "",
    "user.py": "from main import total\n",
    "client/__init__.py": "",
    "client/util.py": "",
    "test_client.py": "assert 'total'\n",
    "pyproject.toml": PYPROJECT,
    "README.md": "",
    "web/app.ts": 'import { a } from "./a.js";\nimport "../lib";\nimport "@own/kit";\n',
    "web/a.ts": 'export * from "./deep/b";\nexport * from "./deep/index";\n',
    "web/deep/index.ts": "export {};\n",
    "web/augments.ts": "export {};\ndeclare global { var a: 1 }\n",
    "web/deep/b.ts": "export const a = 1;\n",
    "web/b.ts": "export {};\n",
    "web/globals.d.ts": "",
    "lib/index.ts": 'export * from "@own/renamed";\n',
    "packages/old-name/package.json": '{"name": "@own/renamed"}',
    "packages/old-name/main.ts": "export {};\n",
    "packages/kit/src/main.ts": "export {};\n",
    "package.json": '{"version": "1", "type": "module"}',
    "tsconfig.json": '{"extends": "./configs/base"}',
    "configs/base.json": '{"extends": ["../tsconfig.json"]}',
    "go/main.go": "package main\n",
    "go/other.go": "package main\n",
    "go/go.mod": "module m\n",
    ".gitignore": "# Output\ngen*/\n!general/\n",
}


class Taping(Traffic):
    """Traffic with the checksums that a recorder takes as each message passes."""

    def __init__(self, root, **options):
        self._taker = ChecksumTaker(str(root))
        super().__init__(str(root), **options)
        self._events[1] = replace(self._events[1], project=self._taker.project.overall_checksum())

    def carry(self, stream, data):
        super().carry(stream, data)
        if isinstance(event := self._events[-1], Message):
            taken = self._taker.take(event.message, stream == STDIN)
            self._events[-1] = replace(event, checksums=taken)


def write(root, files):
    for name, text in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.unlink() if text is None else path.write_bytes(text.encode())
    return root


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(disk, "SETTLING_SECONDS", 0)


@pytest.fixture
def misses(tmp_path):
    """Records `ask` on one copy of the project, and serves it on another that has `changes`."""

    def misses(ask, changes, files=FILES, answer=lambda uri: None, **options):
        ask(traffic := Taping(write(tmp_path / "then", files)))
        traffic.reply(answer(traffic.uri))
        root = write(write(tmp_path / "now", files), changes)
        (root / "go/loop").unlink(missing_ok=True)
        (root / "go/loop").symlink_to(root)
        ask(client := Served(exported(tmp_path, traffic), root, **{"same_client": True} | options))
        return " ".join(client.misses)

    return misses


def hovering(path):
    return lambda client: (client.open(path, FILES[path]), client.hover(path))


def searching(client):
    client.open("main.py", FILES["main.py"])
    client.ask("references", "main.py", position=at(4, 2))


@pytest.mark.parametrize(
    ("document", "path", "text", "how"),
    [
        ("main.py", "shop/prices.py", "price = ''\n", "has changed on"),
        ("main.py", "shop/__init__.py", "cart = 1\n", "has changed on"),
        ("main.py", "util.py", None, "is gone from"),
        ("main.py", "src/absent.pyi", "", "is new on"),
        ("main.py", "pyproject.toml", PYPROJECT.replace("[]", '["."]'), "has changed on"),
        ("main.py", "pyrightconfig.json", "{}", "is new on"),
        ("web/app.ts", "web/deep/b.ts", "export {};", "has changed on"),
        ("web/app.ts", "web/deep/index.ts", "export {a};", "has changed on"),
        ("web/app.ts", "web/augments.ts", "export {};", "has changed on"),
        ("web/app.ts", "configs/base.json", "{}", "has changed on"),
        ("web/app.ts", "packages/old-name/main.ts", "export {a};", "has changed on"),
        ("web/app.ts", "lib/index.ts", None, "is gone from"),
        ("web/app.ts", "packages/kit/src/main.ts", "export {a};", "has changed on"),
        ("web/app.ts", "web/globals.d.ts", "declare const a: 1;", "has changed on"),
        ("web/app.ts", "script.js", "var a;", "is new on"),
        ("web/app.ts", "package.json", "{}", "has changed on"),
        ("web/app.ts", "tsconfig.json", None, "is gone from"),
        ("go/main.go", "go/other.go", "package other\n", "has changed on"),
        ("go/main.go", "go/general/new.go", "", "is new on"),
        ("go/main.go", "go/go.mod", "module n\n", "has changed on"),
    ],
)
def test_a_file_that_the_document_depends_on_is_named(misses, document, path, text, how):
    said = misses(hovering(document), {path: text})
    assert f"no recording matches the text of {document}; the nearest is event #" in said
    assert said.endswith(f"but {path} {how} disk")


HARMLESS = {
    **{name: "\ufeff" + text.replace("\n", "\r\n") for name, text in FILES.items()},
    **dict.fromkeys(("README.md", "server.log", "test_new.py", "tests/helper.py"), "total"),
    **dict.fromkeys(("shop/unused.py", "client/util.py", "client/new.py", "index.py"), "x = 1"),
    **dict.fromkeys(("web/b.ts", "web/new.ts"), "export const b = 1;"),
    **dict.fromkeys(("web/a.test.ts", "dist/app.js", "node_modules/kit/index.js"), ""),
    **dict.fromkeys(("go/new_test.go", "go/generated/a.go", ".cache/a.go", "go/.#main.go"), ""),
    **dict.fromkeys(("env/pyvenv.cfg", "env/absent.py", "build/lib/util.py"), ""),
    "test_client.py": "assert 'total' and 'more'\n",
    "pyproject.toml": PYPROJECT.replace('"1"', '"2"') + "timeout = 1\n",
    "package.json": '{"version": "2", "type": "module"}',
}


@pytest.mark.parametrize(
    "ask", [*map(hovering, ("main.py", "web/app.ts", "go/main.go")), searching]
)
def test_other_files_and_other_line_endings_are_no_miss(misses, ask):
    assert misses(ask, HARMLESS) == ""


@pytest.mark.parametrize(
    ("rules", "ignored"),
    [
        ("/*.go", {"top.go"}),
        ("go/*.go", {"go/env.go"}),
        ("/*\n!/go", {"top.go"}),
        ("*\n!*/\n!b.go", {"top.go", "go/env.go"}),
        ("env*/", set()),
        ("**/a/b.go", {"go/a/b.go"}),
        ("go/**/*.go", {"go/env.go", "go/a/b.go"}),
        ("go/*.{go,c}\n[z-a]/x", set()),
    ],
)
def test_only_what_git_would_ignore_is_left_out(tmp_path, rules, ignored):
    files = dict.fromkeys(("top.go", "go/env.go", "go/a/b.go"), "")
    root = write(tmp_path, files | {".gitignore": rules})
    assert files.keys() - project.ProjectFiles(PathNames(str(root))).files.keys() == ignored


def test_no_private_file_is_named(tmp_path):
    rules = {".gitignore": "/sample/local.json\ntmp/*", ".git/info/exclude": "merger*"}
    names = "a.json", "local.json", "merger.json", "secrets.json"
    write(tmp_path, rules)
    for folder, public in ("sample", names[:1]), ("tmp/test", names[:3]):
        traffic = Taping(write(tmp_path / folder, dict.fromkeys(names, "1234")))
        traffic.open("a.json", "1234")
        assert tuple(exported(tmp_path, traffic).recordings[0].disk.latest) == public


@pytest.mark.parametrize("rules", [".config/git/ignore", "named"])
@pytest.mark.parametrize("top", ["project", "project/nested", "worktree"])
def test_nor_is_one_that_only_this_machine_ignores(ws, rules, top):
    write(ws.home, {rules: "mine*\r\n", "more": "[core]\nexcludesFile = ~/named\n"})
    write(ws.home, {".gitconfig": "[include]\npath = more\n" * (rules == "named")})
    ws.git("commit", "--allow-empty", "-m", "first")
    ws.git("worktree", "add", "../worktree")
    ws.git("init", "nested")
    for repository in ws.root, ws.root / "nested":
        write(repository, {".git/info/exclude": "local*"})
    write(ws.folder / top, dict.fromkeys(("a.txt", "mine.txt", "local/b.txt"), ""))

    def listed(*known):
        names = PathNames(str(ws.folder / top.partition("/")[0]))
        found = project.ProjectFiles(names, partial(git.excludes, env=ws.env), known).files
        return [name.removeprefix("nested/") for name in found]

    assert listed() == ["a.txt"]
    assert listed("local/b.txt", "nested/local/b.txt") == ["a.txt", "local/b.txt"]


def test_a_short_root_is_not_taken_for_a_piece_of_an_import(tmp_path):
    def checksums(root):
        seen = project.ProjectFiles(PathNames(root))
        seen._files = {"a.ts": str(write(tmp_path, {"a.ts": 'import "./app";'}) / "a.ts")}
        return seen.checksums(["a.ts"])

    assert checksums("/app") == checksums("/home/alice/app") != {"a.ts": ""}


def test_under_aliases_a_specifier_may_mean_any_script(misses):
    files = FILES | {"tsconfig.json": '{"compilerOptions": {"paths": {"@own/kit": ["web/b"]}}}'}
    assert "web/b.ts has changed" in misses(
        hovering("web/app.ts"), {"web/b.ts": "export {b};"}, files
    )


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("user.py", "pass\n"),
        ("new.py", "print(total)\n"),
        ("test_main.py", "from main import total"),
    ],
)
def test_a_search_depends_on_the_files_that_have_its_name_or_had_it(misses, path, text):
    said = misses(searching, {path: text}, answer=lambda uri: [{"uri": uri("user.py")}])
    assert said.count("no recording") == 1 and "matches textDocument/references" in said
    assert f"but {path} " in said


def test_a_request_needs_no_open_file(misses):
    def ask(client):
        client.request("workspace/symbol", query="prc")

    assert "shop/prices.py has changed" in misses(ask, {"shop/prices.py": "price = 2\n"})
    assert "main.py has changed" in misses(lambda client: client.hover("main.py"), {"main.py": ""})


def test_any_client_may_do_without_the_project_but_not_with_another(misses):
    ask = hovering("main.py")
    assert misses(ask, dict.fromkeys(FILES), same_client=False) == ""
    assert "util.py is gone" in misses(ask, {"util.py": None}, same_client=False)


def test_a_file_is_compared_as_it_was_at_each_step(tmp_path):
    def play(client, root, *texts):
        said = client.open("a.txt", "")
        for text in texts:
            write(root, {"b.txt": text})
            said = client.hover("a.txt")
            if isinstance(client, Taping):
                client.reply(text)
        return said

    write(root := tmp_path / "project", {"b.txt": "first"})
    play(traffic := Taping(root), root, "first", "second")
    pool = exported(tmp_path, traffic)
    for last, key in ("second", "result"), ("third", "error"):
        client = Served(pool, write(root, {"b.txt": "first"}), same_client=True)
        (reply,) = play(client, root, last)
        assert ("second" if key == "result" else "b.txt has changed") in str(reply[key])


@pytest.mark.parametrize(
    "change",
    [
        {"app/shop/prices.py": "price = 2\n"},
        {"app/shop/prices.py": None},
        {"app/shop/new/deep.py": ""},
        {"app/.gitignore": "shop\n"},
        {"app/shop/.gitignore": "prices.py\n"},
        {".gitignore": "shop\n"},
        {"elsewhere/linked.py": ""},
    ],
)
def test_a_project_is_read_again_only_after_a_change(tmp_path, change):
    root = write(tmp_path / "app", FILES | {"shop/.gitignore": ""})
    (root / "link").symlink_to(tmp_path / "elsewhere")
    files = project.ProjectFiles(PathNames(str(root)))

    def is_read_for_good():
        files.expire()
        files.text("shop/prices.py")
        return not files.may_have_changed()

    wait_until(is_read_for_good)
    write(tmp_path, change)
    assert files.may_have_changed()


def test_a_client_that_does_not_wait_may_be_writing_or_deleting_its_project(tmp_path, monkeypatch):
    traffic = Taping(root := write(tmp_path / "project", {"b.txt": "first"}))
    traffic.open("a.txt", "")
    write(root, {"b.txt": "second"})
    traffic.hover("a.txt")
    pool = exported(tmp_path, traffic)

    def misses(text, meanwhile):
        monkeypatch.setattr(disk.time, "sleep", lambda _: meanwhile())
        client = Served(pool, write(root, {"b.txt": text}), same_client=True)
        client.open("a.txt", "")
        return client.misses

    assert misses("second", lambda: None) == []
    assert misses("sec", lambda: write(root, {"b.txt": "second"})) == []
    assert misses("", lambda: shutil.rmtree(root)) == []
    assert len(misses("third", lambda: None)) == 1


def test_a_filtered_run_need_not_write_the_other_tests_files(tmp_path):
    traffic = Taping(root := tmp_path / "project")
    for name in "a.txt", "b.txt":
        write(root, {name: name})
        traffic.open(name, name)
    client = Served(exported(tmp_path, traffic), write(root, {"a.txt": None}), same_client=True)
    assert client.open("b.txt", "b.txt") == client.misses == []


@pytest.mark.parametrize("workspace", ["project", "", "suite"], ids=["root", "above", "beside"])
def test_a_cassette_has_each_checksum_once_and_none_that_gives_a_secret_away(tmp_path, workspace):
    secret = "password = 'hunter2hunter2'\n"
    root = write(tmp_path / "project", FILES | {"util.py": secret})
    traffic = Taping(root, workspace=str(tmp_path / workspace))
    hovering("main.py")(traffic)
    traffic.open("util.py", secret)
    (recording,) = exported(tmp_path, traffic).recordings
    assert sorted(recording.disk.latest) == [
        *("main.py", "pyproject.toml", "shop/__init__.py", "shop/cart.py", "shop/prices.py"),
        "util.py",
    ]
    assert (recording.disk.latest["util.py"], recording.project) == ("*", "")
    assert next(tmp_path.glob("*.jsonl")).read_text().count("shop/cart.py") == 1
    hovering("main.py")(client := Served(exported(tmp_path, traffic), root, same_client=True))
    assert client.misses == []


def test_nor_does_that_of_a_file_in_a_further_folder(tmp_path):
    files = {"a.txt": "password = 'hunter2hunter2'\n", "b.txt": ""}
    other = write(tmp_path / "other", files)
    traffic = Taping(tmp_path / "project", workspaceFolders=[{"uri": other.as_uri()}])
    traffic.open(str(other / "a.txt"), files["a.txt"])
    checksums = exported(tmp_path, traffic).recordings[0].disk.latest
    assert checksums == {"/external/folder-2/a.txt": "*", "/external/folder-2/b.txt": "00000000"}


def test_a_project_that_is_too_large_is_said_to_be(tmp_path, monkeypatch):
    hovering("main.py")(traffic := Taping(root := write(tmp_path / "project", FILES)))
    monkeypatch.setattr(project, "MAX_FILES", 3)
    client = Served(exported(tmp_path, traffic), root, same_client=True)
    client.open("main.py", FILES["main.py"])
    assert client.misses == [] and "files, so they are not compared" in client.stderr[0]
