"""Seeded random edits to a project, judged by its compiler run from the command line."""

import json
import posixpath
import random
import re
import subprocess
import time
from collections import Counter

from tests.support.blocks import unfolded

ROW = re.compile(r"  Error \((\d+):\d+\) \[\w+\] ?(\S*): (.*)")
MARKER = re.compile(r"soak_\d+")
DEFINITION = re.compile(r"^((?:export )?(?:function|class|def) \w+)", re.MULTILINE)
PROGRAMS = {
    "typescript": ("typescript-language-server", "tsc"),
    "python": ("pyright-langserver", "pyright"),
}


class Soak:
    def __init__(self, ws, project, seed):
        self.ws, self.language, self.random = ws, project.language, random.Random(seed)
        self.files = {p: t for p, t in project.files.items() if p.endswith(self.language.suffix)}
        self.faults = {"stale": [], "false clean": [], "never delivered": []}
        self.tally = Counter()
        self._undo, self._heard = [], set()
        ws.install(*PROGRAMS[self.language.name])
        ws.seed(project.files)
        ws.query("diagnostics", next(iter(self.files)))
        self._known = self._identities(self._compile())

    def run(self, edits, per_checkpoint=10):
        for _ in range(edits // per_checkpoint):
            for _ in range(per_checkpoint - 1):
                self._edit(self.random.choice(["tool", "tool", "burst", "shell", "person"]))
                if self.random.random() < 0.3:
                    self._hear(self.ws.turn())
            self._checkpoint(*self._edit(self.random.choice(["tool", "shell"])))

    # Changes: each returns the new text of some files, None for one that goes.

    def _plant(self, path, marker):
        return {path: f"{self.files[path]}\n{self.language.error.format(marker)}\n"}

    def _shift(self, path, marker):
        return {path: f"{self.language.comment.format(marker)}\n" * 3 + self.files[path]}

    def _plant_several(self, path, marker):
        others = self.random.sample(sorted(self.files), 3)
        return {
            p: t for n, o in enumerate(others) for p, t in self._plant(o, f"{marker}{n}").items()
        }

    def _rename_definition(self, path, marker):
        found = list(DEFINITION.finditer(text := self.files[path]))
        end = self.random.choice(found).end() if found else None
        return {path: f"{text[:end]}_renamed{text[end:]}"} if end else self._shift(path, marker)

    def _move(self, path, marker):
        if "__init__" in path:
            return self._shift(path, marker)
        moved = posixpath.join(posixpath.dirname(path), f"moved{marker[5:]}{self.language.suffix}")
        return {path: None, moved: self.files[path]}

    def _change(self, how):
        marker = f"soak_{self.tally['edits']:04}0"
        path = self.random.choice(sorted(self.files))
        if how == "person":  # Breaks nothing, and nobody reports it.
            return self._shift(path, marker)
        if self._undo and self.random.random() < len(self._undo) / 5:
            return self._undo.pop()
        kinds = [self._plant, self._plant_several, self._shift, self._rename_definition, self._move]
        change = self.random.choice(kinds)(path, marker)
        self._undo.append({each: self.files.get(each) for each in change})
        return change

    def _edit(self, how):
        change = self._change(how)
        self.tally["edits"] += 1
        if how == "shell":
            self.ws.ask("shell_started")
        for path, text in change.items():
            if text is None:
                del self.files[path]
                (self.ws.root / path).unlink()
            else:
                self.files[path] = text
                self.ws.write(path, text)
        block = ""
        if how == "shell":
            block = self.ws.ask("shell_finished")["text"]
        elif how != "person":
            block = self.ws.ask("edited", *change, autodiag=how != "burst")["text"]
        return change, block, self._hear(block)

    # Judging

    def _hear(self, block):
        """Between checkpoints, only a planted error can be judged: by its marker."""
        rows, path = set(), None
        for text in unfolded(block).splitlines():
            path = text[3:] if text.startswith("## ") else path
            if row := ROW.match(text):
                rows.add(error := (path, int(row[1]), row[2]))
                planted = MARKER.search(row[3])
                if planted and planted[0] not in self._line(path, error[1]):
                    self.faults["stale"].append((self.tally["edits"], error))
        self.tally["delivered"] += len(rows)
        self._heard |= self._identities(rows)
        return rows

    def _checkpoint(self, change, block, rows):
        while True:  # A silent turn that did not run into its deadline has nothing under way.
            began = time.monotonic()
            turn = self.ws.turn()
            rows |= self._hear(turn)
            if not turn and time.monotonic() - began < 0.9:
                break
        errors, at = self._compile(), self.tally["edits"]
        broken = {path for path, _, _ in errors}
        self.faults["stale"] += [(at, row) for row in rows - errors]
        called_clean = [p for p in change if p not in block and "to come" not in block]
        sampled = self.random.sample(sorted(self.files), 3)
        called_clean += [p for p in sampled if "Error (" not in self.ws.check(p)]
        self.faults["false clean"] += [(at, path) for path in called_clean if path in broken]

        introduced = self._identities(errors) - self._known
        self.faults["never delivered"] += [(at, each) for each in introduced - self._heard]
        self.tally.update(checkpoints=1, introduced=len(introduced))
        self._known, self._heard = self._identities(errors), set()

    def _line(self, path, number):
        lines = self.files.get(path, "").split("\n")
        return lines[number - 1].strip() if number <= len(lines) else ""

    def _identities(self, errors):
        return {(path, code, self._line(path, line)) for path, line, code in errors}

    def _compile(self):
        ws, is_python = self.ws, self.language.name == "python"
        command = ["pyright", "--outputjson"] if is_python else ["tsc", "--pretty", "false"]
        output = subprocess.run(command, cwd=ws.root, env=ws.env, capture_output=True, text=True)
        if not is_python:
            found = re.findall(r"^(\S+)\((\d+),\d+\): error TS(\d+)", output.stdout, re.MULTILINE)
            return {(path, int(line), code) for path, line, code in found}
        return {
            (ws.places.identify(d["file"]), d["range"]["start"]["line"] + 1, d.get("rule", ""))
            for d in json.loads(output.stdout)["generalDiagnostics"]
            if d["severity"] == "error"
        }
