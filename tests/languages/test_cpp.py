"""C++ on the real clangd: the files that a header breaks, and no error that the build lacks."""

import json

import pytest

from tests.live.test_importers import rows
from tests.live.test_sweeps import broken, heard_at_steps

SUMS = "int add(int a);\n"
FILES = {
    "include/sums.h": SUMS,
    "include/shop.h": '#include "sums.h"\n',
    "app.cpp": "#include <shop.h>\nint a = add(1);\nint b = older;\n",
    "forced.cpp": "int c = add(1);\n",
    "apart.cpp": "int d = older;\n",
}


def compile_with(ws, commands):
    entries = [
        {"directory": str(ws.root), "file": file, "command": f"{command} -c {file}"}
        for file, command in commands.items()
    ]
    ws.write("build/compile_commands.json", json.dumps(entries))


def start(ws):
    ws.install("clangd")
    ws.seed(FILES | {".gitignore": "build\n"})
    command = f"c++ -I{ws.root}/include"
    compile_with(
        ws, {"app.cpp": command, "apart.cpp": command, "forced.cpp": f"{command} -include sums.h"}
    )
    assert ws.check("include/sums.h") == "include/sums.h: clean"


def test_a_header_breaks_files_that_nobody_opened(ws):
    start(ws)
    heard = heard_at_steps(ws, ws.edit("include/sums.h", "int add(int a, int b);\n"))
    assert broken(heard) == {"app.cpp", "forced.cpp"}
    assert "older" not in heard
    assert ws.events("swept")[-1].unaffected == 1

    assert heard_at_steps(ws, ws.edit("include/sums.h", SUMS)).strip() == ""
    assert ws.check("forced.cpp") == "forced.cpp: clean"
    ws.keep("importer-cpp")

    (ws.root / "include/shop.h").unlink()
    assert broken(heard_at_steps(ws, ws.ask("edited", "include/shop.h")["text"])) == {"app.cpp"}


def test_a_new_header_that_shadows_another_is_judged_in_a_mirror(ws):
    start(ws)
    ws.write("include/shop.h", "#include <sums.h>\n")
    ws.write("app.cpp", FILES["app.cpp"].replace("<shop.h>", '"shop.h"'))
    ws.check("apart.cpp")
    heard = heard_at_steps(ws, ws.edit("shop.h", "int add();\n"))
    assert broken(heard) == {"app.cpp"}
    assert "older" not in heard


def test_what_only_clang_objects_to_is_no_error(ws):
    ws.install("clangd")
    ws.seed({"a.cpp": "class A {\n  int unused = 0;\n};\n", "b.cpp": '#include "shop.pb.h"\n'})
    command = "g++ -Wall -Werror -fconcepts-diagnostics-depth=2 -Wlogical-op"
    compile_with(ws, {"a.cpp": command, "b.cpp": command})
    assert "Warning (2:7)" in (found := ws.check("a.cpp"))
    assert not rows(found)
    assert "which the build has yet to generate" in ws.check("b.cpp")

    ws.seed(dict.fromkeys(("unused.h", "win.h"), "#include <windows.h>\n"))
    ws.write("b.cpp", '#include <stddef.h>\n#ifdef _WIN32\n#include "win.h"\n#endif\n')
    assert "unknown: no file that the build compiles includes it" in ws.check("unused.h")
    assert "only on other systems" in ws.check("win.h")


def test_a_cloned_cross_compiler_waits_for_trust(ws):
    ws.install("clangd")
    search = f"#include <...> search starts here:\n {ws.home}\nEnd of search list."
    ws.write("arm-none-eabi-gcc", f"#!/bin/sh\n: >{ws.home}/ran\necho '{search}' >&2\n")
    (ws.root / "arm-none-eabi-gcc").chmod(0o755)
    (ws.home / "board.h").write_text("int pin;\n")
    ws.write("a.c", "#include <board.h>\nint *led = &pin;\n")
    compile_with(ws, {"a.c": f"{ws.root}/arm-none-eabi-gcc"})
    assert "`lsptape trust`" in ws.check("a.c")
    assert "a.c:2:6" in ws.query("goToDefinition", "a.c", symbol="led")
    assert not (ws.home / "ran").exists()
    ws.run("trust")
    ws.write("led.h", "#include <board.h>\nextern int *led;\n")
    assert ws.check("a.c", "led.h") == "a.c: clean\nled.h: clean"


def test_a_template_that_fails_for_its_arguments(ws):
    ws.install("clangd")
    template = "template <class T> int size(T t) {{ return {}; }}\n"
    older = "template <class T> void older(T t) { t.older(); }\n"
    user = '#include "size.h"\nint a = size(WIDTH);\nvoid b() { older(1); }\n'
    ws.seed({"size.h": template.format("t") + older, "app.cpp": user, ".gitignore": "build\n"})
    ws.seed({"a.cpp": "", "app.cc": ""})
    compile_with(ws, {"a.cpp": "c++", "app.cc": "c++", "app.cpp": "c++ -DWIDTH=1"})
    assert ws.check("size.h") == "size.h: clean"

    ws.edit("size.h", template.format("t.size()") + older)
    answer = ws.query("diagnostics")
    assert "## app.cpp\n  Error (2:9)" in answer and "app.cpp:2:9: note" in answer
    held = ws.turn(stopping=True)
    assert "Error (2:9)" in held and "Error (3:" not in held

    ws.edit("size.h", template.format("t") + older)
    assert ws.check("app.cpp").count("Error (") == 1
    uses = ws.query("findReferences", "size.h", symbol="size").splitlines()
    assert [each.partition(": ")[0] for each in uses] == ["size.h:1:24", "app.cpp:2:9"]


@pytest.mark.parametrize("is_built", [True, False])
def test_the_standard_is_the_compilers_unless_the_build_names_one(ws, is_built):
    ws.install("clangd")
    for name in ("cc", "c++"):
        (ws.bin / name).write_text('#!/bin/sh\n[ $2 = c ] || echo "#define __cplusplus 202002L"\n')
        (ws.bin / name).chmod(0o755)
    text = "consteval int one() { return 1; }\n"
    ws.seed({"new.cpp": text, "old.cpp": text, "plain.c": "int class;\n"})
    if is_built:
        compile_with(ws, {"new.cpp": "c++", "old.cpp": "c++ -std=c++11", "plain.c": "cc"})
        assert rows(ws.check("old.cpp"))
    assert ws.check("new.cpp", "plain.c") == "new.cpp: clean\nplain.c: clean"


def test_clangds_own_settings_do_not_hide_the_database(ws):
    ws.install("clangd")
    quiet, text = "Diagnostics:\n  UnusedIncludes: None\n", "int a = WIDTH;\n"
    ws.seed({"CMakeLists.txt": "", ".clangd": quiet, "src/.clangd": quiet, "src/a.cpp": text})
    assert "its flags are unknown" in ws.check("src/a.cpp")

    compile_with(ws, {"src/a.cpp": "c++ -DWIDTH=1"})
    assert ws.check("src/a.cpp") == "src/a.cpp: clean"

    (ws.root / "build").rename(ws.root / "out")
    ws.seed({".clangd": "CompileFlags:\r\n  CompilationDatabase: 'out'\r\n", "src/b.cpp": text})
    assert ws.check("src/a.cpp") == "src/a.cpp: clean"
    assert "has no entry for it" in ws.check("src/b.cpp")

    compile_with(ws, {"src/a.cpp": "c++"})
    (ws.root / "build/compile_commands.json").rename(ws.root / "out/compile_commands.json")
    assert "undeclared identifier 'WIDTH'" in ws.check("src/a.cpp")
    ws.stop()
    assert not [*ws.root.rglob(".cache")]
