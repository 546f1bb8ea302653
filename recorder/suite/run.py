"""`run`: a suite in any language, with its servers recorded or served."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from ...replay.cassette.format import SUFFIX, Cassette
from ...replay.errors import LsptapeError, UsageError
from ...replay.render.text import plural
from ...replay.testing.matching import fingerprint
from ...replay.testing.modes import records
from ...replay.testing.playback import Options
from ...replay.testing.recording import read_recordings
from ..client.places import Places
from .player import ServerPlayer
from .stand_in import STAND_INS

if TYPE_CHECKING:
    from ...replay.cassette.masking import Machine
    from .recorder import ServerRecorder

_MAX_LINES = 20
_ADVICE = "if the change is meant, record again with --mode rewrite"


class SuiteRun:
    def __init__(
        self, folder: Path, mode: str, options: Options, machine_at: Callable[[Places], "Machine"]
    ) -> None:
        self._folder, self._mode, self._options = folder, mode, options
        self._machine_at = machine_at

    def run(self, programs: list[str], command: list[str], require_played: bool) -> int:
        """Returns the suite's exit status, or 1 after a miss."""
        names = {Path(program).name: program for program in programs}
        if len(names) < len(programs) or "" in names:
            raise UsageError("each --server must be a program with a name of its own")
        with ExitStack() as stack:
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="lsptape-run-")))
            env, stand_ins = dict(os.environ), {}
            for name, program in names.items():
                stand_ins[name] = stack.enter_context(closing(self._stand_in(name, program)))
                _write_script(script := scratch / _place(program), stand_ins[name].command)
                env[f"LSPTAPE_SERVER_{re.sub(r'[^A-Z0-9]', '_', name.upper())}"] = str(script)
            env["LSPTAPE_SERVER"] = str(scratch / _place(programs[0]))
            env["PATH"] = os.pathsep.join([str(scratch / STAND_INS), env.get("PATH", os.defpath)])
            status = _run_forwarding_signals(command, env)
            failed = [
                self._report(name, each, require_played)
                if isinstance(each, ServerPlayer)
                else self._keep(name, each, status)
                for name, each in stand_ins.items()
            ]
        return 1 if any(failed) else status

    def _cassettes(self, name: str) -> list[Path]:
        own = re.compile(rf"{re.escape(name)}-[0-9a-f]{{8}}(?:-\d+)?{SUFFIX}")
        return sorted(path for path in self._folder.glob("*") if own.fullmatch(path.name))

    def _stand_in(self, name: str, program: str) -> "ServerPlayer | ServerRecorder":
        if not records(self._mode, bool(cassettes := self._cassettes(name))):
            return ServerPlayer(cassettes, self._options)
        from .recorder import ServerRecorder

        if not (found := shutil.which(program)):
            raise UsageError(f"cannot record {program}: there is no such program")
        return ServerRecorder([os.path.abspath(found)], self._machine_at)

    def _report(self, name: str, player: ServerPlayer, require_played: bool) -> bool:
        """Says what did not match, and returns whether there was any."""
        player.close()
        lines = [miss.removeprefix("lsptape serve: ") for miss in player.take_misses()]
        lines += player.pool.unplayed() if require_played else []
        for line in lines[:_MAX_LINES]:
            _say(f"{name}: {line}")
        if lines:
            more = f"{len(lines) - _MAX_LINES} more are not shown; " * (len(lines) > _MAX_LINES)
            _say(f"the suite does not match the cassettes in {self._folder}; {more}{_ADVICE}")
        elif not player.starts:
            _say(_never_started(name))
        return bool(lines)

    def _keep(self, name: str, recorder: "ServerRecorder", status: int) -> bool:
        """Writes the cassettes, and returns whether that failed."""
        from .recorder import replace_cassettes

        old = self._cassettes(name)
        if status and old:
            _say(
                f"the suite failed, so the cassettes of {name} in {self._folder} stay as they were"
            )
            return False
        try:
            if not (drafts := recorder.drafts()):
                _say(_never_started(name))
                return False
            replace_cassettes(old, dict(zip(self._names(name, drafts), drafts, strict=True)))
        except LsptapeError as error:
            _say(f"cannot keep the recordings of {name}: {error}")
            return True
        caveat = "; the suite failed, so they may not be all that it needs" * bool(status)
        _say(f"recorded {plural(len(drafts), 'start')} of {name} in {self._folder}{caveat}")
        return False

    def _names(self, name: str, drafts: list[Path]) -> list[Path]:
        """A cassette is named after what its client asked, so that it keeps its name."""
        paths, taken = [], Counter[str]()
        for draft in drafts:
            (recording,) = read_recordings(Cassette(draft))
            asked = {
                fingerprint([each.method, each.parameters, each.texts.get(each.path or "")])
                for each in recording.exchanges
            }
            arguments = fingerprint([Path(word).name for word in recording.command[1:]])
            stem = f"{name}-{zlib.crc32(b''.join([arguments, *sorted(asked)])):08x}"
            taken[stem] += 1
            paths.append(self._folder / (stem + f"-{taken[stem]}" * (taken[stem] > 1) + SUFFIX))
        return paths


def _place(program: str) -> Path:
    """Where a program's stand-in goes. One given by its path, as an interpreter, hides no other."""
    return Path("exported" if "/" in program else STAND_INS, Path(program).name)


def _write_script(path: Path, command: list[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n'))
    path.chmod(0o700)


def _run_forwarding_signals(command: list[str], env: dict[str, str]) -> int:
    """Returns the exit status as a shell would. The command itself is never a stand-in."""
    program = shutil.which(command[0]) or command[0]
    try:
        suite = subprocess.Popen([program, *command[1:]], env=env)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None

    def forward(number: int, _: object) -> None:
        if number != signal.SIGINT or not os.isatty(0):  # A terminal has sent it to both.
            suite.send_signal(number)

    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, forward)
    status = suite.wait()
    return status if status >= 0 else 128 - status


def _never_started(name: str) -> str:
    return f"the suite never started {name} from PATH; if it has its own, give it $LSPTAPE_SERVER"


def _say(sentence: str) -> None:
    print(f"lsptape run: {sentence}", file=sys.stderr)
