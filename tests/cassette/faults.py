"""One way to break each filtering, invalidation and rendering rule: see mutants.py."""

from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    file: str
    old: str
    new: str

    def applied_to(self, source):
        assert source.count(self.old) == 1, f"{self.name}: {self.file} has changed; edit faults.py"
        return source.replace(self.old, self.new)


def _in(file, **faults):
    return [
        Fault(name.replace("_", " "), f"lsptape/replay/{file}.py", old, new)
        for name, (old, new) in faults.items()
    ]


def _filters():
    """Each entry of the table in turn never holds, so a new one needs no line here."""
    from lsptape.replay.fold.rules import RULES

    return [
        Fault(
            f"without rule {index + 1}, {rule.verdict}",
            "lsptape/replay/fold/rules.py",
            "\nDUE = ",
            f"\nRULES = RULES[:{index}] + RULES[{index + 1}:]\nDUE = ",
        )
        for index, rule in enumerate(RULES)
    ]


FAULTS = [
    *_filters(),
    *_in(
        "fold/results",
        stale_results_count=(" or not state.is_fresh(document, result):", ":"),
        withdrawn_is_not_resolved=(
            "Verdict.RESOLVED, reason, gone,",
            "Verdict.RESOLVED, reason, [],",
        ),
        importers_are_never_blamed=(
            "if older is not None and event.blame is not None:",
            "if False:",
        ),
    ),
    *_in("fold/blame", a_later_wave_has_no_baseline=("if previous and pushed:", "if False:")),
    *_in(
        "fold/changes",
        an_edit_keeps_dedup_records=(
            "state.seq, {}, set(), None",
            "state.seq, view.told, set(), None",
        ),
        an_edit_invalidates_nothing=("if verdict in _CLEARED_BY_AN_EDIT", "if False"),
        a_deleted_file_is_not_resolved=("list(view.verdicts),", "[],"),
        other_changes_age_no_result=("    if known:\n", "    if False:\n"),
        anothers_claim_is_ignored=("_claim(state.document(event.path), OTHER_SESSION)", "pass"),
    ),
    *_in(
        "fold/delivery",
        compaction_keeps_dedup_records=("if view.told or view.counted:", "if False:"),
        an_unconfirmed_offer_is_forgotten=(
            "return _close(state, offer, Verdict.UNCONFIRMED, reason)",
            "return []",
        ),
        an_offer_on_its_way_is_repeated=(" if case.finding.diagnostic not in on_its_way", ""),
        autodiag_off_is_ignored=("not call.autodiag", "False"),
        stopping_hears_of_everything=("isinstance(call, events.Turn) and call.stopping", "False"),
        a_warning_is_heard_again=("state.warnings.update(dict.fromkeys(offer.warnings))", "pass"),
        no_limit_on_files=(
            "served[: state.rules.max_files], served[state.rules.max_files :]",
            "served, []",
        ),
    ),
    *_in(
        "fold/budget",
        no_limit_on_old_rows=("rules.max_old_per_file", "999"),
        no_limit_for_a_file=("rules.max_per_file", "999"),
        no_limit_for_a_delivery=("rules.max_per_delivery", "999"),
        old_rows_do_not_come_last=("(case.age, case.finding", "(0, case.finding"),
        errors_do_not_come_first=("case.finding.diagnostic.severity)", "0)"),
    ),
    *_in(
        "fold/matching",
        nothing_is_followed_across_edits=("if not findings or not diagnostics:", "if True:"),
    ),
    *_in(
        "fold/answers",
        a_listing_is_no_delivery=("    if shown:\n", "    if False:\n"),
    ),
    *_in(
        "protocol/diagnostics",
        no_severity_counts_as_a_hint=("SEVERITY_NAMES else ERROR", "SEVERITY_NAMES else HINT"),
        lines_count_from_zero=("start.line + 1", "start.line"),
        columns_count_code_units=("if position.line < len(lines):", "if False:"),
    ),
    *_in(
        "render/block",
        rows_lose_their_code=("if diagnostic.code else", "if False else"),
        old_rows_are_not_marked=("if old else", "if False else"),
        messages_are_not_cut=("rules.max_message", "None"),
        no_limit_on_characters=("len(added) > self._characters", "False"),
        no_limit_on_bytes=("len(added.encode()) > self._bytes", "False"),
        later_rows_are_not_counted=(": later,", ": 0,"),
        older_rows_are_not_counted=(": older,", ": 0,"),
        hints_are_not_counted=(": minor,", ": 0,"),
        unchecked_files_are_not_named=("    if files:\n", "    if False:\n"),
        a_bulk_change_is_not_noted=("if bulk:", "if False:"),
    ),
    *_in(
        "render/text",
        a_message_can_start_a_row=("if not text.isprintable():", "if False:"),
        escapes_get_through=('_UNPRINTABLE.sub("", text)', "text"),
    ),
    *_in(
        "render/listing",
        unknown_passes_for_clean=(" and not file.unknown:", ":"),
        no_limit_on_a_listing=("rules.max_rows if capped else None", "None"),
    ),
    *_in(
        "render/navigation",
        no_limit_on_rows=("if total <= rules.max_rows:", "if True:"),
        ignored_files_are_shown=("set(navigation.ignored)", "set()"),
        an_ignored_definition_is_hidden=(
            'if not kept and navigation.query.operation == "goToDefinition":',
            "if False:",
        ),
        indexing_is_not_noted=("if end.indexing else", "if False else"),
        an_outline_is_flat=('indent + "  "', "indent"),
        calls_point_the_wrong_way=("'←' if call.caller else '→'", "'→'"),
    ),
    *_in(
        "render/hover",
        a_hover_can_pose_as_a_block=('_POSES_AS_OURS.sub("> ", ', '_POSES_AS_OURS.sub("", '),
        a_hover_is_not_cut=("len(text) <= MAX_CHARACTERS", "True"),
    ),
    *_in(
        "render/actions",
        no_fix_is_preferred=("if action.is_preferred else", "if False else"),
        no_limit_on_fixes=("[: rules.max_actions]", ""),
        previews_are_not_cut=("len(text) > rules.max_preview", "False"),
        no_caution_on_removing_unused=("lines.append(UNUSED_CAUTION)", "pass"),
    ),
]
