"""`./dev test guards`: takes each guard out of a copy of the code, and expects its test to fail."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
A, G = "audit/fumehood_audit/", "gateway/fumehood/"
S, K = "sandbox/fumehood_sandbox/", "secrets/fumehood_secrets/"
C, P = G + "console/", "sdk/python/fumehood_sdk/"

# The file, the guard, what takes its place, and words from the name of its test.
GUARDS = [
    (G + "tasks/ruling.py", "call.tool not in task.plan.tools", "False", "allowlist_comes_first"),
    (G + "policy/policy.py", "if answer.diagnostics.errors:", "if False:", "forbid_that_errs"),
    (G + "policy/policy.py", "rule.approval is not None", "False", "approval_rule_holds"),
    (G + "policy/rule.py", "name not in _ANNOTATIONS", "False", "mistake_fails_at_load"),
    (G + "policy/values.py", "if kind in _SIMPLE:", "if True:", "arguments_stay_data"),
    (G + "tools/builtin.py", "return normalise(path)", "return path", "cannot_be_got_round"),
    (S + "runner/file_tools.py", " | os.O_NOFOLLOW", "", "cannot_be_got_round"),
    (G + "tasks/pipeline.py", "await task.commit()", "pass", "until_its_decision_is_durable"),
    (G + "admin/ledger.py", "await self._log.commit(entry)", "pass", "stops_calls_and_changes"),
    (G + "gateway.py", "await close_interrupted_tasks(services)", "pass", "lost_with_the_power"),
    (G + "tasks/ruling.py", 'question.scope == "task" and', "", "each_call_has_a_new_container"),
    (G + "tasks/ruling.py", " and not tool.plugin", "", "imports_nothing_that_the_task_wrote"),
    (S + "launcher.py", "proof.check(", "(", "engine_that_drops_a_limit"),
    (S + "runner/main.py", "kernel.set_dumpable(False)", "pass", "cannot_reach_the_runner"),
    (S + "runner/supervisor.py", "while _kill_all():", "while False:", "does_not_hold_the_call"),
    (S + "docker/create.py", "covered_volumes | ", "", "an_image_cannot_loosen"),
    (
        S + "runner/boot.py",
        " and os.statvfs(entry).f_flag & os.ST_RDONLY",
        "",
        "an_image_cannot_loosen",
    ),
    (S + "runner/tree.py", "status.st_atime_ns", "0", "quiet_change_is_not_missed"),
    (S + "workspace.py", "check_entry(path, entry)", "pass", "no_runner_would_send"),
    (G + "api/guard.py", "not is_ours and not self._serves_tls", "False", "another_site"),
    (G + "identity/caller.py", "self.roles.isdisjoint(any_of)", "False", "the_right_role"),
    (G + "identity/authenticator.py", "address == LOCAL_SOCKET", "True", "no_good_over_tcp"),
    (G + "identity/authenticator.py", "> _WINDOW_SECONDS", "> 1e9", "clock_that_is_off"),
    (
        G + "identity/authenticator.py",
        "not hmac.compare_digest(expected.encode(), signed",
        "0 and (0, signed",
        "signature_covers_the_body",
    ),
    (G + "store/signatures.py", "OR IGNORE", "OR REPLACE", "signature_is_good_once"),
    (G + "identity/failures.py", "> _FAILURES_PER_WINDOW", "> 1e9", "failures_are_limited"),
    (G + "api/credentials.py", "_matching(digest, receive)", "receive", "not_the_signed_one"),
    (G + "rpc/connection.py", "authenticator.verify(", "(", "each_message_is_signed"),
    (G + "rpc/connection.py", "self._close_on(ended,", "self._close_on(closing,", "token_does_no"),
    (G + "rpc/methods.py", "task.abandon()", "pass", "closing_cancels_its_tasks"),
    (G + "identity/endings.py", "self._events.pop(access_key).set()", "pass", "closes_its_sockets"),
    (G + "mcp/terms.py", '"tools": self.tools', '"tools": [tool]', "a_lasting_workspace"),
    (G + "tasks/standby.py", " and found.workspace is workspace", "", "seeded_ahead"),
    (G + "tasks/service.py", "row.key == caller.key", "True", "another_key_finds_nothing"),
    (G + "tasks/live_output.py", "await self._task.feed.wait_for_listener()", "", "stops_reading"),
    (G + "workspaces/archive.py", "!= bytes(tarfile.BLOCKSIZE)", "is None", "a_bad_archive"),
    (G + "agent/loop.py", "if turn.is_cut_off:", "if False:", "reply_that_is_not_whole"),
    (G + "models/openai.py", 'config.api_key or "none"', "config.api_key", "no_key_is_sent"),
    (G + "agent/exchange.py", "config.without_key(str(error))", "str(error)", "is_not_whole"),
    (G + "egress/gate.py", "not self.grants.lists(origin)", "False", "before_any_lookup"),
    (G + "egress/gate.py", 'decision.verdict == "deny"', "False", "must_permit_it_too"),
    (G + "egress/dialer.py", "if not all(may_reach", "if 0 and all(may_reach", "private_addresses"),
    (G + "egress/placeholders.py", "not is_listed(", "0 and (", "placeholder_anywhere_else"),
    (G + "egress/response.py", "body = _masked(body, mask)", "pass", "even_for_a_call_without"),
    (G + "tasks/lease.py", " and grants <= earlier", "", "grants_end_with_their_call"),
    (G + "approvals/desk.py", "is_own and answer.approve", "False", "approves_its_own"),
    (G + "approvals/desk.py", "is_own = is_same_person(", "is_own = str.__eq__(", "are_one_person"),
    (G + "workspaces/headers.py", "if member.isreg():", "if False:", "tar_bomb_is_refused"),
    (
        G + "egress/hosts.py",
        " and not _ENDS_IN_NUMBER.search(name)",
        "",
        "address_has_one_spelling",
    ),
    (G + "egress/exchange.py", "if self._is_tunnel_unused:", "if False:", "brings_no_request"),
    (G + "egress/gate.py", "> _MAX_TUNNEL_HOSTS", "< 0", "bounded_number_of_hosts"),
    (G + "egress/resolver.py", "self._turns[key]", 'self._turns[""]', "slow_names"),
    (G + "parsing.py", "_has_too_many_values(data):", "False:", "limit_of_a_task"),
    (
        C + "site.py",
        "not hmac.compare_digest(sent.encode(), expected.encode())",
        "False",
        "form_from_elsewhere",
    ),
    (C + "site.py", '"origin" not in knock.request.headers', "False", "form_from_elsewhere"),
    (C + "site.py", "if page.roles:", "if False:", "gets_its_own_pages"),
    (
        C + "sign_ins.py",
        " and not self._gateway.services.endings.reason(holder)",
        "",
        "ends_with_its_credential",
    ),
    (C + "sign_ins.py", "time.time() < ends", "True", "sign_ins_expire"),
    (C + "sign_ins.py", "self._by_link.pop(", "self._by_link.get(", "link_works_once"),
    (C + "pages/sign_in.py", "_OUR_PAGE.fullmatch(wanted)", "wanted", "leads_only_to_the_console"),
    (C + "pages/panels.py", "sandbox allow-scripts; ", "", "no_file_but_its_own"),
    (C + "rendering.py", "finalize=visible.plain,", "", "made_visible_unasked"),
    (G + "audit/history.py", "key == caller.key or", "True or", "own_tasks_alone"),
    (
        G + "admin/policy.py",
        "sha256(self.read(caller)).hexdigest() != replaces",
        "False",
        "checked_replayed_and_then_saved",
    ),
    (S + "launcher.py", "lent_python=None", "volumes=()", "does_not_cost_an_image"),
    (S + "kubernetes/pod.py", '"Never" if name.startswith(_BUILT) else ', "", "pulls_no_name_of"),
    (S + "docker/create.py", '"ReadOnly": read_only', '"ReadOnly": False', "lent_python_cannot_be"),
    (
        S + "runner/actions.py",
        "sys.executable.startswith(wire.LENT_PYTHON)",
        "0",
        "cannot_serve_says",
    ),
    (S + "container.py", 'work.action != "plugin"', "True", "plugin_gets_an_empty_home"),
    (S + "transfer.py", " and not takes_home", " and False", "report_on_home_is_refused"),
    (G + "workspaces/transfers.py", ".without_home", "", "home_is_in_no_download"),
    (S + "runner/tree.py", "git_index.doubt(", "0 and (", "same_size_and_time_still_shows"),
    (S + "runner/git_index.py", "not any(recorded[_MTIME_NANOSECONDS])", "0", "with_fixed_times"),
    (G + "workspaces/uploads.py", "entry.source in sources", "entry.source", "no_longer_has"),
    (G + "egress/paths.py", "_TIDYING + _DECODING", "()", "no_spelling_of_a_path"),
    (G + "egress/paths.py", " and ask(path).is_by_default)", ")", "what_a_rule_covers"),
    (
        G + "egress/paths.py",
        "all(ask(other).is_by_default for other in near_misses)",
        "True",
        "what_a_rule_covers",
    ),
    (G + "egress/paths.py", "len(found) > _MAX_READINGS or ", "", "too_many_readings"),
    (
        G + "egress/gate.py",
        "question, request.target.readings)",
        "question, [question.path])",
        "target_that_was_asked_for",
    ),
    (
        S + "runner/fetch.py",
        "_origin(following) != _origin(url)",
        "False",
        "credentials_do_not_follow",
    ),
    (S + "runner/file_tools.py", "    _require_text(file)\n", "", "not_utf8_text"),
    (G + "mcp/backends.py", "arguments.pop(", "arguments.get(", "workspace_and_is_no_argument"),
    (G + "mcp/backends.py", "not is_new and not self", "0 and not self", "names_no_other_session"),
    (G + "mcp/sessions.py", "{carrier} {token}", "{token}", "names_no_other_session"),
    (G + "mcp/sessions.py", "secrets.token_hex(16)", '"same"', "protocol_sessions_share_no_files"),
    (G + "mcp/http.py", "not self._sessions.is_open(", "0 and (", "names_no_other_session"),
    (G + "mcp/sessions.py", "self._ending.add(", "(", "being_deleted"),
    (G + "workspaces/sessions.py", ".check_room(quota_mb)", "", "session_is_recorded_and_charged"),
    (G + "cli/relay.py", "target.isatty()", "False", "terminal_gets_colours"),
    (G + "cli/repeats.py", "len(values) > 1", "False", "two_values_for_one_option"),
    (G + "admin/policy.py", " + found.mistakes", "", "all_written_or_none"),
    (G + "admin/policy.py", 'caller.require("admin", "auditor")', "pass", "nothing_of_the_rules"),
    (G + "policy/authoring.py", "if is_lost:", "if False:", "would_not_count_is_refused"),
    (G + "tools/completion.py", "name in seen and default is not None", "0", "never_see_a_default"),
    (G + "tasks/service.py", "await screen_task(", "(", "refused_and_recorded_masked"),
    (G + "tasks/screening.py", '{"masked": finding.masked}', "call.arguments", "denied_and_masked"),
    (G + "approvals/desk.py", "await self._screen_comment(", "(", "comment_cannot_hold_a_value"),
    (G + "admin/ledger.py", "await self._screen.find(given)", "False", "setting_cannot_hold"),
    (G + "audit/auditor.py", "await self._screen.find(value)", "False", "searches_for_a_value"),
    (G + "egress/gate.py", "await self._screen(head, fields)", "pass", "url_that_holds_a_stored"),
    (G + "settings/recorded.py", "value = origin(value)", "pass", "changed_and_leaks_nothing"),
    (K + "secret.py", "_SHORTEST_UNGUESSABLE = 16", "_SHORTEST_UNGUESSABLE = 1", "hard_to_guess"),
    (G + "gateway.py", "self.tasks.cancel_where(", "(", "no_grace_ends_running"),
    (G + "gateway.py", "self.services.approvals.withdraw_where(", "(", "never_ones_own"),
    (G + "api/requests.py", '"caller" in request.scope', "False", "began_before_a_rotation"),
    (P + "replacing.py", "local.digest == facts.uploaded", "True", "local_work_is_never_lost"),
    (P + "replacing.py", "facts.named and ", "", "local_work_is_never_lost"),
    (P + "places.py", " or _GIT.search(", " or 0 and (", "never_writes_outside"),
    (P + "git.py", "*_NO_MONITOR, ", "", "cannot_have_a_program_run"),
    (K + "sources.py", "if path.resolve().is_relative_to", "if 0 and print", "key_in_the_data"),
    (A + "verify.py", "frontier.root() != checkpoint.root", "False", "any_damage_is_caught"),
    (A + "verify.py", "roots[earlier.size] != earlier.root", "False", "rollback_and_a_rewrite"),
    (A + "writer.py", "not disk.is_at(self._segment, self._path)", "False", "to_a_lost_file"),
    (A + "index.py", "    view.check(", "    (", "checked_against_its_root"),
    (A + "exports/spreadsheet.py", 'f"\'{part}"', "part", "no_cell_is_a_formula"),
    (G + "audit/reader.py", "self.evidence(record).completed()", "record", "padding_hides"),
    (A + "resume.py", "set_aside.keep(last.path, last.size)", "pass", "set_aside_whole"),
]


def fails_without(file, guard, replacement, test):
    with tempfile.TemporaryDirectory() as copy:
        source_root = file.partition("/fumehood")[0]
        shutil.copytree(ROOT / source_root, Path(copy, source_root))
        Path(copy, file).write_text((ROOT / file).read_text().replace(guard, replacement))
        env = os.environ | {"PYTHONPATH": f"{copy}/{source_root}"}
        command = [sys.executable, "-m", "pytest", "-x", "--timeout=45", "-k", test]
        return subprocess.run(command, env=env, cwd=ROOT, capture_output=True).returncode == 1


if __name__ == "__main__":
    unnoticed = 0
    for guard in GUARDS:
        is_noticed = fails_without(*guard)
        unnoticed += not is_noticed
        print("noticed  " if is_noticed else "UNNOTICED", guard[0], guard[1], flush=True)
    sys.exit(bool(unnoticed))
