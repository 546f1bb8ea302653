"""A small project for each server of test_more_languages.py."""

from typing import NamedTuple

from tests.languages import projects
from tests.languages.projects import Project


class Break(NamedTuple):
    """A change to `path`, or its deletion, after which the project's first file has `error`."""

    path: str
    change: tuple[str, str] | None
    error: str


MEASURE = {"": {"symbol": "measure"}}
_TSCONFIG = (
    '{ "compilerOptions": { "strict": true, "module": "preserve", "target": "es2022", '
    '"skipLibCheck": true, "types": [], "lib": ["es2022"] } }\n'
)
# A component reaches the changed module only through another.
_MODULES = {
    "src/index.ts": 'export * from "./maths";\n',
    "src/maths.ts": "export function square(n: number) {\n  return Number(n) ** 2;\n}\n",
    "tsconfig.json": _TSCONFIG,
}
_SCRIPT = """\
import { square } from "./index";

function measure(side: number): number {
  return square(side);
}
"""
SQUARE_OF_TEXT = Break("src/maths.ts", ("n: number", "n: string"), "Argument of type 'number'")

DENO = projects.TYPESCRIPT._replace(
    files={
        "src/shapes.ts": projects.TYPESCRIPT.files["src/shapes.ts"].replace("maths", "maths.ts")
        + "console.log(Deno.pid);\n",
        "src/maths.ts": _MODULES["src/maths.ts"],
        "deno.json": "{}\n",
    }
)

SVELTE = Project(
    {"src/Tile.svelte": f'<script lang="ts">\n{_SCRIPT}</script>\n\n<p>{{measure(2)}}</p>\n'}
    | _MODULES,
    ("measure(2)", "measur(2)"),
    "Error (9:5)",
    {"": {"line": 4, "symbol": "measure"}},
)

ASTRO = Project(
    {"src/Tile.astro": f"---\n{_SCRIPT}---\n\n<p>{{measure(2)}}</p>\n"} | _MODULES,
    ("measure(2)", "measur(2)"),
    "Error (9:5)",
    {"": {"line": 4, "symbol": "measure"}},
)

LUA = Project(
    {
        "shapes.lua": 'local maths = require("maths")\n\n'
        + projects.LUA.files["shapes.lua"].replace("side * side", "maths.square(side)"),
        "maths.lua": "local M = {}\n\nfunction M.square(n)\n  return 4\nend\n\nreturn M\n",
    },
    ("print(", "prnt("),
    "Warning (8:1)",
    MEASURE,
)

PROTOBUF = Project(
    {
        "shapes.proto": """\
syntax = "proto3";

import "units.proto";

// The size of a tile.
message Measure {
  Unit unit = 1;
}

message Tile {
  Measure side = 1;
}
""",
        "units.proto": 'syntax = "proto3";\n\nmessage Unit {}\n',
        "buf.yaml": "version: v2\n",
    },
    ("Measure side", "Measur side"),
    "Error (11:3)",
    {"": {"line": 11, "symbol": "Measure"}},
)

MARKDOWN = Project(
    {
        "shapes.md": "# Shapes\n\n## measure\n\nSee [[#measure]] and [the units](units.md).\n",
        "units.md": "# Units\n",
    },
    ("units.md", "unit.md"),
    "Warning (5:34)",
    {"": {"line": 5, "character": 10}, "rename": {"line": 3, "character": 5}},
)

TOML = Project(
    {"shapes.toml": "[tile]\nmeasure = 2\nside = 1\n"},
    ("side", "measure"),
    "Error (3:1)",
    {"": {"line": 2, "character": 2}},
)

DOCKERFILE = Project(
    {"Dockerfile": "FROM scratch AS measure\n\nFROM scratch\nCOPY --from=measure /a /a\n"},
    ("COPY", "COPI"),
    "Error (4:1)",
    {"": {"line": 4, "symbol": "measure"}},
)

CMAKE = Project(
    {"CMakeLists.txt": 'if(MEASURE)\n  message("measured")\nendif()\n'},
    ("endif()\n", ""),
    "Error (1:1)",
    {"": {"line": 2, "symbol": "message"}},
)

FORTRAN = Project(
    {
        "shapes.f90": """\
module shapes
  implicit none
contains
  !> The area of a tile.
  integer function measure(side)
    integer, intent(in) :: side
    measure = side * side
  end function measure
  subroutine show()
    print *, measure(2)
  end subroutine show
end module shapes
"""
    },
    ("integer, intent(in) :: side", "integer, intent(in) :: sid"),
    "Error (6:28)",
    {"": {"line": 10, "symbol": "measure"}},
)

JUST = Project(
    {"justfile": "measure:\n  echo 4\n\nshow: measure\n  echo done\n"},
    ("show: measure", "show: measur"),
    "Error (4:7)",
    {"": {"line": 4, "symbol": "measure"}},
)
