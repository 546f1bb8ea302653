"""For each language, the smallest project with an error that any of its servers should report."""

from lsptape.recorder.languages.spec import ServerSpec, extension

# The error is in the first file.
_PROJECTS = (
    {"planted.ts": 'export const count: number = "one";\n'},
    {"Planted.vue": "<template>\n  <p v-if></p>\n</template>\n"},
    {"planted.py": "print(undefined_name)\n"},
    {
        "planted.go": 'package planted\n\nvar Count int = "one"\n',
        "go.mod": "module planted\n\ngo 1.18\n",
    },
    {
        "src/lib.rs": 'pub fn count() -> u32 {\n    "one"\n}\n',
        "Cargo.toml": '[package]\nname = "planted"\nversion = "0.1.0"\n\n[workspace]\n',
    },
    {"planted.json": '{ "count": }\n'},
    {"planted.html": "<style>p { color: }</style>\n"},
    {"planted.css": "p { color: }\n"},
    {"planted.yaml": "count: 1\ncount: 2\n"},
    {"planted.sh": "#!/bin/sh\nif true; then\n"},
    {"planted.c": "int count(void) { return undefined_name; }\n"},
)
# A syntax error in most languages.
_GIBBERISH = ') ] } = = ( "\n'


def planted_project(spec: ServerSpec) -> tuple[dict[str, str], bool]:
    """Its files, and whether a server that finds nothing in them is certainly at fault."""
    for suffix in spec.languages:
        for files in _PROJECTS:
            if extension(next(iter(files))) == suffix:
                return files, True
    return {f"planted{next(iter(spec.languages))}": _GIBBERISH}, False
