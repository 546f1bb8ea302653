"""Whose a change is, what it is owed, and when a stop is held: through the daemon."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from tests.support.blocks import unfolded
from tests.support.workspace import wait_until

SALT, PEPPER = "b.txt: nothing has salt", "d.txt: nothing has pepper"
OLD = "b.txt: old (already there)"
SUB, OTHER = {"agent": "sub"}, {"session": "other"}


@pytest.fixture
def ws(ws):
    """b.txt needs a.txt, and d.txt needs c.txt."""
    ws.script()
    ws.configure("rules.json", {"turn_timeout_ms": 20000})
    ws.seed(
        {
            "a.txt": "HAS salt\n",
            "b.txt": "NEEDS salt\nERROR old\n",
            "c.txt": "HAS pepper\n",
            "d.txt": "NEEDS pepper\n",
            "e.txt": "fine\n",
        }
    )
    for name, value in {"user.name": "test", "user.email": "test@example.invalid"}.items():
        ws.git("config", name, value)
    ws.git("checkout", "-b", "main")
    ws.git("add", ".")
    ws.git("commit", "-m", "first")
    return ws


def rows(block):
    found, path = [], None
    for line in unfolded(block).splitlines():
        path = line[3:] if line.startswith("## ") else path
        found += [f"{path}: {line.partition(': ')[2]}"] if line.startswith("  ") else []
    return found


def warm(ws, **who):
    ws.check("e.txt", **who)
    ws.turn(**who)


def swept(ws, session="default", **who):
    """Waits until nothing is owed. What `diagnostics` lists is left unconfirmed, so unheard."""
    answer = ws.query("diagnostics", confirm=False, session=session, **who)
    assert "Not covered yet" not in answer
    ws._connection.close()
    calls = {each.call for each in ws.events("offered", session) if each.channel == "query"}
    if rows(answer):
        wait_until(lambda: max(calls) in {each.call for each in ws.events("abandoned", session)})
    return answer


def news(ws, **who):
    """What a step brings once every check has ended."""
    swept(ws, **who)
    return rows(ws.turn(**who))


def heard_after_a_step(ws):
    return rows(ws.turn()) + news(ws)


@contextmanager
def stalled(ws):
    """Keeps every sweep open meanwhile: the server does not answer for b.txt and d.txt."""
    marks = [ws.root / ".git" / f"{name}.stall" for name in ("b.txt", "d.txt")]
    for mark in marks:
        mark.touch()
    yield
    for mark in marks:
        mark.unlink()
    ws.check("e.txt")  # This interrupts the sweep, which then asks again.


def held_for(ws, **who):
    swept(ws, **who)
    return rows(ws.turn(stopping=True, **who))


def edit(ws, path, text, **who):
    ws.ask("announce", path, **who)
    return rows(ws.edit(path, text, **who))


def start(ws, command_id="1", **who):
    ws.ask("shell_started", command_id=command_id, **who)


def finish(ws, command="./script", command_id="1", **who):
    return rows(ws.ask("shell_finished", command_id=command_id, command=command, **who)["text"])


def notice(ws, **who):
    """Has the daemon take in what has changed, and ends no tool."""
    ws.ask("read", "notes.md", **who)


def run_git(ws, *commands):
    start(ws)
    for command in commands:
        subprocess.run(["git", *command.split()], cwd=ws.root, env=ws.env, capture_output=True)
    return finish(ws, " && ".join(f"git {command}" for command in commands))


def branch(ws, files):
    ws.git("checkout", "-b", "side")
    for path, text in files.items():
        ws.write(path, text)
    ws.git("commit", "-am", "side")
    ws.git("checkout", "main")


def kill(ws):
    daemon = psutil.Process(ws.ask("status")["data"]["pid"])
    os.kill(daemon.pid, signal.SIGKILL)
    ws._connection.close()
    wait_until(lambda: not daemon.is_running() or daemon.status() == psutil.STATUS_ZOMBIE)


def keep(ws, name, session="default"):
    ws.keep(f"scripted-{name}", session)


# Whose a change is


def test_an_edit_is_its_agents_and_stays_so(ws):
    warm(ws)
    assert edit(ws, "a.txt", "fine\n", **SUB) == []
    assert news(ws) == []
    assert news(ws, **SUB) == [SALT]
    assert edit(ws, "b.txt", "\nNEEDS salt\nERROR old\n", **SUB) == [SALT, OLD]
    keep(ws, "owner-edit")


def test_a_persons_save_is_nobodys_and_starts_no_sweep(ws):
    warm(ws)
    ws.check("b.txt")
    ws.write("a.txt", "fine\n")
    assert news(ws) == []
    assert ws.events("swept") == []
    assert edit(ws, "c.txt", "fine\n") == []
    assert held_for(ws) == [PEPPER]
    keep(ws, "owner-person")


def test_a_save_after_an_edit_leaves_its_errors_uncertain(ws):
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", "HAS salt\nHAS more\n")
        ws.write("a.txt", "HAS more\n")
        notice(ws)
    assert news(ws) == [SALT]
    assert held_for(ws) == []
    keep(ws, "owner-saved-after")


def test_a_save_between_two_edits_leaves_their_errors_uncertain(ws):
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", "HAS salt\nHAS more\n")
        ws.write("a.txt", "HAS more\n")
        edit(ws, "a.txt", "HAS most\n")
    assert news(ws) == [SALT]
    assert held_for(ws) == []
    keep(ws, "owner-saved-between")


def test_a_command_owns_what_changes_while_it_runs(ws):
    warm(ws)
    ws.check("a.txt")
    start(ws)
    ws.write("a.txt", "half\n")
    notice(ws)
    ws.write("a.txt", "ERROR new\n")
    assert finish(ws) == ["a.txt: new"]
    assert sorted(held_for(ws)) == ["a.txt: new", SALT]
    keep(ws, "owner-command")


@pytest.mark.parametrize("name", ["agents", "sessions"])
def test_overlapping_commands_both_hear_and_neither_is_held(ws, name):
    second = SUB if name == "agents" else OTHER
    warm(ws)
    warm(ws, **second)
    start(ws)
    start(ws, **second)
    ws.write("a.txt", "ERROR new\n")
    for who in (second, {}):
        assert finish(ws, **who) == ["a.txt: new"]
        assert news(ws, **who) == [SALT]
    assert held_for(ws) == held_for(ws, **second) == []
    keep(ws, f"owner-overlapping-{name}")


def test_an_uncertain_error_that_does_not_fit_comes_at_the_next_turn(ws):
    ws.configure("rules.json", {"turn_timeout_ms": 20000, "max_per_delivery": 1})
    warm(ws)
    start(ws)
    start(ws, **SUB)
    ws.write("a.txt", "fine\n")
    ws.write("c.txt", "fine\n")
    assert finish(ws) == []
    assert sorted(news(ws) + rows(ws.turn())) == [SALT, PEPPER]
    keep(ws, "owner-uncertain-and-cut")


@pytest.mark.parametrize("name", ["agent", "session"])
def test_anothers_edit_during_a_command_is_not_the_commands(ws, name):
    editor = SUB if name == "agent" else OTHER
    warm(ws)
    start(ws)
    edit(ws, "a.txt", "fine\n", **editor)
    ws.ask("announce", "c.txt", **editor)
    ws.write("c.txt", "fine\n")
    assert finish(ws) == []
    assert ws.turn(midstep=True) == ""
    ws.ask("edited", "c.txt", **editor)
    assert sorted(news(ws, **editor)) == [SALT, PEPPER]
    assert ws.turn() == ""
    assert news(ws) == []
    ws.ask("announce", "e.txt")  # It is refused, so the step takes up all that is left over.
    ws.turn()
    edit(ws, "a.txt", "ERROR mine\n")
    edit(ws, "c.txt", "ERROR mine\n")
    assert sorted(held_for(ws)) == ["a.txt: mine", "c.txt: mine"]
    keep(ws, f"owner-edit-by-another-{name}")


def test_a_file_that_a_command_writes_twice_is_still_new(ws):
    warm(ws)
    (ws.root / "e.txt").unlink()
    notice(ws)
    start(ws)
    ws.write("e.txt", "half\n")
    notice(ws)
    ws.write("e.txt", "ERROR new\n")
    assert finish(ws) == held_for(ws) == ["e.txt: new"]
    keep(ws, "owner-written-twice")


def test_one_commands_end_leaves_another_running(ws):
    warm(ws)
    start(ws, "1")
    start(ws, "2")
    ws.write("a.txt", "fine\n")
    finish(ws, command_id="1")
    ws.write("c.txt", "ERROR new\n")
    assert finish(ws, command_id="2") == ["c.txt: new"]
    assert sorted(held_for(ws)) == [SALT, "c.txt: new", PEPPER]
    keep(ws, "owner-two-commands")


def test_the_second_of_two_commands_overlaps_another_agents(ws):
    warm(ws)
    start(ws, "1")
    start(ws, "2")
    finish(ws, command_id="1")
    start(ws, **SUB)
    ws.write("a.txt", "fine\n")
    finish(ws, **SUB)
    assert news(ws, **SUB) == [SALT]
    assert held_for(ws, **SUB) == []
    keep(ws, "owner-second-command")


def test_a_command_that_puts_a_file_back_has_changed_nothing(ws):
    warm(ws)
    ws.check("a.txt")
    start(ws)
    ws.write("a.txt", "fine\n")
    notice(ws)
    ws.write("a.txt", "HAS salt\n")
    finish(ws)
    assert swept(ws).endswith("that this session has touched.")
    keep(ws, "owner-put-back")


def test_anothers_edit_explains_only_the_last_change(ws):
    warm(ws)
    start(ws)
    ws.write("a.txt", "fine\n")
    edit(ws, "a.txt", "finer\n", **SUB)
    finish(ws)
    assert news(ws) == [SALT]
    assert held_for(ws) == []
    keep(ws, "owner-overwritten-command")


def test_an_edit_that_is_overwritten_before_its_report_is_still_checked(ws):
    warm(ws)
    ws.ask("announce", "a.txt")
    ws.write("a.txt", "fine\n")
    edit(ws, "a.txt", "finer\n", **SUB)
    ws.ask("edited", "a.txt")
    assert news(ws) == [SALT]
    assert held_for(ws) == []
    keep(ws, "owner-overwritten-edit")


@pytest.mark.parametrize("name", ["agent", "session"])
def test_a_refused_edit_leaves_the_change_to_the_command(ws, name):
    warm(ws)
    ws.ask("announce", "a.txt", **(SUB if name == "agent" else OTHER))
    start(ws)
    ws.write("a.txt", "fine\n")
    assert finish(ws) == []
    assert heard_after_a_step(ws) == [SALT]
    assert held_for(ws) == []
    keep(ws, f"owner-refused-{name}")


@pytest.mark.parametrize("tool", ["edit", "command"])
def test_a_tool_that_never_reports_is_taken_up_at_the_next_step(ws, tool):
    warm(ws)
    ws.ask("announce", "a.txt") if tool == "edit" else start(ws)
    ws.write("a.txt", "fine\n")
    assert ws.turn(midstep=True) == ""
    assert ws.events("edit") == []
    assert heard_after_a_step(ws) == [SALT]
    assert held_for(ws) == []
    keep(ws, f"owner-unreported-{tool}")


def test_a_guess_is_dropped_when_the_maker_reports(ws):
    ws.configure("rules.json", {"turn_timeout_ms": 200})
    warm(ws)
    ws.ask("announce", "a.txt", **SUB)
    start(ws)
    ws.write("a.txt", "fine\n")
    finish(ws)
    with stalled(ws):
        ws.turn()
        ws.ask("edited", "a.txt", **SUB)
        edit(ws, "c.txt", "fine\n")
    assert news(ws, **SUB) == [SALT]
    assert held_for(ws) == [PEPPER]
    keep(ws, "owner-wrong-guess")


def test_an_edit_that_is_checked_before_its_report_is_its_agents(ws):
    warm(ws)
    ws.ask("announce", "a.txt")
    ws.write("a.txt", "HAS salt\nERROR new\n")
    ws.check("a.txt", **SUB)
    ws.write("a.txt", "HAS salt\nERROR new\nfine\n")
    ws.check("a.txt", **SUB)
    assert rows(ws.ask("edited", "a.txt")["text"]) == ["a.txt: new"]
    assert held_for(ws) == ["a.txt: new"]
    keep(ws, "owner-checked-first")


def test_each_error_reaches_its_maker(ws):
    warm(ws)
    ws.check("b.txt", "d.txt")
    with stalled(ws):
        edit(ws, "a.txt", "fine\n")
        edit(ws, "c.txt", "fine\n", **SUB)
    assert news(ws) == [SALT]
    assert news(ws, **SUB) == [PEPPER]
    assert held_for(ws) == [SALT]
    keep(ws, "owner-two-makers")


@pytest.mark.parametrize("name", ["agent", "session", "person", "kill"])
def test_an_error_that_a_later_change_causes_too_is_its_first_makers(ws, name):
    ws.write("b.txt", "NEEDS salt+pepper\nERROR old\n")
    other = SUB if name == "agent" else OTHER
    warm(ws)
    warm(ws, **other)
    with stalled(ws):
        edit(ws, "a.txt", "fine\n")
        if name == "person":
            ws.write("c.txt", "fine\n")
        else:
            edit(ws, "c.txt", "fine\n", **other)
        if name == "kill":
            kill(ws)
    assert held_for(ws) == ["b.txt: nothing has salt+pepper"]
    assert held_for(ws, **other) == ([] if name == "person" else [PEPPER])
    if name == "session":
        assert "HAS pepper" not in str(ws.events("seen", "default") + ws.events("sent", "default"))
        keep(ws, "owner-first-maker")


def test_an_error_that_may_be_its_own_is_not_told_as_older_meanwhile(ws):
    ws.write("e.txt", "NEEDS salt+pepper\n")
    warm(ws)
    ws.query("diagnostics", "e.txt")
    start(ws)
    ws.write("a.txt", "fine\n")
    ws.write("e.txt", "NEEDS salt+pepper\nfine\n")
    notice(ws)
    edit(ws, "c.txt", "fine\n", **OTHER)
    heard = finish(ws) + heard_after_a_step(ws)
    assert sorted(heard) == [SALT, "e.txt: nothing has salt+pepper"]
    assert any(each.baseline and each.baseline.provisional for each in ws.events("checked"))
    keep(ws, "owner-provisional")


def test_an_unheard_error_survives_anothers_change_to_its_file(ws):
    warm(ws)
    edit(ws, "a.txt", "fine\n")
    swept(ws)
    ws.write("b.txt", "\nNEEDS salt\nERROR old\n")
    assert rows(ws.turn()) == [SALT]
    ws.write("b.txt", "\n\nNEEDS salt\nERROR old\n")
    assert rows(swept(ws)) == [SALT]
    keep(ws, "owner-file-changed")


def test_an_unheard_error_that_cannot_be_checked_again_is_named(ws):
    warm(ws)
    edit(ws, "a.txt", "fine\n")
    swept(ws)
    ws.write("b.txt", "NEEDS salt\n!refuse\n")
    assert "b.txt (server failed)" in ws.turn()
    keep(ws, "owner-file-refused")


def test_a_moved_file_brings_its_old_errors(ws):
    warm(ws)
    ws.write("one/f.txt", "ERROR old\n")
    ws.check("one/f.txt")
    start(ws)
    (ws.root / "one").rename(ws.root / "two")
    assert finish(ws) == ["two/f.txt: old (already there)"]
    assert held_for(ws) == []
    keep(ws, "owner-moved")


def test_a_renamed_file_keeps_whose_each_error_is(ws):
    warm(ws)
    edit(ws, "a.txt", "fine\n")
    assert news(ws) == [SALT]
    start(ws)
    (ws.root / "b.txt").unlink()
    ws.write("f.txt", "NEEDS salt\nERROR old\nERROR new\n")
    own = ["f.txt: new", "f.txt: nothing has salt"]
    assert sorted(finish(ws)) == [*own, "f.txt: old (already there)"]
    assert sorted(held_for(ws)) == own
    keep(ws, "owner-renamed")


def move(ws, old, new, name):
    """Another session or a person moves a file: at once, by a copy, or with no daemon running."""
    if name == "session":
        start(ws, **OTHER)
    elif name == "kill":
        kill(ws)
    ws.write(new, ws.read(old) + "fine\n")
    if name == "copy":
        notice(ws)
    (ws.root / old).unlink()
    if name == "session":
        finish(ws, **OTHER)


@pytest.mark.parametrize("name", ["session", "person", "copy", "kill"])
def test_an_error_stays_its_makers_when_another_moves_its_file(ws, name):
    warm(ws)
    warm(ws, **OTHER)
    edit(ws, "a.txt", "fine\n")
    assert news(ws) == [SALT]
    ws.write("unlike.txt", "ERROR private\n")
    move(ws, "b.txt", "f.txt", name)
    assert held_for(ws) == ["f.txt: nothing has salt"]
    assert held_for(ws, **OTHER) == []
    assert "private" not in str(ws.events("seen", "default"))
    if name == "session":
        keep(ws, "owner-moved-by-another")


@pytest.mark.parametrize("name", ["session", "person", "kill"])
def test_a_file_that_another_moves_before_the_sweep_reaches_it_is_checked(ws, name):
    warm(ws)
    warm(ws, **OTHER)
    with stalled(ws):
        edit(ws, "a.txt", "fine\n")
        wait_until((ws.root / ".git/b.txt.stall").read_text)
        move(ws, "b.txt", "f.txt", name)
    assert held_for(ws) == ["f.txt: nothing has salt"]
    assert held_for(ws, **OTHER) == []


@pytest.mark.parametrize("commits", [False, True])
def test_a_moved_file_that_was_never_read_holds_no_stop(ws, commits):
    ws.install("vscode-json-language-server")
    ws.seed({"one/a.json": '{"a": }\n'})
    ws.git("add", ".")
    ws.git("commit", "-m", "second")
    ws.turn()
    heard = run_git(ws, "mv one two", *["commit -m moved"] * commits) + heard_after_a_step(ws)
    assert heard == ["two/a.json: Value expected" + " (already there)" * (not commits)]
    assert held_for(ws) == []


def test_an_error_stays_its_makers_while_its_file_is_away(ws):
    warm(ws)
    edit(ws, "e.txt", "ERROR new\n")
    assert news(ws) == []
    (ws.root / "e.txt").unlink()
    assert "Nothing outstanding" in swept(ws)
    ws.write("e.txt", "ERROR new\n")
    assert held_for(ws) == ["e.txt: new"]
    keep(ws, "owner-away")


def test_an_error_that_a_checkout_takes_away_comes_back_as_its_makers(ws):
    warm(ws)
    ws.git("checkout", "-b", "side")
    edit(ws, "a.txt", "fine\n")
    assert news(ws) == [SALT]
    ws.git("commit", "-am", "side")
    run_git(ws, "checkout main")
    assert "Nothing outstanding" in swept(ws)
    run_git(ws, "checkout side")
    assert held_for(ws) == [SALT]
    keep(ws, "owner-lapsed")


def test_a_person_causes_an_error_too_while_no_daemon_runs(ws):
    ws.write("b.txt", "NEEDS salt+pepper\n")
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", "fine\n")
        kill(ws)
        ws.write("c.txt", "fine\n")
    assert held_for(ws) == ["b.txt: nothing has salt+pepper"]


def test_a_new_file_and_a_deleted_one(ws):
    warm(ws)
    assert edit(ws, "f.txt", "ERROR new\n") == ["f.txt: new"]
    start(ws)
    (ws.root / "a.txt").unlink()
    finish(ws)
    assert sorted(held_for(ws)) == [SALT, "f.txt: new"]
    keep(ws, "owner-new-and-deleted")


def test_an_old_error_that_is_reworded_stays_old(ws):
    ws.write("b.txt", "NEEDS salt\nQUOTES a.txt\n")
    warm(ws)
    assert edit(ws, "b.txt", "NEEDS salt\nQUOTES a.txt\nfine\n") == [
        "b.txt: HAS salt (already there)"
    ]
    swept(ws)
    edit(ws, "a.txt", "fine\n")
    assert held_for(ws) == [SALT]
    keep(ws, "owner-reworded")


def test_a_first_edit_gets_its_baseline_from_the_old_text(ws):
    ws.write("f.txt", "ERROR twin\nfine\nfiner\n")
    warm(ws)
    block = ws.edit("f.txt", "\U0001f642\nERROR twin\nfine\nERROR twin\nfiner\n")
    assert "(4:1) [scripted]: twin\n" in block
    assert block.endswith("(2:1) [scripted]: twin (already there)")
    keep(ws, "owner-first-edit")


def test_an_error_that_another_mended_unheard_of_is_new_again(ws):
    warm(ws)
    edit(ws, "a.txt", "fine\n", **SUB)
    assert news(ws, **SUB) == [SALT]
    ws.write("e.txt", "HAS salt\n")
    edit(ws, "e.txt", "fine\n")
    assert news(ws) == [SALT]
    assert held_for(ws, **SUB) == []
    keep(ws, "owner-back")


def test_with_no_old_text_an_error_may_be_the_agents(ws):
    warm(ws)
    ws.write("f.txt", "HAS sugar\n")
    ws.write("g.txt", "NEEDS sugar\n")
    start(ws)
    kill(ws)
    ws.write("f.txt", "fine\n")
    finish(ws)
    assert "g.txt: nothing has sugar" in news(ws)
    assert held_for(ws) == []
    keep(ws, "owner-no-old-text")


# git


@pytest.mark.parametrize("command", ["checkout side", "reset --hard side", "merge side"])
def test_what_git_brings_is_nobodys(ws, command):
    branch(ws, {"a.txt": "ERROR theirs\n"})
    warm(ws)
    assert run_git(ws, command) == []
    assert news(ws) == held_for(ws) == ws.events("edit") == []
    assert ws.verdicts("a.txt") == ["out_of_scope"]
    keep(ws, f"git-{command.split()[0]}")


def test_a_merge_with_a_conflict_is_nobodys(ws):
    branch(ws, {"a.txt": "ERROR theirs\n", "c.txt": "fine\n"})
    ws.write("a.txt", "HAS salt\nours\n")
    ws.git("commit", "-am", "ours")
    warm(ws)
    assert run_git(ws, "merge side") == []
    assert "<<<<<<<" in ws.read("a.txt")
    assert news(ws) == held_for(ws) == ws.events("edit") == []
    keep(ws, "git-conflict")


def test_a_file_that_one_command_merges_and_edits_holds_no_stop(ws):
    branch(ws, {"a.txt": "fine\n"})
    warm(ws)
    start(ws)
    ws.git("merge", "side")
    ws.write("a.txt", "fine\nfiner\n")
    finish(ws, "git merge side && ./script")
    assert news(ws) == [SALT]
    assert held_for(ws) == []  # Either the merge or the script may have taken the salt away.
    keep(ws, "git-merge-and-edit")


def test_restoring_a_file_takes_its_edit_back(ws):
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", "fine\n")
        edit(ws, "a.txt", "finer\n")
        edit(ws, "c.txt", "fine\n")
        assert run_git(ws, "checkout -- a.txt") == []
    assert held_for(ws) == [PEPPER]
    keep(ws, "git-restore")


def test_a_command_that_edits_and_commits_is_checked(ws):
    warm(ws)
    start(ws)
    ws.write("a.txt", "fine\n")
    ws.git("commit", "-am", "mine")
    finish(ws, "./script && git commit -am mine")
    assert held_for(ws) == [SALT]
    keep(ws, "git-commit")


def test_an_edit_that_is_committed_and_rebased_in_one_command(ws):
    branch(ws, {"c.txt": "fine\n"})
    warm(ws)
    start(ws)
    ws.write("a.txt", "fine\n")
    ws.git("commit", "-am", "mine")
    ws.git("rebase", "side")
    finish(ws, "./script && git commit -am mine && git rebase side")
    assert news(ws) == [SALT]
    assert held_for(ws) == [SALT]
    keep(ws, "git-rebase-at-once")


def test_a_rebase_loses_no_edit_that_is_still_owed_its_check(ws):
    middle = "fine\n" * 8
    ws.write("a.txt", f"HAS salt\n{middle}")
    ws.git("commit", "-am", "longer")
    branch(ws, {"a.txt": f"HAS salt\n{middle}theirs\n"})
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", middle)
        run_git(ws, "commit -am mine")
        run_git(ws, "rebase side")
    assert ws.read("a.txt") == f"{middle}theirs\n"
    assert news(ws) == [SALT]
    assert held_for(ws) == []  # Its old text would take back what the rebase brought too.
    keep(ws, "git-rebase")


# Kills


def test_a_kill_in_mid_command_loses_nothing(ws):
    warm(ws)
    start(ws)
    ws.write("a.txt", "fine\n")
    notice(ws)
    kill(ws)
    ws.write("c.txt", "fine\n")
    notice(ws)
    ws.write("a.txt", "finer\n")
    finish(ws)
    assert sorted(news(ws)) == [SALT, PEPPER]
    assert held_for(ws) == []  # git's staged texts stood in for the old ones.
    keep(ws, "kill-in-a-command")


def test_a_deletion_before_a_session_is_resumed_is_not_its_own(ws):
    warm(ws)
    ws.check("d.txt")
    with stalled(ws):
        edit(ws, "a.txt", "fine\n")
        kill(ws)
        warm(ws, **OTHER)
        start(ws, **OTHER)
        (ws.root / "c.txt").unlink()
        finish(ws, **OTHER)
    assert held_for(ws) == [SALT]
    assert held_for(ws, **OTHER) == [PEPPER]


def test_a_kill_right_after_an_edit_loses_nothing(ws):
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", "fine\n")
        kill(ws)
    assert held_for(ws) == [SALT]
    keep(ws, "kill-after-an-edit")


# What is owed


def test_an_edit_that_changes_nothing_is_owed_nothing(ws):
    warm(ws)
    edit(ws, "a.txt", "HAS salt\n")
    assert "Covered" not in swept(ws)
    edit(ws, "a.txt", "fine\n")
    assert news(ws) == [SALT]
    ws.ask("edited", "a.txt", **SUB)
    assert "Covered" not in swept(ws, **SUB)
    assert ws.turn(stopping=True, **SUB) == ""
    keep(ws, "owed-nothing")


def test_a_burst_of_edits_is_compared_with_the_text_before_it(ws):
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", "ERROR new\n")
        edit(ws, "a.txt", "ERROR new\nfine\n")
    assert "Covered: 5 scripted files." in swept(ws)
    assert sorted(held_for(ws)) == ["a.txt: new", SALT]
    assert [each.path for each in ws.events("seen")].count("d.txt") == 0
    keep(ws, "owed-burst")


def test_an_edit_takes_back_what_another_has_come_to_need(ws):
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", "HAS salt\nHAS sugar\n")
        assert edit(ws, "e.txt", "NEEDS sugar\n", **OTHER) == []
        assert rows(ws.query("diagnostics", "e.txt")) == []
        edit(ws, "c.txt", "HAS pepper\n\n", **OTHER)
        edit(ws, "a.txt", "HAS salt\n")
    assert held_for(ws) == ["e.txt: nothing has sugar"]
    keep(ws, "owed-taken-back")


def test_anothers_sweep_gives_way_to_an_edit_that_waits_for_its_baseline(ws):
    ws.write("e.txt", "ERROR old\n")
    ws.check("c.txt")
    ws.turn()
    with ThreadPoolExecutor() as threads, stalled(ws):
        edit(ws, "a.txt", "fine\n", **OTHER)
        waiting = threads.submit(ws.run, "query", "diagnostics", "--session", "other")
        wait_until(lambda: ws.events("query", "other"))
        heard = rows(ws.edit("e.txt", "ERROR old\nERROR new\n"))
    assert heard == ["e.txt: new", "e.txt: old (already there)"]
    assert "nothing has salt" in waiting.result().stdout


def test_an_edit_starts_a_sweep_anew(ws):
    ws.configure("rules.json", {"stop_timeout_ms": 200, "edit_timeout_ms": 1000})
    warm(ws)
    with stalled(ws):
        edit(ws, "e.txt", "finer\n")
        wait_until(lambda: any(each.stage == "likely" for each in ws.events("swept")))
        start(ws)
        ws.write("a.txt", "fine\n")
        ws.write("d.txt", "fine\n")
        finish(ws)
        assert "what depends on a.txt" in ws.turn(stopping=True)
    ws.check("d.txt")
    assert news(ws) == [SALT]
    keep(ws, "owed-anew")


def test_a_missed_file_that_answers_again_is_compared(ws):
    ws.write("b.txt", "NEEDS salt\n!garble\n")
    warm(ws)
    edit(ws, "a.txt", "fine\n")
    swept(ws)
    assert "unreadable" in ws.query("diagnostics", "b.txt")
    ws.write("b.txt", "NEEDS salt\n")
    ws.check("b.txt", **SUB)
    assert rows(ws.turn()) == [SALT]
    assert held_for(ws) == [SALT]
    keep(ws, "owed-answers-again")


def test_an_unharmed_result_stays_fresh(ws):
    warm(ws)
    assert edit(ws, "a.txt", "HAS salt\nERROR new\n") == ["a.txt: new"]
    swept(ws)
    edit(ws, "e.txt", "finer\n")
    assert rows(swept(ws)) == ["a.txt: new"]
    keep(ws, "owed-same")


def test_a_refused_file_is_named(ws):
    ws.write("b.txt", "NEEDS salt\n!refuse\n")
    ws.write("d.txt", "!refuse\n")
    warm(ws)
    for named in (True, False):
        edit(ws, "a.txt", "fine\n" if named else "HAS salt\n")
        assert "Not covered: b.txt, d.txt: " in swept(ws)
        note = ws.turn()
        assert ("b.txt (out of reach)" in note) == named
        assert "d.txt" not in note
    assert held_for(ws) == []
    keep(ws, "owed-refused")


def test_a_failure_is_named_holds_a_stop_once_and_is_tried_again(ws):
    ws.write("b.txt", "NEEDS salt\n!garble\n")
    warm(ws)
    edit(ws, "a.txt", "fine\n")
    swept(ws)
    assert "b.txt (server failed)" in ws.turn()
    assert "Not checked: b.txt (server failed)" in ws.turn(stopping=True)
    assert ws.turn(stopping=True) == ""
    edit(ws, "a.txt", "finer\n")
    assert ws.turn(stopping=True, again=True) != ""
    edit(ws, "a.txt", "finest\n")
    assert ws.turn(stopping=True, again=True) == ""
    ws.write("b.txt", "NEEDS salt\n")
    assert rows(swept(ws)) == [SALT]
    assert "Not checked" not in ws.turn()
    keep(ws, "owed-failed")


def test_a_stop_takes_up_a_sweep_that_missed_a_file(ws):
    ws.configure("rules.json", {"stop_timeout_ms": 500})
    ws.write("b.txt", "NEEDS salt\n!garble\n")
    warm(ws)
    edit(ws, "a.txt", "fine\n")
    swept(ws)
    ws.write("b.txt", "NEEDS salt\n")
    with stalled(ws):
        assert "what depends on a.txt (timed out)" in ws.turn(stopping=True)
    assert news(ws) == [SALT]
    keep(ws, "owed-again")


def test_a_suspicion_ends_with_its_sweep(ws):
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", "fine\n")
        ws.write("f.txt", "ERROR whose\n")
        ws.check("f.txt")
        ws.write("f.txt", "ERROR whose\n!refuse\n")
    swept(ws)
    ws.write("f.txt", "ERROR whose\n")
    ws.check("f.txt")
    assert "f.txt: whose" in news(ws)
    assert held_for(ws) == [SALT]
    keep(ws, "owed-suspect-missed")


def test_an_edited_file_without_a_verdict_is_named_once(ws):
    warm(ws)
    assert "a.txt (server failed)" in ws.edit("a.txt", "HAS salt\n!refuse\n")
    swept(ws)
    assert ws.turn() == ""
    ws.ask("announce", "a.txt")
    ws.write("a.txt", "HAS salt\n!refuse\nmore\n")
    assert "a.txt (" in ws.turn()
    keep(ws, "owed-edited-refused")


# The stop


def test_a_stop_is_held_once_for_each_own_error(ws):
    warm(ws)
    edit(ws, "a.txt", "WARNING minor\n")
    assert news(ws) == [SALT]
    assert held_for(ws) == [SALT]
    assert held_for(ws) == []
    edit(ws, "c.txt", "fine\n")
    assert sorted(held_for(ws)) == [SALT, PEPPER]
    edit(ws, "e.txt", "ERROR more\n")
    swept(ws)
    assert ws.turn(stopping=True, again=True) == ""
    assert "e.txt: more" in held_for(ws)
    keep(ws, "stop-once")


def test_a_stop_is_held_once_while_the_sweep_is_stalled(ws):
    ws.configure("rules.json", {"stop_timeout_ms": 200, "edit_timeout_ms": 1000})
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", "fine\n")
        assert "what depends on a.txt (timed out)" in ws.turn(stopping=True)
        assert ws.turn(stopping=True) == ""
        edit(ws, "a.txt", "finer\n")
        assert "Not checked" in ws.turn(stopping=True)
        edit(ws, "a.txt", "finest\n")
        assert ws.turn(stopping=True, again=True) == ""
        edit(ws, "e.txt", "!hang\n")
        assert "e.txt (timed out)" in ws.turn(stopping=True)
        ws.write("e.txt", "fine\n")
    keep(ws, "stop-unchecked")


def test_a_stop_is_held_for_a_cold_server_and_a_crash_but_not_a_refusal(ws):
    ws.configure("rules.json", {"stop_timeout_ms": 0})
    assert "server starting" in ws.edit("f.txt", "fine\n")
    assert "f.txt (server starting)" in ws.turn(stopping=True)
    swept(ws)
    ws.configure("rules.json", {"stop_timeout_ms": 10000})
    ws.ask("reload")
    warm(ws)
    edit(ws, "f.txt", "!refuse\n")
    assert ws.turn(stopping=True) == ""
    edit(ws, "f.txt", "!crash\n")
    assert "f.txt (server failed)" in ws.turn(stopping=True)
    keep(ws, "stop-causes")


def test_a_stop_is_not_held_for_the_unlikely_files(ws):
    ws.configure("rules.json", {"stop_timeout_ms": 500})
    warm(ws)
    with stalled(ws):
        edit(ws, "e.txt", "finer\n")
        wait_until(lambda: any(each.stage == "likely" for each in ws.events("swept")))
        assert ws.turn(stopping=True) == ""
        edit(ws, "a.txt", "fine\n")
        assert "what depends on a.txt" in ws.turn(stopping=True)
    assert news(ws) == [SALT]
    keep(ws, "stop-unlikely")


def test_an_error_that_cannot_be_checked_again_holds_a_stop_as_unchecked(ws):
    ws.configure("rules.json", {"stop_timeout_ms": 500})
    warm(ws)
    edit(ws, "a.txt", "fine\n")
    assert news(ws) == [SALT]
    with stalled(ws):
        ws.write("e.txt", "HAS salt\n")
        block = ws.turn(stopping=True)
    assert "b.txt (timed out)" in block
    assert rows(block) == []
    keep(ws, "stop-stale")


def test_an_error_whose_file_crashes_the_server_holds_a_stop_as_unchecked(ws):
    warm(ws)
    edit(ws, "a.txt", "fine\n")
    assert news(ws) == [SALT]
    ws.write("b.txt", "NEEDS salt\n!crash\n")
    assert "b.txt (server failed)" in ws.turn(stopping=True)
    keep(ws, "stop-crash")


def test_what_is_found_after_a_sub_agent_has_stopped_goes_to_its_parent(ws):
    ws.configure("rules.json", {"stop_timeout_ms": 200})
    warm(ws)
    with stalled(ws):
        edit(ws, "a.txt", "fine\n", **SUB)
        assert "Not checked" in ws.turn(stopping=True, **SUB)
        assert ws.turn(stopping=True, again=True, **SUB) == ""
    assert news(ws) == [SALT]
    keep(ws, "stop-sub-agent")
