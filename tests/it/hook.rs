//! `xcproof hook`, fed the events of Claude Code around commands that real shells run.

mod missing_output;
mod rewriting;

use crate::support::*;

const BUILD: &str = "xcodebuild -scheme Shop build";
const TEST: &str = "xcodebuild -scheme Shop test";

fn event(world: &World, name: &str, call: &str, command: &str) -> Value {
    json!({"hook_event_name": name, "tool_name": "Bash", "session_id": "s", "tool_use_id": call,
        "cwd": world.shop, "tool_input": {"command": command}})
}

/// The hook's reply, or null. It must exit 0 and keep stderr empty, whatever it is given.
#[track_caller]
fn hook(world: &World, flags: &[&str], input: impl ToString) -> Value {
    let mut command = world.command(&["hook"]);
    let output = Output::of(command.args(flags), input.to_string()).exits(0);
    assert_eq!(output.stderr, "");
    if output.stdout.is_empty() { Value::Null } else { output.json() }
}

fn rewritten(reply: &Value) -> Option<String> {
    let command = reply["hookSpecificOutput"]["updatedInput"]["command"].as_str();
    command.map(str::to_owned)
}

/// What Claude Code does with a command.
#[derive(Default)]
struct Agent {
    flags: &'static [&'static str],
    ignores_rewrite: bool,
    reports_original: bool,
}

#[derive(Debug, Default)]
struct Told {
    replacement: String,
    context: String,
    person: String,
}

impl Agent {
    fn run(&self, world: &World, original: &str) -> Told {
        let before = hook(world, self.flags, event(world, "PreToolUse", "1", original));
        let command = rewritten(&before).filter(|_| !self.ignores_rewrite);
        let command = command.as_deref().unwrap_or(original);
        let ran = Output::of(world.program("bash").args(["-c", command]), "");
        let reported = if self.reports_original { original } else { command };
        let mut after = event(world, "PostToolUse", "1", reported);
        if ran.status == Some(0) {
            after["tool_response"] = json!({"stdout": ran.stdout, "stderr": ran.stderr});
        } else {
            let status = ran.status.unwrap();
            after["hook_event_name"] = json!("PostToolUseFailure");
            after["error"] = json!(format!("Exit code {status}\n{}{}", ran.stdout, ran.stderr));
        }
        told(&hook(world, self.flags, after))
    }
}

fn told(reply: &Value) -> Told {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Told {
        replacement: text(&reply["hookSpecificOutput"]["updatedToolOutput"]["stdout"]),
        context: text(&reply["hookSpecificOutput"]["additionalContext"]),
        person: text(&reply["systemMessage"]),
    }
}

fn run(world: &World, command: &str) -> Told {
    Agent::default().run(world, command)
}

fn diagnosed(is_warning: bool) -> World {
    World::with(
        json!({"project": {"diagnostics": [{"warning": is_warning, "file": "Shop/CartView.swift",
        "line": 4, "column": 9, "message": "cannot find 'totl' in scope"}]}}),
    )
}

#[track_caller]
fn says(text: &str, start: &str, part: &str) {
    assert!(text.starts_with(start) && text.contains(part), "{text:?}");
}

#[test]
fn a_rewrite_keeps_the_other_fields_and_grants_nothing() {
    let world = World::new();
    let mut before = event(&world, "PreToolUse", "1", BUILD);
    before["tool_input"]["description"] = json!("Build");
    before["tool_input"]["timeout"] = json!(600_000);
    let reply = hook(&world, &[], &before);
    let bundle = world.home.join("Library/Caches/xcproof/history-1/1/result.xcresult");
    let command = format!("{BUILD} -resultBundlePath {}", bundle.display());
    let input = json!({"command": command, "description": "Build", "timeout": 600_000});
    let expected = json!({"hookEventName": "PreToolUse", "updatedInput": input});
    assert_eq!(reply, json!({"hookSpecificOutput": expected}));

    assert_eq!(hook(&world, &["--no-bundle"], &before), Value::Null);
    before["tool_input"]["run_in_background"] = json!(true);
    assert_eq!(hook(&world, &[], &before), Value::Null);
}

#[test]
fn the_report_replaces_a_log_whichever_command_the_later_event_holds() {
    for (reports_original, ignores_rewrite) in [(false, false), (true, false), (true, true)] {
        let world = diagnosed(true);
        let agent = Agent { reports_original, ignores_rewrite, ..Agent::default() };
        let told = agent.run(&world, &format!("cd . && {TEST}"));
        says(&told.replacement, "PASSED test", "1 warning");
        says(&told.person, "xcproof: PASSED test", "passed");
        assert!(told.replacement.contains("job 1\n"), "{told:?}");
        assert_eq!(world.launches("xcresulttool").is_empty(), ignores_rewrite);
        world.run(&["statusline"]).has("✓ PASSED test");
    }
}

#[test]
fn a_failure_is_added_as_context() {
    let told = run(&diagnosed(false), BUILD);
    says(&told.context, "FAILED build: 1 error", "Shop/CartView.swift:4:9: error:");
    assert_eq!(told.replacement, "");
}

#[test]
fn a_failure_that_the_command_hid_is_called_out() {
    let world = diagnosed(false);
    let piped = run(&world, &format!("{BUILD} 2>&1 | tail -1"));
    says(&piped.replacement, "FAILED build", "hid this failure");
    says(&piped.replacement, "FAILED build", "CartView.swift:4:9");
    for ending in ["|| echo failed", "> /dev/null 2>&1; echo done", "2>&1 | grep -c ."] {
        let told = run(&world, &format!("{BUILD} {ending}"));
        says(&told.context, "FAILED build", "hid this failure");
    }
}

#[test]
fn a_run_of_zero_tests_is_called_out() {
    let told = run(&World::new(), &format!("{TEST} -only-testing:ShopTests/Nope | tail -2"));
    says(&(told.replacement + &told.context), "UNVERIFIED test", "no test ran");
}

#[test]
fn other_output_is_kept_and_is_no_evidence() {
    let world = diagnosed(true);
    world.write("old.log", "/a/Old.swift:1:1: error: gone\n** BUILD FAILED **\n");
    for build in [BUILD, "swift build"] {
        let told = run(&world, &format!("{build} && cat old.log"));
        says(&told.context, "PASSED build", "");
        assert_eq!(told.replacement, "");
    }
    says(&run(&world, &format!("{BUILD} && false")).context, "PASSED build", "");
    let timed = run(&world, &format!("time {BUILD}"));
    says(&timed.context, "PASSED build", "");
    let agent = Agent { flags: &["--no-condense"], ..Agent::default() };
    says(&agent.run(&world, BUILD).context, "PASSED build", "1 warning");
}

#[test]
fn a_later_steps_failure_is_not_the_builds() {
    let (good, broken) = (World::new(), diagnosed(false));
    for world in [&good, &broken] {
        world.write("old.log", "/a/Old.swift:1:1: error: gone\n** BUILD FAILED **\n");
        world.write("good.log", "Build complete!\n** BUILD SUCCEEDED **\n");
        world.write("lint", "echo '/a/Style.swift:1:1: error: Line Length Violation'");
    }
    let quiet = format!("{BUILD} -quiet");
    for build in [BUILD, TEST, &quiet, "swift build", "swift test"] {
        for later in ["cat old.log", "tail -1 old.log", "sh lint"] {
            says(&run(&good, &format!("{build}; {later}")).person, "xcproof: PASSED", "");
        }
        let told = run(&broken, &format!("{build} 2>&1; cat good.log old.log"));
        says(&told.context, "FAILED", "'totl'");
    }
    says(&run(&good, &format!("cat old.log; {BUILD} | cat")).person, "xcproof: PASSED", "");
    says(&run(&good, "cat old.log; swift build | cat").person, "xcproof: UNVERIFIED", "");
    says(&run(&broken, "cat good.log; swift build 2>&1; ls").context, "FAILED", "'totl'");
}

#[test]
fn the_success_of_a_part_does_not_end_the_builds_output() {
    let error = "/p/A.swift:1:2: error: late";
    let swift = "Building for debugging...\nBuild complete! (1.0s)\nBuilding for debugging...";
    for (command, stdout, verdict) in [
        (
            "xcodebuild build archive",
            format!("** BUILD SUCCEEDED **\n{error}\n** ARCHIVE FAILED **\n"),
            "FAILED",
        ),
        (BUILD, format!("** BUILD SUCCEEDED **\n{error}\n** BUILD FAILED **\n"), "FAILED"),
        ("swift build", format!("{swift}\n{error}\n"), "FAILED"),
        ("swift build", format!("{swift}\nBuild of product 'lint' complete!\n{error}\n"), "PASSED"),
    ] {
        let program = command.split(' ').next().unwrap();
        let world = World::with(scenarios::fault(program, json!({"stdout": stdout, "exit": 0})));
        says(&run(&world, &format!("{command} 2>&1 | tail; ls")).person, "xcproof: ", verdict);
    }
}

#[test]
fn the_builds_own_log_counts_although_another_step_prints() {
    let cause = "/p/A.swift:1:2: error: only in the log\n** BUILD FAILED **\n";
    let junk = json!({"stdout": "{", "exit": 0});
    for (command, log, results, told) in [
        (format!("{TEST}; echo \"exit $?\""), "** TEST FAILED **\n", json!({}), "FAILED test"),
        (
            format!("{BUILD} 2>&1 | tail -50 && ls"),
            "** BUILD FAILED **\n",
            json!({}),
            "FAILED build",
        ),
        (format!("{BUILD} > b.log; cat b.log"), cause, json!({}), "only in the log"),
        (format!("{BUILD} | cat; echo done"), cause, junk, "only in the log"),
    ] {
        let faults = json!({"xcodebuild": {"stdout": log}, "xcresulttool build-results": results});
        says(&run(&World::with(json!({"faults": faults})), &command).context, "FAILED", told);
    }
    let world = diagnosed(false);
    world.set(json!({"faults": {"xcodebuild": {"stdout": cause}}}));
    says(&run(&world, &format!("echo go && {BUILD}")).context, "FAILED", "only in the log");
}

#[test]
fn another_steps_word_of_success_is_no_evidence() {
    let world = diagnosed(false);
    world.write("old.log", "Build complete!\n");
    says(&run(&world, "swift build > new.log 2>&1; cat old.log").context, "UNVERIFIED", "");
    for command in [
        "swift build > new.log 2>&1; cat ./new.log",
        "swift build 2>&1 | tee new.log >/dev/null; cat new.log",
    ] {
        says(&run(&World::new(), command).context, "PASSED", "");
    }
}

#[test]
fn a_configuration_that_xcodebuild_did_not_use_is_called_out() {
    let world = World::new();
    says(
        &run(&world, &format!("{BUILD} -configuration Relase")).context,
        "UNVERIFIED",
        "`Release`",
    );
    let ignored = run(&world, &format!("{BUILD} -configuration=Release"));
    says(&ignored.replacement, "PASSED", "had no effect");
    says(&run(&world, &format!("{BUILD} -configuration Release")).person, "xcproof: PASSED", "");
}

#[test]
fn a_swift_chain_is_judged_by_its_tests() {
    let world = World::new();
    for chain in ["swift test --filter X && swift build", "swift build && swift test --filter X"] {
        says(&run(&world, &chain.replace('X', "Nope")).context, "UNVERIFIED test", "no test ran");
        says(&run(&world, &chain.replace('X', "Cart")).context, "PASSED test", "passed");
    }
    assert_eq!(run(&world, "swift test --filter Nope && swift test").person, "");
}

#[test]
fn results_that_the_last_run_left_are_not_this_ones() {
    let world = World::new();
    for (command, bundle) in [(TEST, "t.xcresult"), (BUILD, "b.xcresult")] {
        let command = format!("{command} -resultBundlePath {bundle} > /dev/null 2>&1 || true");
        // A date that is not behind the next run's start, however slow this machine is.
        world.set(json!({"bundle": {"ageSeconds": -3600}}));
        says(&run(&world, &command).person, "xcproof: PASSED", "");
        says(&run(&world, &command).context, "UNVERIFIED", "");
        says(&run(&world, &format!("rm -r {bundle}; {command}")).person, "xcproof: PASSED", "");
    }
    says(&run(&world, "swift test --xunit-output r.xml").person, "xcproof: PASSED", "");
    world.set(json!({"faults": {"swift test": {"stdout": "Build complete!\n", "exit": 0}}}));
    says(&run(&world, "swift test --xunit-output r.xml").person, "xcproof: UNVERIFIED", "no test");
}

#[test]
fn the_default_accepts_skipped_tests() {
    let skipped = json!({"ShopTests/CartTests/testTotal()": "skipped"});
    let world = World::with(json!({"project": {"outcomes": skipped}}));
    says(&run(&world, TEST).replacement, "UNVERIFIED test", "`allowSkipped`");
    world.write(".xcproof/config.yaml", "sessionDefaults: {allowSkipped: true}");
    says(&run(&world, TEST).replacement, "PASSED test", "1 skipped");
}

#[test]
fn the_error_of_a_quiet_step_is_not_replaced() {
    let world = World::new();
    for step in ["cd nowhere", "rm nothing", "mkdir Shop"] {
        let told = run(&world, &format!("{step}; {TEST}"));
        says(&told.context, "PASSED test", "");
        assert_eq!(told.replacement, "");
    }
    says(&run(&world, &format!("cd .; {TEST}")).replacement, "PASSED test", "");
}

#[test]
fn a_build_that_left_no_trace_stays_in_the_history() {
    let world = World::new();
    for (command, exit) in [("swift build | cat", 1), ("cd . && swift build", 139)] {
        world.set(json!({"faults": {"swift build": {"exit": 0}}}));
        run(&world, "swift build");
        world.set(json!({"faults": {"swift build": {"exit": exit}}}));
        assert_eq!(run(&world, command).person, "");
        world.run(&["statusline"]).has("UNVERIFIED build");
    }
}

#[test]
fn output_without_diagnostics_passes_through() {
    let world = World::new();
    for (stdout, exit) in [
        ("Build complete!\n", 0),
        (&("Compiling A.swift\n".repeat(500) + "Build complete!\n"), 0),
        (&"hello\n".repeat(500), 0),
        ("hello\n", 1),
    ] {
        world.set(json!({"faults": {"swift build": {"stdout": stdout, "exit": exit}}}));
        let told = run(&world, "swift build");
        assert_eq!(told.replacement + &told.context, "");
        says(&told.person, "xcproof: ", ["PASSED", "FAILED"][exit]);
    }
}

#[test]
fn an_error_that_a_pipe_cut_off_is_not_called_fixed() {
    let log = "/p/A.swift:1:2: error: first\n/p/B.swift:1:2: error: second\n";
    let world = World::with(json!({"faults": {"swift build": {"stdout": log, "exit": 1}}}));
    run(&world, "swift build");
    let told = run(&world, "swift build 2>&1 | tail -1");
    says(&told.replacement, "FAILED build: 1 error\n", "Only part");
}

#[test]
fn an_echo_is_no_evidence() {
    let command = "swift build > /dev/null 2>&1; echo 'Build complete!'";
    assert_eq!(run(&diagnosed(false), command).person, "");
}

#[test]
fn the_end_of_swift_tests_output_proves_nothing() {
    let log = "Build complete!\nTest Case '-[T.A testA]' started.\n\
        /p/A.swift:3: error: -[T.A testA] : failed - no\nTest Case '-[T.A testA]' failed (0.1 seconds).\n\
        ◇ Test run started.\n✔ Test b() passed after 0.001 seconds.\n✔ Test run with 1 test passed after 0.001 seconds.\n";
    let world = World::with(json!({"faults": {"swift test": {"stdout": log, "exit": 1}}}));
    says(&run(&world, "swift test | tail -2").person, "xcproof: UNVERIFIED", "pipefail");
    says(&run(&world, "swift test 2>&1 | tail -20").replacement, "FAILED test", "A.swift:3");
    says(&run(&world, "swift test").context, "FAILED test", "A.swift:3");
    // What goes to stderr bypasses the pipe, and does not show that the pipe kept everything.
    world.set(json!({"faults": {"swift test": {"stderr": "Build complete!\n"}}}));
    says(&run(&world, "swift test | tail -2").context, "UNVERIFIED", "pipefail");
    let passed = log.split_once('◇').unwrap().1;
    world.set(json!({"faults": {"swift test": {"stdout": format!("Build complete!\n◇{passed}"), "exit": 0}}}));
    for command in ["swift test 2>&1 | tail -20", "set -o pipefail; swift test | tail -2"] {
        says(&run(&world, command).replacement, "PASSED test", "1 passed");
    }
}

#[test]
fn an_unknown_argument_raises_no_false_alarm() {
    let command = r#"S=Shop; T=ShopTests; xcodebuild test -scheme "$S" -only-testing:"$T""#;
    says(&run(&World::new(), command).replacement, "PASSED test", "");
}

#[test]
fn a_bundle_that_the_command_names_is_read_unless_it_is_old() {
    let world = World::new();
    let command = format!("{TEST} -resultBundlePath 'my results.xcresult' > /dev/null");
    says(&run(&world, &command).context, "PASSED test", "passed");
    world.set(json!({"bundle": {"ageSeconds": 3600}}));
    let command = command.replace("my", "old");
    says(&run(&world, &command).context, "UNVERIFIED test", "earlier run");
}

#[test]
fn a_command_that_never_ran_leaves_the_last_verdict() {
    let world = diagnosed(false);
    run(&world, BUILD);
    assert_eq!(run(&world, &format!("cd nowhere && {BUILD}")).person, "");
    world.run(&["statusline"]).has("FAILED build");

    hook(&world, &[], event(&world, "PreToolUse", "refused", TEST));
    let mut next = event(&world, "PreToolUse", "next", "ls");
    next["agent_id"] = json!("another");
    hook(&world, &[], &next);
    world.run(&["statusline"]).has("RUNNING test");
    next["agent_id"] = Value::Null;
    hook(&world, &[], &next);
    world.run(&["statusline"]).has("FAILED build");
}

#[test]
fn a_stopped_or_backgrounded_command_is_no_pass() {
    let world = World::new();
    let mut after = event(&world, "PostToolUse", "1", BUILD);
    after["tool_response"] = json!({"stdout": "", "interrupted": true});
    says(&told(&hook(&world, &[], &after)).person, "xcproof: CANCELLED", "");
    after["tool_response"] = json!({"stdout": "", "backgroundTaskId": "b1"});
    assert_eq!(hook(&world, &[], &after), Value::Null);
    world.run(&["statusline"]).has("UNVERIFIED build");
}

#[test]
fn output_that_was_cut_is_read_from_its_file() {
    let world = World::new();
    let whole = world.write("out.txt", "/p/A.swift:1:2: error: late\n");
    let mut after = event(&world, "PostToolUse", "1", "swift build | cat");
    after["tool_response"] = json!({"stdout": "Building", "persistedOutputPath": whole});
    says(&told(&hook(&world, &[], &after)).replacement, "FAILED build", "late");
}

#[test]
fn anything_unexpected_gives_silence() {
    let world = World::new();
    let before = |command: &str| event(&world, "PreToolUse", "1", command).to_string();
    for input in [
        String::new(),
        "[1".to_owned(),
        json!({"tool_name": "Bash", "tool_input": 7}).to_string(),
        before(BUILD).replace("Bash", "Read"),
        before(BUILD).replace("PreToolUse", "PostToolUse"),
        before(&format!("{}{BUILD}", "( ".repeat(5_000))),
        before(&format!("{BUILD} {}", "a ".repeat(500_000))),
    ] {
        assert_eq!(hook(&world, &[], input), Value::Null);
    }
    assert_eq!(hook(&world, &["--no-such-flag"], before(BUILD)), Value::Null);
    // A bundle in a folder that cannot be made would fail the build.
    std::fs::remove_dir_all(&world.home).unwrap();
    world.write(&world.home, "");
    assert_eq!(hook(&world, &[], before(BUILD)), Value::Null);
}
