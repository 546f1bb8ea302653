"""The answer in a sentence, and what would have changed it."""

import json
import re
from collections import Counter

from ..model.diagnostic import SEVERITY_NAMES, Verdict
from ..model.events import OTHER_FILES, Decided
from ..model.settings import RuleSettings
from ..render.text import one_line
from .history import DecisionEntry, History
from .summaries import who

_RULE_NAME = re.compile(rf"\b({'|'.join(RuleSettings.__struct_fields__)})=")
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
_DELIVERED = "it was delivered"

_NEXT_STEPS = {
    Verdict.READ_ONLY: "Leave the host's plan mode, or unset LSPTAPE_READ_ONLY. A read-only agent "
    "can still ask, with the lsp tool's `diagnostics` operation.",
    Verdict.OUT_OF_SCOPE: "An agent hears of workspace files that it edits or queries, and of what "
    "its own edits break. It can ask with the lsp tool's `diagnostics` operation.",
    Verdict.STALE: "Nothing needs changing: the current text gets a check of its own, and whatever "
    "that finds is delivered. `lsptape check {path}` shows it.",
    Verdict.INVALIDATED: "If the new text has it too, it comes with that check's result. "
    "`lsptape check {path}` waits for it.",
    Verdict.RESOLVED: "Nothing needs changing: if it comes back, it counts as new.",
    Verdict.BELOW_SEVERITY: "To have it delivered, {setting}",
    Verdict.DUPLICATE: "An edit of the file, or the host compacting its context, brings it again. "
    "To repeat it regardless, {setting}",
    Verdict.REDUNDANT: "Nothing needs changing: `lsptape why {path}` shows the other report too.",
    Verdict.OVER_BUDGET: "The agent can ask for it with the lsp tool's `diagnostics` operation. "
    "To make room, {setting}",
    Verdict.HELD: "To have it delivered at once, {setting}",
    Verdict.PENDING: "It goes out at the agent's next turn. If the agent has taken turns that "
    "`lsptape log --kind turn` lacks, its hooks are not set up: run `lsptape doctor`.",
    Verdict.INJECTED: "",
    Verdict.UNCONFIRMED: "The next turn offers it again. If this keeps happening, the host is "
    "ending the hook before it has finished: look at the host's hook timeout.",
    Verdict.CLEAN: "If there is an error all the same, the server does not see it: compare "
    "`lsptape check {path}` with your compiler, and look at the project's own configuration.",
    Verdict.UNHARMED: "Its older problems, if it has any, are not on tape: `lsptape check {path}` "
    "shows them.",
    Verdict.UNAFFECTED: "`lsptape check {path}` checks it now. If the agent did edit it, look at "
    "its hooks with `lsptape doctor`.",
    Verdict.NOT_REACHED: "The lsp tool's `diagnostics` operation, with no file, waits for all that "
    "is owed. `lsptape check {path}` asks about this file alone.",
    Verdict.NO_SERVER: "`lsptape doctor` lists the servers, and how to install each.",
    Verdict.EXCLUDED: "Its server would report errors that the project's own checker does not. "
    "Mend the cause, or check it with the tool that reads it.",
    Verdict.SERVER_COLD: "An edit never waits for a server to start; what it finds comes at a "
    "later turn. `lsptape check {path}` waits for it.",
    Verdict.SERVER_FAILED: "`lsptape status` gives the server's last failure, and `lsptape log "
    "--kind stderr` what it wrote. Mend the cause, then run `lsptape reload`.",
    Verdict.TIMED_OUT: "A late result still comes at a later turn. To wait longer, raise "
    "edit_timeout_ms (or check_timeout_ms, for `lsptape check`) in rules.json.",
    Verdict.TOO_LARGE: "Split the file, or check it with your compiler: it is never read.",
    Verdict.DISABLED: "Unset LSPTAPE_DISABLE in the agent's environment.",
    Verdict.NOT_RECORDED: "`lsptape doctor` checks the hooks and the log, and `lsptape check "
    "{path}` gives the file's diagnostics now.",
    Verdict.NEVER_SEEN: "`lsptape check {path}` checks it now. If the agent did edit it, look for "
    "its session in `lsptape sessions`, and at its hooks with `lsptape doctor`. A shell command's "
    "change to a file that git ignores starts no check of that file.",
}

# What has happened since the decision that counts, by the latest verdict.
_SINCE = {
    Verdict.INJECTED: "",
    Verdict.RESOLVED: ", and it is gone now",
    Verdict.DUPLICATE: ", and is not told again until the file is edited",
    Verdict.INVALIDATED: ", and has edited the file since",
}


def answer(history: History) -> str:
    deciding, latest = history.deciding, history.latest
    path, reason = deciding.decided.path, cause(deciding.decided)
    if latest.diagnostic is None:
        return _sentence(_about_file(path, latest.verdict, reason))

    agent = who(latest.decided.agent)
    severity = SEVERITY_NAMES[latest.diagnostic.severity].lower()
    noun = f"the {severity} at {path}:{latest.diagnostic.line}"
    if deliveries := history.deliveries:
        since = _SINCE.get(latest.verdict, f"; now {cause(latest.decided)}")
        return _sentence(f"{agent} was told of {noun}{_when(deliveries)}{since}")
    verb = {
        Verdict.PENDING: f"has not been told of {noun} yet",
        Verdict.UNCONFIRMED: f"may not have been told of {noun}",
        Verdict.RESOLVED: f"was not told of {noun}, which went away before a delivery",
    }.get(deciding.verdict, f"was not told of {noun}")
    gone = (
        "; it is gone now" if latest is not deciding and latest.verdict is Verdict.RESOLVED else ""
    )
    return _sentence(f"{agent} {verb}: {reason}{gone}")


def overview(histories: list[History], place: str) -> str:
    agents = {history.latest.decided.agent for history in histories}
    hearer = f"{who(*agents)} was" if len(agents) == 1 else "the agents were"
    untold = Counter(history.deciding.verdict for history in histories if not history.told)
    told, whole = len(histories) - untold.total(), f"{len(histories)} diagnostics {place}"
    if not untold:
        return _sentence(f"{hearer} told of each of the {whole}")
    reasons = ", ".join(f"{count} {verdict}" for verdict, count in untold.most_common())
    rest = "; not of the rest" if told else ""
    return _sentence(f"{hearer} told of {told or 'none'} of the {whole}{rest}: {reasons}")


def cause(decided: Decided) -> str:
    """The recorded reason, without any next step that follows it."""
    return re.sub("^No ", "no ", _SENTENCE_END.split(decided.reason, 1)[0].rstrip("."))


def next_step(decision: DecisionEntry) -> str:
    """What to do about a verdict, unless its reason says so itself, as with an install hint."""
    if own := _SENTENCE_END.split(decision.decided.reason, 1)[1:]:
        return one_line(own[0])
    path = "FILE" if decision.decided.path in ("", OTHER_FILES) else decision.decided.path
    return one_line(_NEXT_STEPS[decision.verdict].format(path=path, setting=_setting(decision)))


def _when(deliveries: list[DecisionEntry]) -> str:
    """How it was first delivered, and then how often."""
    first, last = (
        reason.removeprefix(_DELIVERED) if reason.startswith(_DELIVERED) else ""
        for reason in (cause(deliveries[0].decided), cause(deliveries[-1].decided))
    )
    if (repeats := len(deliveries) - 1) > 1:
        return f"{first}, then {repeats} more times"
    return f"{first}, then again{last}" if repeats else first


def _about_file(path: str, verdict: Verdict, reason: str) -> str:
    if not path:
        return f"there is nothing to tell: {reason}"
    if verdict in (Verdict.CLEAN, Verdict.UNHARMED, Verdict.UNAFFECTED):
        return f"there was nothing to tell the agent of {path}: {reason}"
    if verdict is Verdict.NOT_RECORDED:
        return f"what the agent heard of {path} is not known: {reason}"
    verb = "are" if path == OTHER_FILES else "is"
    return f"the agent could not hear of problems in {path}, which {verb} unchecked: {reason}"


def _setting(decision: DecisionEntry) -> str:
    named = _RULE_NAME.search(decision.decided.reason)
    value: object
    if decision.verdict is Verdict.DUPLICATE:
        rule, value = "dedup", False
    elif decision.verdict is Verdict.BELOW_SEVERITY and decision.diagnostic:
        rule, value = "min_severity", SEVERITY_NAMES[decision.diagnostic.severity].lower()
    elif named and named[1] in ("only_new", "hold_until_stop"):
        rule, value = named[1], False
    else:
        return f"raise {named[1] if named else 'max_old_per_file'} in rules.json."
    assignment = f"{rule}={str(value).lower()}"
    return (
        f"put {json.dumps({rule: value})} in ~/.lsptape/rules.json and run `lsptape reload`; "
        f"`lsptape replay CASSETTE --rule {assignment}` shows the effect first."
    )


def _sentence(words: str) -> str:
    return one_line(f"{words[0].upper()}{words[1:]}.")
