"""Rust's part in a move. rust-analyzer takes one for the renaming of a module, and no more."""

import posixpath

from ....replay.model.paths import holds
from ...lsp.refactoring import CannotMove, Move, Refactoring

# Cargo finds the files in these folders by itself.
_TARGET_FOLDERS = ("bin", "examples", "tests", "benches")


class RustRefactoring(Refactoring):
    def companions(self, move: Move) -> dict[str, str]:
        """A module is its file and the folder of the same name."""
        (folder, name), (new_folder, new_name) = map(posixpath.split, (move.old, move.new))
        if name in ("mod.rs", "lib.rs", "main.rs", "build.rs", "src") or new_name == "mod.rs":
            raise CannotMove("cargo and rustc find a crate's or a folder's own file by its name")
        if folder != new_folder:
            raise CannotMove(
                "rust-analyzer cannot give a module another parent. Rename it within its folder"
            )
        old, new = move.old.removesuffix(".rs"), move.new.removesuffix(".rs")
        if posixpath.basename(folder) in _TARGET_FOLDERS and old != move.old:
            return {}
        if not posixpath.basename(new).isidentifier():
            raise CannotMove(f"`{posixpath.basename(new)}` cannot be the name of a module")
        if old == move.old:
            return {f"{old}.rs": f"{new}.rs"} if f"{old}.rs" in move.files else {}
        return {old: new} if any(holds(old, path) for path in move.files) else {}
