"""A Rust file that cargo does not build is unknown, with the cause, and never covered."""

from tests.live.test_rust import configure, seed, warm

WRONG = 'pub fn f() -> u32 {\n    "s"\n}\n'
MANIFEST = """\
[package]
name = "shop"
edition = "2021"
[features]
default = ["usual"]
usual = ["on"]
on = []
off = []
[[test]]
name = "gated"
required-features = ["on", "off"]
[[example]]
name = "demo"
path = "./examples/show.rs"
required-features = ["off"]
[[test]]
name = "plain"
required-features = ["on"]
[workspace]
"""
MODULES = '#[cfg(feature = "off")]\npub mod off;\npub mod inner;\npub mod items;\npub mod part;\n'
BUILT = {
    "src/lib.rs": MODULES,
    "src/part.rs": f"#[cfg(any())]\n{WRONG}pub fn g() {{}}\n",
    "tests/plain.rs": "mod common;\n",
    "tests/common/mod.rs": "",
}
UNBUILT = {
    "src/orphan.rs": (WRONG, "in no crate"),
    "src/off.rs": (WRONG, "in no crate"),
    "src/inner.rs": (f"//! Why.\n#![cfg(any())]\n{WRONG}", "`cfg` that is off"),
    "src/items.rs": (f"// Why.\r\n#[inline]\r\n#[cfg(any())]\r\n{WRONG}", "all its code"),
    "tests/top.rs": (f'#![cfg(feature = "off")]\n{WRONG}', "all its code"),
    "tests/gated.rs": ("mod common;\nmod own;\nuse shop::off::f;\n", "are off: off"),
    "tests/own/mod.rs": (WRONG, "are off: off"),
    "examples/show.rs": ("fn main() {}\n", "are off: off"),
    "stray/src/lib.rs": (WRONG, "in no crate"),
}
FILES = BUILT | {path: text for path, (text, _) in UNBUILT.items()} | {"Cargo.toml": MANIFEST}


def test_files_that_cargo_does_not_build(ws):
    seed(ws, FILES | {"stray/Cargo.toml": '[package]\nname = "stray"\n'}, members=())
    warm(ws, "src/lib.rs")

    ws.edit("src/lib.rs", MODULES + "pub fn new() {}\n")
    listing = ws.query("diagnostics")
    assert f"Covered: {len(BUILT)} rust files." in listing
    for path, (_, cause) in UNBUILT.items():
        assert any(path in row and cause in row for row in listing.splitlines()), listing
        verdict = ws.check(path)
        assert verdict.startswith(f"{path}: unknown: ") and cause in verdict

    ws.edit("src/lib.rs", MODULES.replace("pub mod part", "pub mod orphan"))
    listing = ws.query("diagnostics")
    assert "## src/orphan.rs" in listing
    assert "src/off.rs, src/part.rs, stray/src/lib.rs: it is in no crate" in listing


def test_features_in_lsp_json_take_a_target_in_and_type_errors_stay_cargos(ws):
    seed(ws, FILES | {"src/off.rs": "pub fn f() {}\n"}, members=())
    configure(ws, {"cargo": {"features": ["off"]}})
    warm(ws, "src/lib.rs")

    assert ws.check("examples/show.rs") == "examples/show.rs: clean"
    assert "[rustc] E0308" in ws.check("tests/own/mod.rs")
