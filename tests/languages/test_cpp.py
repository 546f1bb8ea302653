"""C++ on the real clangd: the files that a header breaks, and no error that the build lacks."""

import json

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
    assert ws.check("a.c") == "a.c: clean"
