"""Files that a server would misjudge are unknown, with the cause, however they come up."""

import json

import pytest

from lsptape.recorder.languages import cmake, css, dockerfile, html, lua, yaml
from tests.languages.helpers import TYPESCRIPT_7, told
from tests.support.workspace import wait_until

TSCONFIG = '{"include": ["src"], "compilerOptions": {"paths": {"@/*": ["./src/*"]}, "types": []}}'
ALIASED = 'import { price } from "@/price";\nexport const due: string = price;\n'


@pytest.mark.parametrize("programs", [["typescript-language-server"], TYPESCRIPT_7], ids=["5", "7"])
def test_a_file_in_no_tsconfig(ws, programs):
    ws.install(*programs)
    ws.seed({"tsconfig.json": TSCONFIG, "src/price.ts": "export const price = 1;\n"})
    cause = "no tsconfig.json includes it"

    assert "Error" not in told(ws, "test/cold.ts", ALIASED, f"test/cold.ts ({cause})")
    assert ws.edit("test/a.ts", ALIASED) == f"[DIAGNOSTICS] Not checked: test/a.ts ({cause})."
    assert ws.query("diagnostics", "test/a.ts") == f"test/a.ts: unknown: {cause}"
    assert ws.check("test/a.ts") == f"test/a.ts: unknown: {cause}"
    assert "Error" not in ws.query("diagnostics")
    assert "Error" not in ws.turn()
    assert ws.turn() + ws.turn(stopping=True) == ""
    assert cause in ws.run("why", "test/a.ts").stdout

    ws.write("src/main.ts", 'import "../test/a";\n')
    assert "2322" in ws.check("test/a.ts")


TEMPLATES = {
    "chart/templates/quoted.yaml": 'name: "{{ .Release.Name }}"\n',
    "deploy.yaml": "{{- if .On }}\nname: x\n{{- end }}\n",
    "salt.yml": "a:\r\n  {% for n in names %}\r\n  - x\r\n  {% endfor %}\r\n",
    "compose.yml": "image: {{ project }}_web\n",
    "nested.yml": 'name: "{{ include "app.name" . }}"\n',
    "config/database.yml": "pool: <%= ENV.fetch('POOL') { 5 } %>\n",
    "roles/web/templates/tasks/a.yml": "port: {{ port }}\n",
    "django.html": "{% block body %}<script>let a = 1;</script>{% endblock %}\n",
    "data.html": "<script>let rows = {{ rows|safe }};</script>\n",
    "bar.html": '<p style="width: {{ done }}%"></p>\n',
    "go.html": "<p>{{ .Title }}</p>\n",
    "feed.json": '{"count": {{ site.posts | size }}}\n',
    "site.scss": '---\n---\n@import "minima";\n',
    "theme.css": "a { color: {{ colour }}; }\n",
    "templates/start.sh": "{% if debug %}\nset -x\n{% endif %}\n",
}
OTHER_DIALECTS = {
    "shebang.sh": "#!/usr/bin/env zsh\nprint ${(U)name}\n",
    "sourced.sh": "autoload -U compinit\nfor x (a b) print $x\n",
    "tailwind.css": '@import "tailwindcss" source(none);\n',
    "important.scss": "a { @apply p-2 #{!important}; }\n",
    "variables.css": "$wide: 1px;\na { width: $wide; }\n",
    "modules.html": '<script type="module">let a</script><script type="module">let a</script>\n',
}
SOUND = {
    "project.json": '{"name": "shop"} // For Nx.\n',
    "suffix.css": 'a[href$="x"], a[id$=y] { content: "$b"; }\n',
    "stack.yaml": "a: !Ref b\nc: !Rain::Embed d\ne: !GetAtt [f, g]\nh: !reference [.i, j]\n",
    "mkdocs.yml": "a: !!python/name:material.emoji.to_svg\nb: !!python/object/apply:c {d: e}\n",
    "rules.yml": 'a: "{{ $b }}"\nc: &c |\n  {{ range .D }}\n\n  {% e %}\n# f: {{ g }}\nh: *c\n',
    "app.css": "@tailwind base;\n@theme { --a: 1; }\na { @apply hover:p-2; composes: b; }\n",
    "quoted.css": 'a { content: "{{ b }}"; } /* {% c %} */\n',
    "messages.json": '{"hello": "Hello, {{name}}"}\n',
    "tsconfig.app.json": '{\n// Why.\n"$schema": "https://example.invalid/s", "files": [],\n}\n',
    "packages/typescript-config/base.json": "{ /* Why. */ }\n",
}
BROKEN = {
    ".github/workflows/ci.yml": "name: ${{ github.ref }}\nname: twice\n",
    "site.yml": "- hosts: all\n  vars:\n    path: {{ home }}/bin\n",
    "roles/web/tasks/main.yml": "- file:\n    path: {{ home }}/bin\n",
    "chart/values.yaml": 'a: "{{ .Release.Name }}"\na: !Ref twice\n',
    "package.json": '{"a": "{{ b }}",}\n',
    "doubled.json": '{{"a": {"b": 1}}\n',
    "typo.css": "@aply p-2;\n",
    "vue.html": '<script>let a = { template: "<p>{{ b }}</p>" }; const = ;</script>\n',
    "bin/deploy": "#!/bin/sh\nif true; then\n",
}


def test_what_is_judged_among_templates_and_dialects(ws):
    ws.install("yaml-language-server", "bash-language-server", "shellcheck")
    ws.install(*(f"vscode-{each}-language-server" for each in ("css", "html", "json")))
    ws.configure("rules.json", {"check_timeout_ms": 90_000})
    files = TEMPLATES | OTHER_DIALECTS | SOUND | BROKEN
    ws.seed(files | {"chart/Chart.yaml": "name: demo\n"})

    rows = ws.check(*files).splitlines()
    assert {row[3:] for row in rows if row.startswith("## ")} == BROKEN.keys()
    verdicts = dict(row.split(": ", 1) for row in rows if not row.startswith(("## ", " ")))
    assert {path for path in verdicts if verdicts[path] == "clean"} == SOUND.keys()
    assert {path for path in verdicts if "is a template" in verdicts[path]} == TEMPLATES.keys()
    assert all(verdicts[path].startswith("unknown: it ") for path in OTHER_DIALECTS)


@pytest.mark.parametrize(
    "unclosed", ["{{a ", '\\"', "/* ", ": | ", "<script ", "@import ", "@media ", "@apply "]
)
def test_a_line_of_unclosed_openings_is_no_template(unclosed):
    """Read anew from each opening, it would take hours."""
    text = '"{{" a "' + unclosed * 100_000
    assert [each.exclusion("/", "a.css", text) for each in (css, html, yaml)] == [None] * 3


@pytest.mark.parametrize(
    ("language", "path", "text", "is_judged"),
    [
        (cmake, "config.cmake", "#cmakedefine A\nint a;\n", False),
        (cmake, "ShopConfig.cmake", "@PACKAGE_INIT@\n", False),
        (cmake, "version.cpp.cmake", 'auto v = "${V}";\n', False),
        (cmake, "ios.toolchain.cmake", 'set(A "\n@A@" [=[@B@]=]) # @C@\n', True),
        (dockerfile, "Dockerfile.java", "class Dockerfile {}\n", False),
        (dockerfile, "Dockerfile.java", "FROM scratch\n", True),
        (lua, "typed.lua", "--!strict\nlocal a: number = 1\n", False),
        (lua, "game/src/a.lua", "a += 1\n", False),
        (lua, "plain.lua", "a += 1\n", True),
    ],
)
def test_a_name_that_two_kinds_of_file_share(tmp_path, language, path, text, is_judged):
    (tmp_path / "game").mkdir()
    (tmp_path / "game/.luaurc").touch()
    assert (language.exclusion(str(tmp_path), path, text) is None) == is_judged


def test_lua_of_an_unknown_version_is_clean_and_its_config_is_left_alone(ws):
    ws.install("lua-language-server")
    config = '{"workspace.checkThirdParty": "Apply"}'
    ws.seed({"jit.lua": "return 1ULL\n", "game/.luarc.json": config})
    ws.seed({"game/main.lua": "function love.load() end\n"})
    assert ws.check("jit.lua", "game/main.lua") == "jit.lua: clean\ngame/main.lua: clean"
    ws.write("game/main.lua", "function love.load() end\nlocal = 1\n")
    assert "Error (2:" in ws.check("game/main.lua")
    assert ws.read("game/.luarc.json") == config


def test_the_push_for_a_file_that_becomes_a_template_is_no_result(ws):
    ws.install("yaml-language-server")
    ws.write("a.yaml", "name: x\n")
    assert ws.check("a.yaml") == "a.yaml: clean"

    assert "is a template" in told(ws, "a.yaml", TEMPLATES["deploy.yaml"], "is a template")
    wait_until(
        lambda: any(
            e.message.get("params", {}).get("diagnostics") for e in ws.events("received") if e.path
        )
    )
    assert ws.turn() + ws.turn(stopping=True) == ""
    assert "Error (2:1)" in told(ws, "a.yaml", "a: 1\na: twice\n", "unique")


def test_a_c_file_is_judged_only_with_its_flags(ws):
    ws.install("clangd")
    source = "int version(void) { return VERSION; }\n"
    ws.seed({"Makefile": "CFLAGS = -DVERSION=1\n", "a.c": source, "win.c": "#include <io.h>\n"})
    assert "unknown without a compile_commands.json" in ws.check("a.c")

    entry = {"directory": str(ws.root), "file": "a.c", "command": "cc -DVERSION=1 -c a.c"}
    ws.write("build/compile_commands.json", json.dumps([entry]))
    assert ws.check("a.c") == "a.c: clean"
    assert ws.check("win.c") == "win.c: unknown: compile_commands.json has no entry for it"
    assert "a.c:1:5" in ws.query("goToDefinition", "a.c", 1, 5)


def test_a_header_may_rely_on_what_its_includer_declares(ws):
    ws.install("clangd")
    main = '#include "types.h"\n#include "rates.h"\n'
    ws.seed({"main.c": main, "types.h": "typedef int money;\n", "rates.h": "money rate(void);\n"})
    assert "rates.h: unknown: it uses names" in ws.check("rates.h")
    assert "Error" not in ws.edit("rates.h", "money tax(void);\n") + ws.turn()

    assert "Error (1:" in told(ws, "rates.h", "int tax = ;\n", "Error")
    assert "Error (1:" in told(ws, "types.h", "typedef cents money;\n", "cents")
