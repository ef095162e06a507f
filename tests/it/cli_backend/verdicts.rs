//! What a run of `xcodebuild` is judged to be.

use rustix::process::Signal;

use super::*;

const TOTAL: &str = "ShopTests/CartTests/testTotal()";

fn test_in(scenario: Value, arguments: Value) -> Reply {
    serve(&World::with(scenario)).call("test", arguments)
}

fn outcome(test: &str, outcome: &str) -> Value {
    json!({"project": {"outcomes": {test: outcome}}})
}

#[test]
fn a_pass_is_short_and_counted_once() {
    let reply = test_in(json!({}), json!({})).passed().has("5 passed").has("plan Unit");
    assert!(reply.text.len() < 600, "{}", reply.text);
}

#[test]
fn a_run_of_nothing_is_never_a_pass() {
    let missing = "ShopTests/CartTests/testGone()";
    test_in(json!({}), json!({"tests": [TOTAL, missing]})).error().has(missing);
    // The source has these, and the build does not.
    let unbuilt = json!({"project": {"tests": [{"id": TOTAL}]}});
    test_in(unbuilt.clone(), json!({"tests": ["testRemove"]})).unverified().has("no test ran");
    test_in(unbuilt, json!({"tests": [TOTAL, "testRemove"]})).unverified().has("testRemove");
    let extra = ["-only-testing", TOTAL, &format!("-only-testing:{missing}")];
    test_in(json!({}), json!({"extraArgs": extra})).unverified().has("requested but did not run");
}

#[test]
fn the_path_in_a_call_beats_the_default() {
    let world = World::new();
    configure(&world, json!({"projectPath": "Shop.xcodeproj"}));
    let worktree = world.checkout("Shop é 2").join("Shop.xcodeproj");
    let path = worktree.to_str().unwrap();
    serve(&world).call("test", json!({"workspaceIdentifier": path})).passed().has(path);
    assert_eq!(option(&world, "xcodebuild test", "-project").unwrap(), path);
}

#[test]
fn a_good_exit_needs_a_bundle_of_this_run() {
    for (scenario, reason) in [
        (json!({"bundle": {"exported": "absent"}}), "no result bundle"),
        (json!({"bundle": {"exported": "unfinished"}}), "unfinished"),
        (json!({"faults": {"xcresulttool tests": {"stdout": "{", "exit": 0}}}), "cannot be read"),
        (json!({"bundle": {"ageSeconds": 600}}), "earlier run"),
        (json!({"bundle": {"scheme": "ShopKit"}}), "ShopKit"),
        (json!({"bundle": {"plan": "Full"}}), "Full"),
    ] {
        test_in(scenario, json!({})).unverified().has(reason);
    }
    let planless = json!({"schemeName": "ShopKit"});
    test_in(json!({"bundle": {"scheme": "Other"}}), planless).unverified().has("Other");
    test_in(json!({"bundle": {"titleNamesPlan": true}}), json!({})).passed();
}

#[test]
fn a_failure_by_any_source_fails_the_run() {
    test_in(json!({"bundle": {"outcomes": {TOTAL: "failed"}}}), json!({})).failed().has(TOTAL);
    let summary = "\t Executed 5 tests, with 1 failure (0 unexpected) in 0.1 (0.1) seconds\n";
    test_in(json!({"faults": {"xcodebuild test": {"stdout": summary, "exit": 0}}}), json!({}))
        .failed();
}

#[test]
fn what_only_the_bundle_knows_of_a_build_is_reported() {
    for (results, verdict) in [
        (json!({"status": "succeeded", "warnings": [{"message": "w"}]}), "PASSED"),
        (
            json!({"status": "failed", "errors": [{"message": "e"}], "warnings": [{"message": "w"}]}),
            "FAILED",
        ),
    ] {
        let fault = json!({"stdout": results.to_string(), "exit": 0});
        let world = World::with(json!({"faults": {"xcresulttool build-results": fault}}));
        for tool in ["build", "test"] {
            let reply = serve(&world).call(tool, json!({})).has("1 warning");
            assert_eq!(reply.verdict(), Some(verdict), "{}", reply.text);
        }
    }
}

#[test]
fn a_named_bundle_that_was_already_there_is_not_read() {
    let world = World::with(json!({"bundle": {"ageSeconds": -3600}}));
    let server = serve(&world);
    let named = ["-resultBundlePath", "r.xcresult"];
    server.call("test", json!({"extraArgs": named})).passed();
    let command = [&["xcodebuild", "test"][..], &named].concat();
    let calls = [("test", json!({"extraArgs": named})), ("exec", json!({"command": command}))];
    for (tool, arguments) in &calls {
        server.call(tool, arguments.clone()).failed().has("Existing file").lacks("passed");
    }
    world.set(json!({"faults": {"xcodebuild test": {"exit": 0}}}));
    for (tool, arguments) in calls {
        server.call(tool, arguments).unverified().has("earlier run");
    }
}

#[test]
fn a_failed_test_is_named_once_with_its_place_with_or_without_a_bundle() {
    for bundle in ["finished", "absent"] {
        let mut scenario = outcome(TOTAL, "failed");
        scenario["bundle"] = json!({"exported": bundle});
        let reply = test_in(scenario, json!({})).failed().has("1 failed, 4 passed");
        let reply = reply.has("ShopTests/CartTests.swift:12: XCTAssertEqual failed");
        assert_eq!(reply.text.matches("testTotal").count(), 1, "{}", reply.text);
    }
}

#[test]
fn a_parallel_run_names_its_failures_from_the_log_alone() {
    let log = "Test case 'CartTests.testTotal()' failed on 'Clone 1 of iPhone 17 Pro - Shop (41)' (0.1 seconds)\n** TEST FAILED **\n";
    let scenario = json!({"faults": {"xcodebuild test": {"stdout": log, "exit": 65}}});
    test_in(scenario, json!({})).failed().has("CartTests/testTotal() failed");
}

#[test]
fn a_crash_is_named_with_its_cause() {
    test_in(outcome(TOTAL, "crashed"), json!({}))
        .failed()
        .has(format!("{TOTAL} crashed"))
        .has("Index out of range");
}

#[test]
fn what_both_the_log_and_the_bundle_say_comes_once() {
    let world = World::with(json!({"project": {"hostCrash": "no key"}}));
    let server = serve(&world);
    let died = server.call("test", json!({})).failed();
    let heading = died.text.lines().find_map(|line| line.strip_prefix("error: ")).unwrap();
    let logged = format!("Testing failed:\n\t{heading} (Early exit)\n\n");
    world.set(json!({"faults": {"xcodebuild test": {"stdout": logged}}}));
    let reply = server.call("test", json!({})).failed().has("(Early exit)");
    assert_eq!(reply.text.matches(heading).count(), 1, "{}", reply.text);

    let wrapper =
        json!({"errors": [{"message": "Command CompileC failed with a nonzero exit code"}]});
    let world = World::with(json!({
        "project": {"generatedErrors": 1},
        "faults": {"xcresulttool build-results": {"stdout": wrapper.to_string(), "exit": 0}},
    }));
    serve(&world).call("build", json!({})).failed().has("1 error").lacks("CompileC");
}

#[test]
fn skips_need_consent_and_retries_do_not() {
    test_in(outcome(TOTAL, "skipped"), json!({})).unverified().has(TOTAL);
    test_in(outcome(TOTAL, "skipped"), json!({"allowSkipped": true})).passed().has("1 skipped");
    test_in(outcome(TOTAL, "flaky"), json!({})).passed().has("Passed on retry");
    test_in(outcome(TOTAL, "expectedFailure"), json!({})).passed().has("1 expected failure");
}

#[test]
fn undefined_symbols_come_with_what_needs_them() {
    let log = "Undefined symbols for architecture arm64:\n  \"_pay\", referenced from:\n      _main in Cart.o\nld: symbol(s) not found for architecture arm64\n** BUILD FAILED **\n";
    let world = World::with(json!({"faults": {"xcodebuild build": {"stdout": log, "exit": 65}}}));
    serve(&world).call("build", json!({})).failed().has("_pay").has("Cart.o");
}

#[test]
fn chatter_on_stderr_does_not_fail_a_good_build() {
    let chatter = "2027-01-01 10:00:00.000 xcodebuild[1:2] [MT] DVTDeviceOperation: Encountered a build number \"\" that is incompatible\n";
    let world = World::with(json!({"faults": {"xcodebuild build": {"stderr": chatter}}}));
    serve(&world).call("build", json!({})).passed().lacks("DVT");
}

#[test]
fn a_failure_with_no_known_cause_shows_the_end_of_the_log() {
    let world = World::with(
        json!({"faults": {"xcodebuild build": {"stdout": "the disk sang\n", "exit": 70}}}),
    );
    serve(&world).call("build", json!({})).failed().has("the disk sang");
}

#[test]
fn errors_come_once_and_first_among_hundreds_of_warnings() {
    let world = World::with(json!({"project": {"generatedErrors": 2, "generatedWarnings": 500}}));
    for tool in ["build", "test"] {
        let reply = serve(&world).call(tool, json!({})).failed().has("2 errors, 500 warnings");
        let reply = reply
            .has("Generated0.swift:2:9: error: cannot find 'name1'")
            .lacks("Log: /")
            .lacks("never used");
        assert!(reply.text.len() < 2000, "{}", reply.text);
    }
}

#[test]
fn a_killed_build_is_incomplete() {
    let world = World::new();
    world.hold("xcodebuild build");
    let server = serve(&world);
    let build = server.start("build", json!({}));
    signal(world.await_launch("xcodebuild build").pid, Signal::KILL);
    server.finish(build).unverified().has("killed by signal 9 before it finished");
}

#[test]
fn two_builds_of_one_project_take_turns_and_other_checkouts_do_not_wait() {
    let world = World::with(json!({"faults": {"xcodebuild build": {"gate": "first", "times": 1}}}));
    let (one, other) = (serve(&world), serve(&world));
    let first = one.start("build", json!({}));
    world.await_launch("xcodebuild build");
    let second = other.start("build", json!({}));
    other.await_message("it waits", |message| {
        message["params"]["message"].as_str().is_some_and(|step| step.contains("Waiting"))
    });
    one.call("build", json!({"workspaceIdentifier": world.checkout("Clone")})).passed();
    assert_eq!(world.launches("xcodebuild build").len(), 2);
    world.release("first");
    one.finish(first).passed();
    other.finish(second).passed();
    assert!(world.launches("-derivedDataPath").is_empty());
}

#[test]
fn a_long_build_is_waited_for_and_not_repeated() {
    let world = World::new();
    world.hold("xcodebuild build");
    let server = world.serve_with(&["--backend", "cli", "--reply-within", "1"]);
    server.call("build", json!({})).running();
    world.release("xcodebuild build");
    let mut replies = std::iter::repeat_with(|| server.call("wait", json!({})));
    replies.find(|reply| reply.verdict() != Some("RUNNING")).unwrap().passed();
    assert_eq!(world.launches("xcodebuild build").len(), 1);
}

#[test]
fn progress_names_the_target_and_cancelling_ends_the_process_tree() {
    let log = "SwiftCompile normal arm64 /Shop/Price.swift (in target 'ShopKit' from project 'Shop')\n/Shop/Price.swift:1:2: error: too slow\n";
    let world = World::with(
        json!({"faults": {"xcodebuild build": {"stdout": log, "helper": true, "ignoreSigterm": true, "stall": true}}}),
    );
    let server = serve(&world);
    server.start("build", json!({}));
    server.await_message("progress", |message| {
        message["params"]["message"].as_str().is_some_and(|step| step.contains("ShopKit"))
    });
    let processes = ["xcodebuild build", "helper"].map(|words| world.await_launch(words).pid);
    server.call("wait", json!({"cancel": true})).cancelled().has("scheme Shop").has("too slow");
    assert!(!processes.into_iter().any(is_alive));
}

#[test]
fn a_cancelled_run_names_the_test_that_did_not_end() {
    let log = "Test Case '-[ShopTests.CartTests testDrain]' started.\n";
    let world = World::with(json!({"faults": {"xcodebuild test": {"stdout": log, "stall": true}}}));
    let server = serve(&world);
    server.start("test", json!({}));
    server.await_message("progress", |message| {
        message["params"]["message"].as_str().is_some_and(|step| step.contains("testDrain"))
    });
    let reply = server.call("wait", json!({"cancel": true})).cancelled();
    reply.has("Still running when it stopped: ShopTests/CartTests/testDrain()");
}

#[test]
fn the_time_limit_ends_a_build_or_a_look_up() {
    for stuck in ["xcodebuild build", "xcodebuild -list"] {
        let world = World::with(json!({"faults": {stuck: {"stall": true}}}));
        let scheme = if stuck.ends_with("build") { "Shop" } else { "Unlisted" };
        serve(&world).call("build", json!({"timeoutSeconds": 1, "schemeName": scheme})).cancelled();
        wait_until("xcodebuild is gone", || {
            !world.launches(stuck).iter().any(|launch| is_alive(launch.pid))
        });
    }
}

#[test]
fn coverage_is_reported_or_its_absence_explained() {
    test_in(json!({}), json!({"coverage": true})).passed().has("Coverage: ").has("Least covered");
    let off = json!({"coverage": true, "extraArgs": ["-enableCodeCoverage", "NO"]});
    test_in(json!({}), off).passed().has("No coverage");
}

#[test]
fn a_failed_ui_test_comes_with_its_screenshot() {
    let scenario = outcome("ShopUITests/CheckoutTests/testCheckout()", "failed");
    let reply = test_in(scenario, json!({"testPlanName": "Full"}))
        .failed()
        .has("Screenshot of CheckoutTests/testCheckout()");
    assert!(reply.picture().height() > 100);
    assert!(test_in(outcome(TOTAL, "failed"), json!({})).images.is_empty());
}
