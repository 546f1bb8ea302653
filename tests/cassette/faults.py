"""One way to break each filtering, invalidation and rendering rule: see mutants.py.

One rule is not here. That an edit of nothing is owed nothing is asked before its event is written,
so no replay can differ by it: tests/live/test_ownership.py has its test.
"""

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
        importers_are_never_blamed=("if event.baseline and older is not None and", "if False and"),
        a_checked_file_stays_missed=("each.missed.pop(event.path, None)", "pass"),
        an_error_waits_unheard_of=("agent.missed.setdefault(event.path, event.verdict)", "pass"),
    ),
    *_in(
        "fold/ownership",
        an_announcement_is_ignored=("dict.fromkeys(event.paths, state.seq)", "{}"),
        overlapping_agents_are_certain=("len(running) == 1 and not", "not"),
        overlapping_sessions_are_certain=(" and not event.shared", ""),
        a_command_keeps_no_old_text=("agent.old_texts.setdefault(path, previous)", "pass"),
        a_second_change_is_not_noted=(
            "old_texts:\n            agent.rewritten.add(path)",
            "old_texts:\n            pass",
        ),
        a_second_touch_is_not_noted=(
            "touched:\n                    agent.rewritten.add(path)",
            "touched:\n                    pass",
        ),
        one_end_ends_every_command=("if event.command not in (None, k)", "if False"),
        what_git_brings_is_an_edit=("if path in from_git:\n", "if False:\n"),
        what_git_brings_has_no_verdict=("[:MAX_EXPLAINED]", "[:0]"),
        what_git_merged_is_certain=(" and path not in merged", ""),
        another_agents_announcement_is_ignored=(".union(*others)", ""),
        another_sessions_announcement_is_ignored=("{*event.announced}", "set()"),
        an_unreported_command_is_certain=("alone and reported and", "alone and"),
        anothers_claim_is_ignored=("claim(state, OTHER_SESSION, event.path)", "pass"),
        an_overwritten_edit_is_certain=("        certain = False\n", "        pass\n"),
        an_early_result_has_no_owner=("finding.add_owner(maker, certain)", "pass"),
        an_unreported_edit_is_dropped=("[*written, *agent.contested]", "agent.contested"),
        a_contested_change_is_dropped=("[*written, *agent.contested]", "written"),
        a_lapsed_change_is_certain=("*agent.contested], False)", "*agent.contested], True)"),
        a_command_keeps_anothers_edit=("command.touched.pop(path, None)", "pass"),
        a_reported_change_stays_contested=("agent.contested.pop(path, None)", "pass"),
        anothers_edit_explains_every_change=("if path not in agent.rewritten:", "if True:"),
        an_overwritten_command_is_certain=("command.touched[path] = False", "pass"),
        a_wrong_guess_is_kept=("if was_a_guess or ", "if "),
        a_restored_file_is_still_owed=(" or change.old.text == document.text", ""),
        git_cancels_what_is_owed=("change.old.text == document.text", "True"),
    ),
    *_in(
        "fold/owed",
        a_burst_forgets_its_first_text=("OwnChange(first.old,", "OwnChange(change.old,"),
        a_save_between_edits_is_the_agents=(" and follows", ""),
        an_edit_leaves_a_sweep_at_its_stage=(
            'edit.call, "edited", {}',
            "edit.call, sweep.stage, {}",
        ),
        an_edited_file_is_named_only_once=("del agent.missed[path]", "pass"),
        nothing_is_tried_again=("if answered is None or answered", "if answered"),
        an_answer_brings_no_new_try=(" or answered in missed:", ":"),
        a_passing_text_is_forgotten=("sweep.passing_texts.append((path, change))", "pass"),
        an_unharmed_result_goes_stale=("result.asked_at = state.seq", "pass"),
        a_likely_miss_holds_no_stop=(
            "sweep.stalled |= dict.fromkeys(miss.paths, miss.verdict)",
            "pass",
        ),
        a_missed_file_is_not_named=("agent.missed[path] = miss.verdict", "pass"),
        every_refused_file_is_named=('if passing or event.stage != "rest" else', "if True else"),
        a_refused_file_is_named_again=("if path not in agent.missed or (", "if True or ("),
        coverage_is_not_kept=(
            "swept[event.server] = event",
            'swept[event.server] = Swept("", 0, "rest")',
        ),
        a_passing_miss_closes_the_sweep=("= all(miss.verdict is", "= all(True or miss.verdict is"),
        a_blocked_edit_closes_its_sweep=("&= not _is_blocked(", "|= False and _is_blocked("),
        suspicion_outlives_its_sweep=(
            "blame.drop_suspect(state, event.agent, event.server, missed)",
            "pass",
        ),
        a_stop_needs_no_verdict_on_edited_files=("*never_checked(state, edited), ", ""),
        a_stop_needs_no_verdict_on_broken_files=(", *broken_by(state, agent)]", "]"),
    ),
    *_in(
        "fold/blame",
        a_later_wave_has_no_baseline=("if previous and pushed:", "if False:"),
        a_baseline_is_not_followed_across_edits=(
            "elif change and change.old:",
            "elif False:",
        ),
        a_broken_files_hints_are_new=(" or each.code not in codes", ""),
        an_uncertain_change_proves_an_owner=(
            "finding.add_owner(name, certain)\n",
            "finding.add_owner(name, True)\n",
        ),
        a_lapsed_error_is_forgotten=("lapsed.carry_over(state, previous, result, alike)", "pass"),
        a_hidden_baseline_is_forgotten=(
            "lapsed.keep(result, Lapsed(olds, old.text, since))",
            "pass",
        ),
        to_edit_a_line_takes_its_error_over=("in like.proven if like else ():", "in ():"),
        a_move_ends_ownership=("moves.pass_on(", "slice("),
        what_was_always_hidden_is_new=("certain &= 0 <", "0 <"),
        a_halted_result_is_a_baseline=(" and whole.first_whole_at and ", " and "),
        a_deferred_result_is_a_baseline=(" and (event.deferred or not whole.deferred)", ""),
        a_result_before_a_build_is_a_baseline=(
            'and previous.proof == "saved" else',
            "and False else",
        ),
        a_partial_baseline_clears=("elif suspected and partial:", "elif False:"),
        what_another_causes_too_is_older=(" and number not in own", ""),
        a_provisional_baseline_is_final=(" or baseline.provisional", ""),
        a_suspect_is_never_cleared=(
            "_clear(finding, name, older_for_sure=sweep is not None)",
            "pass",
        ),
        an_error_that_is_back_keeps_its_past=(
            "if certain and sweep and finding.seen_at",
            "if False and finding.seen_at",
        ),
        a_stopped_agents_errors_reach_nobody=("if agent.stopped and", "if False and"),
        what_was_found_before_a_report_is_older=("finding.suspects |= {agent}", "pass"),
        a_new_file_is_not_its_makers=("(is_new_file or is_lone)", "is_lone"),
        a_lone_maker_is_only_a_suspect=("(is_new_file or is_lone)", "is_new_file"),
        every_maker_is_alone=("max([0, *others, *state.unclaimed.values()]) < since", "True"),
        a_moved_file_is_new=("if moves.origin(sweep, path):", "if False:"),
        a_staged_text_is_exact=(" and (not each.old or each.old.exact)", ""),
        a_later_save_is_the_agents=("and is_same_code(each.new, state.document(p).text)", ""),
    ),
    *_in(
        "fold/changes",
        a_deleted_file_has_no_past=("elif document.last_results:", "elif False:"),
        anothers_move_ends_ownership=("elif event.moved_from:", "elif False:"),
    ),
    *_in("fold/matching", a_reworded_error_is_new=("(_code, ", "(_CAUSE, ")),
    *_in(
        "fold/lapsed",
        whoever_lifts_an_error_is_excused=(" if each.owners & makers]", "]"),
        only_a_syntax_error_hides=("previous.halted or _may_hide(mended, each)", "previous.halted"),
        a_checkout_ends_ownership=("(each.by_nobody and", "(False and"),
    ),
    *_in(
        "fold/stopping",
        held_for_an_uncertain_error=("case.age is Age.INTRODUCED", "case.mine"),
        held_for_an_older_error=("case.age is Age.INTRODUCED", "case.age is not Age.UNKNOWN"),
        held_for_a_warning=(" and case.is_error", ""),
        held_for_a_stale_error=(" and case.fresh", ""),
        held_again_for_an_error=("agent.reminded |= offer.reminds", "pass"),
        held_twice_in_a_row_for_errors=(" or ERRORS in agent.held_for", ""),
        held_again_for_an_unchecked_edit=("agent.reminded_at >= agent.edited_at or ", ""),
        held_twice_in_a_row_for_unchecked_files=(" or UNCHECKED in agent.held_for", ""),
        a_prompt_allows_no_new_hold=("if not turn.again:", "if False:"),
        not_held_for_a_crash=("unknown.crashed or ", ""),
        not_held_for_a_timeout=(
            "(Verdict.SERVER_COLD, Verdict.TIMED_OUT)",
            "(Verdict.SERVER_COLD,)",
        ),
        not_held_for_a_cold_server=(
            "(Verdict.SERVER_COLD, Verdict.TIMED_OUT)",
            "(Verdict.TIMED_OUT,)",
        ),
        held_for_a_refusal=("if unknown.crashed or ", "if True or "),
        not_held_for_an_open_sweep=("if is_early else", "if False else"),
        held_for_the_rest_of_a_sweep=("if is_early else", "if sweep.stage else"),
        a_sub_agent_never_stops=("= turn.agent != MAIN_AGENT", "= False"),
    ),
    *_in(
        "fold/changes",
        an_edit_keeps_dedup_records=("\n    view.forget_deliveries()", ""),
        an_edit_invalidates_nothing=("if verdict in _CLEARED_BY_AN_EDIT", "if False"),
        a_deleted_file_is_not_resolved=("list(view.verdicts),", "[],"),
        other_changes_age_no_result=("    if known:\n", "    if False:\n"),
    ),
    *_in(
        "fold/delivery",
        compaction_keeps_dedup_records=(
            "if view.told or view.counted or view.summed:",
            "if False:",
        ),
        an_unconfirmed_offer_is_forgotten=(
            "return _close(state, offer, Verdict.UNCONFIRMED, reason)",
            "return []",
        ),
        an_offer_on_its_way_is_repeated=(" if case.finding.diagnostic not in on_its_way", ""),
        autodiag_off_is_ignored=("not call.autodiag", "False"),
        stopping_hears_of_everything=("elif call.stopping:", "elif False:"),
        a_miss_is_heard_again=(
            "missed.update(dict.fromkeys(missed.keys() & offer.missed))",
            "pass",
        ),
        an_edits_note_is_repeated=(
            "offer.missed, header = list(causes),",
            "offer.missed, header = [],",
        ),
        a_warning_is_heard_again=("state.warnings.update(dict.fromkeys(offer.warnings))", "pass"),
        no_limit_on_files=(
            "served[: state.rules.max_files], served[state.rules.max_files :]",
            "served, []",
        ),
    ),
    *_in(
        "fold/budget",
        no_cause_is_shared=(
            "groups.setdefault(_cause(case), [])",
            "groups.setdefault(id(case), [])",
        ),
        a_flood_drips=("if not _is_flood(selection):", "if True:"),
        no_limit_on_old_rows=("self.rules.max_old_per_file", "999"),
        no_limit_for_a_file=("rules.max_per_file", "999"),
        no_limit_for_a_delivery=(">= rules.max_per_delivery", ">= 999"),
        old_rows_do_not_come_last=("return earlier, case.age,", "return False, 0,"),
        this_edits_errors_do_not_lead=("return earlier,", "return False,"),
        errors_do_not_come_first=("case.age, case.finding.diagnostic.severity", "case.age, 0"),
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
        messages_are_not_cut=("rules.max_message", "9999"),
        no_limit_on_characters=("len(lines) >= self._characters", "False"),
        no_limit_on_bytes=("len(lines.encode()) >= self._bytes", "False"),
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
        ignored_files_are_shown=("set(navigation.end.ignored)", "set()"),
        an_ignored_definition_is_hidden=("kept = kept or sites", "pass"),
        imports_come_among_uses=("(site.is_import, ", "("),
        indexing_is_not_noted=("if end.indexing else", "if False else"),
        an_outline_is_flat=("'  ' * item.depth", "''"),
        an_outline_has_locals=("if not item.is_local:", "if True:"),
        calls_point_the_wrong_way=("'←' if is_incoming else '→'", "'→'"),
    ),
    *_in("render/paging", no_limit_on_rows=("min(start + max_rows, total)", "total")),
    *_in(
        "render/edits",
        previews_are_not_cut=("if len(text) > limit:", "if False:"),
        previews_lack_their_lines=("< len(known):", ">= 0:"),
    ),
    *_in(
        "render/hover",
        a_hover_can_pose_as_a_block=('_POSES_AS_OURS.sub("> ", ', '_POSES_AS_OURS.sub("", '),
        a_hover_is_not_cut=("len(text) <= MAX_CHARACTERS", "True"),
    ),
    *_in(
        "render/actions",
        no_fix_is_preferred=("distinct if fix[0].is_preferred]", "distinct if False]"),
        no_limit_on_fixes=("[: rules.max_actions]", ""),
        no_caution_on_removing_unused=("lines.append(UNUSED_CAUTION)", "pass"),
    ),
]
