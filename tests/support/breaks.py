"""Seeded edits that are likely to break other files. None moves a line, so errors keep theirs."""

import re
from collections import Counter, defaultdict
from pathlib import PurePosixPath
from typing import NamedTuple

COMMENT = re.compile(r"^\s*(?://|#|/?\* ).*", re.MULTILINE)
PACKAGE_ROOTS = {"__init__", "lib", "main", "mod"}


class Syntax(NamedTuple):
    """Each pattern's first group is a name. A second is the text that the edit replaces."""

    definition: str
    parameters: str
    annotation: str
    new_parameter: str
    new_type: str
    files_are_modules: bool = True


TYPESCRIPT = Syntax(
    r"^export (?:async )?(?:function|const|class|interface|type) (\w+)",
    r"^export (?:async )?function (\w+)(?:<[^()]*>)?\(()",
    r"^  (?:readonly )?(\w+)\??: (string|number|boolean);",
    "added: symbol, ",
    "symbol",
)
PYTHON = Syntax(
    r"^(?:async def|def|class) (\w+)",
    r"^(?:async )?def (\w+)\(()",
    r"^ *(?:async )?def (\w+)\(.*\) -> (str|int|bool):",
    "added: bytes, ",
    "bytes",
)
GO = Syntax(
    r"^(?:func|type) (?:\(.*?\) )?([A-Z]\w*)",
    r"^func (?:\(.*?\) )?([A-Z]\w*)\(()(?=\)|\w+ )",
    r"^\t([A-Z]\w*) +(string|bool|u?int\d*)$",
    "added chan int, ",
    "complex64",
    files_are_modules=False,
)
RUST = Syntax(
    r"^ *pub(?:\(crate\))? (?:const )?(?:fn|struct|enum|trait) (\w+)",
    r"^ *pub(?:\(crate\))? fn (\w+)\((?:&(?:mut )?self, |(?=\w+:|\)))()",
    r"^ *pub(?:\(crate\))? fn (\w+)\(.*\) -> (usize|bool) \{",
    "_added: char, ",
    "char",
)


class Edit(NamedTuple):
    path: str
    title: str
    texts: dict  # None for a file that goes.
    undo: dict


class Breaks:
    """Picks among the names that just one file defines and some other file uses."""

    def __init__(self, checkout, paths, syntax, random):
        self.checkout, self.syntax, self.random = checkout, syntax, random
        texts = {path: checkout.original(path) for path in sorted(paths)}
        users = Counter(
            word
            for text in texts.values()
            for word in set(re.findall(r"\w{5,}", COMMENT.sub("", text)))
        )

        def sites(pattern):
            by_name = defaultdict(list)
            for path, text in texts.items():
                for match in re.finditer(pattern, text, re.MULTILINE):
                    by_name[match[1]].append((path, match))
            return [at[0] for name, at in by_name.items() if len(at) == 1 and users[name] > 1]

        definitions = sites(syntax.definition)
        modules = {path: None for path, _ in definitions if self._can_go(path, texts)}
        kinds = [
            (self._rename, definitions),
            (self._rename, definitions),
            (self._add_parameter, sites(syntax.parameters)),
            (self._change_type, sites(syntax.annotation)),
            (self._remove, list(modules.items())),
        ]
        self._kinds = [(make, places) for make, places in kinds if places]

    def pick(self, avoid=()):
        while True:
            make, places = self.random.choice(self._kinds)
            path, match = self.random.choice(places)
            if path not in avoid:
                title, texts = make(path, match)
                undo = {each: self.checkout.original(each) for each in texts}
                return Edit(path, title, texts, undo)

    def _can_go(self, path, paths):
        """Not a package's root, nor the last of its files: that would fail the build's set-up."""
        file = PurePosixPath(path)
        beside = [p for p in paths if p.rpartition("/")[0] == path.rpartition("/")[0]]
        return file.stem not in PACKAGE_ROOTS and sum("test" not in p for p in beside) > 1

    def _rename(self, path, match):
        text = re.sub(rf"\b{match[1]}\b", f"{match[1]}2", match.string)
        return f"rename {match[1]} in {path}", {path: text}

    def _add_parameter(self, path, match):
        text = _replace(match, self.syntax.new_parameter)
        return f"add a parameter to {match[1]} in {path}", {path: text}

    def _change_type(self, path, match):
        text = _replace(match, self.syntax.new_type)
        return f"make {match[1]} a {self.syntax.new_type} in {path}", {path: text}

    def _remove(self, path, _):
        if not self.syntax.files_are_modules or self.random.random() < 0.5:
            return f"delete {path}", {path: None}
        file = PurePosixPath(path)
        moved = str(file.with_name(f"moved_{file.name}"))
        return f"move {path} to {moved}", {path: None, moved: self.checkout.original(path)}


def _replace(match, text):
    return match.string[: match.start(2)] + text + match.string[match.end(2) :]
