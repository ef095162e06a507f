//! Runs that look green and are not, and the search for the bundle that proves one is.

use crate::support::scenarios::*;
use crate::support::*;

#[track_caller]
fn test_with(scenario: Value) -> Reply {
    let world = World::with(scenario);
    let reply = world.call("test", json!({}));
    assert_eq!(world.calls("RunAllTests").len(), 1, "{}", reply.text);
    reply
}

#[test]
fn earlier_results_replayed_after_a_failed_build_are_a_failure() {
    let world = World::on("26.3", json!({}));
    let server = world.serve();
    server.call("test", json!({})).passed();
    world.set(compile_error());
    server.call("test", json!({})).failed().has("'totl'");
    // A server that never saw the earlier run is not fooled either.
    world.call("test", json!({})).failed().has("'totl'");
}

#[test]
fn earlier_results_are_no_pass_even_when_the_build_log_is_silent() {
    let world = World::on("26.3", json!({}));
    world.call("test", json!({})).passed();
    world.set(compile_error());
    for tool in ["GetBuildLog", "XcodeListNavigatorIssues"] {
        world.set(fault(tool, json!({"error": "Unavailable."})));
    }
    world.call("test", json!({})).unverified();
}

#[test]
fn a_crash_at_launch_is_a_failure_with_the_consoles_reason() {
    let crash = "Shop/ShopApp.swift:5: Fatal error: missing API key";
    test_with(json!({"project": {"hostCrash": crash}})).failed().has("missing API key");
    let mut scenario = fault("GetBuildLog", json!({"amend": {"buildResult": "The build failed"}}));
    scenario["project"] = json!({"hostCrash": crash});
    test_with(scenario).failed().has("test: the app crashed").has("missing API key");
}

#[test]
fn a_crash_at_launch_is_explained_without_a_bundle() {
    let project = json!({"hostCrash": "Fatal error: missing API key"});
    let bundle = json!({"exported": "absent", "original": "absent"});
    test_with(json!({"project": project, "bundle": bundle})).error().has("missing API key");
}

#[test]
fn a_failure_that_only_the_bundle_has_fails() {
    test_with(json!({"bundle": {"outcomes": {TEST_TOTAL: "failed"}}})).failed().has("testTotal()");
}

#[test]
fn a_failure_that_only_xcodes_reply_has_fails() {
    let mut scenario = outcome("failed");
    scenario["bundle"] = json!({"outcomes": {TEST_TOTAL: "passed"}});
    test_with(scenario).failed().has("testTotal()");
}

#[test]
fn a_failure_that_is_only_counted_fails() {
    test_with(fault("RunAllTests", json!({"amend": {"counts": {"failed": 1}}}))).failed();
    test_with(json!({"bundle": {"summary": {"failedTests": 1}}})).failed();
    test_with(json!({"bundle": {"summary": {"result": "Failed"}}})).failed();
}

#[test]
fn a_failure_outranks_a_drifted_context() {
    let mut scenario = outcome("failed");
    scenario["bridge"] = json!({"drift": {"plan": "Full"}});
    test_with(scenario).failed();
}

#[test]
fn a_context_that_drifted_is_unverified() {
    for (part, value) in [("scheme", "ShopKit"), ("plan", "Full"), ("destination", "iPad Air")] {
        test_with(json!({"bridge": {"drift": {part: value}}})).unverified().has(value);
    }
}

#[test]
fn results_that_name_another_scheme_or_plan_are_unverified() {
    for (field, value) in [("schemeName", "ShopKit"), ("activeTestPlanName", "Full")] {
        test_with(fault("RunAllTests", json!({"amend": {field: value}}))).unverified().has(value);
    }
}

#[test]
fn a_bundle_of_another_scheme_is_unverified() {
    test_with(json!({"bundle": {"scheme": "ShopKit"}})).unverified();
}

#[test]
fn a_bundle_of_another_plan_is_unverified() {
    test_with(json!({"bundle": {"plan": "Full"}})).unverified().has("Full");
}

#[test]
fn no_bundle_is_unverified() {
    test_with(json!({"bundle": {"exported": "absent", "original": "absent"}}))
        .unverified()
        .has("bundle");
}

#[test]
fn an_unfinished_bundle_is_unverified_and_not_repaired() {
    let world =
        World::with(json!({"bundle": {"exported": "unfinished", "original": "unfinished"}}));
    world.call("test", json!({})).unverified().has("bundle");
    let mut files = walkdir::WalkDir::new(&world.root).into_iter().flatten();
    assert!(!files.any(|file| file.file_name() == "Info.plist"));
}

#[test]
fn a_bundle_from_before_the_call_is_unverified() {
    test_with(json!({"bundle": {"ageSeconds": 30}})).unverified();
}

#[test]
fn a_bundle_that_cannot_be_read_is_unverified() {
    test_with(fault("xcresulttool", json!({"stderr": "Error: damaged database", "exit": 1})))
        .unverified()
        .has("damaged database");
    test_with(fault("xcresulttool", json!({"stdout": "{\"title\": ", "exit": 0}))).unverified();
    test_with(fault("xcresulttool", json!({"stdout": "{}", "exit": 0}))).unverified();
}

#[test]
fn a_bundle_of_another_checkout_is_unverified() {
    let world = World::on("26.5", json!({}));
    world.set(json!({"bundle": {"workspace": world.checkout("Other").join("Shop.xcodeproj")}}));
    world.call("test", json!({})).unverified();
}

#[test]
fn two_candidate_bundles_are_not_guessed_between() {
    test_with(json!({"xcode": "26.5", "bundle": {"twin": true}})).unverified();
}

#[test]
fn the_original_stands_in_for_a_bad_export() {
    for exported in ["unfinished", "absent"] {
        // The exported name tells this run's original from its twin.
        test_with(json!({"bundle": {"exported": exported, "twin": true}})).passed();
    }
}

#[test]
fn each_run_on_xcode_26_is_judged_by_its_own_bundle() {
    let world = World::on("26.5", outcome("failed"));
    let server = world.serve();
    server.call("test", json!({})).failed();
    world.set(outcome("passed"));
    server.call("test", json!({})).passed();
    server.call("test", json!({})).passed();
}

#[test]
fn an_original_that_finishes_late_is_waited_for() {
    let world = World::on("26.5", json!({"bundle": {"finishGate": "bundle"}}));
    let server = world.serve();
    let run = server.start("test", json!({}));
    wait_until("the bundle is begun", || {
        let mut files = walkdir::WalkDir::new(&world.home).into_iter().flatten();
        files.any(|file| file.file_name() == "data.tests")
    });
    // Two round trips through the bridge, so that the run's own reply has arrived.
    for _ in 0..2 {
        server.call("XcodeListWindows", json!({})).ok();
    }
    world.release("bundle");
    server.finish(run).passed();
}

#[test]
fn derived_data_is_found_where_xcodes_settings_put_it() {
    let world = World::on("26.5", json!({}));
    let custom = world.root.join("Fast Disk/Derived");
    world.set(json!({"bundle": {"derivedData": custom}}));
    let preferences =
        world.write(world.home.join("Library/Preferences/com.apple.dt.Xcode.plist"), "");
    plist::to_file_binary(preferences, &json!({"IDECustomDerivedDataLocation": custom})).unwrap();
    world.call("test", json!({})).passed();
}

#[test]
fn a_run_of_no_tests_is_unverified() {
    let world = World::with(json!({"project": {"tests": []}}));
    world
        .call("test", json!({"allowSkipped": true}))
        .unverified()
        .mentions(&["no test", "0 tests"]);
}

#[test]
fn a_filter_that_matches_nothing_is_no_pass() {
    let world = World::with(json!({"bridge": {"acceptsUnknownTests": true}}));
    // Without a list, whole names go to Xcode as they are.
    world.set(fault("GetTestList", json!({"error": "Still indexing."})));
    let server = world.serve();
    server.call("test", json!({"tests": ["ShopTests/Gone"]})).unverified();
    server.call("test", json!({"tests": [TEST_TOTAL, "ShopTests/Gone"]})).unverified().has("Gone");
    // The start of a name selects nothing, although a longer name ran.
    server.call("test", json!({"tests": [TEST_TOTAL, "ShopTests/Cart"]})).unverified();
    server.call("test", json!({"tests": [TEST_TOTAL, "ShopKitTests/CartTests"]})).unverified();
}

#[test]
fn a_requested_test_that_did_not_run_is_unverified_whatever_is_allowed() {
    let arguments = json!({"tests": [TEST_TOTAL, "ShopTests/DiscountTests"], "allowSkipped": true});
    for scenario in [outcome("disabled"), json!({"bundle": {"outcomes": {TEST_TOTAL: "notRun"}}})] {
        World::with(scenario).call("test", arguments.clone()).unverified().has("testTotal");
    }
}

#[test]
fn a_skipped_test_is_named_and_needs_allowing() {
    for xcode in ["26.5", "27.2"] {
        let world = World::on(xcode, outcome("skipped"));
        let server = world.serve();
        server.call("test", json!({})).unverified().has("testTotal()").has("allowSkipped");
        server.call("test", json!({"allowSkipped": true})).passed().has("1 skipped");
    }
}

#[test]
fn a_run_with_everything_skipped_is_unverified_whatever_is_allowed() {
    let world =
        World::with(json!({"project": {"tests": [{"id": TEST_TOTAL, "outcome": "skipped"}]}}));
    world.call("test", json!({"allowSkipped": true})).unverified();
}

#[test]
fn more_unrun_than_disabled_needs_allowing() {
    let world = World::with(outcome("notRun"));
    world.set(json!({"project": {"outcomes": {"ShopTests/CartTests/testRemove()": "disabled"}}}));
    let server = world.serve();
    server.call("test", json!({})).unverified().has("allowSkipped");
    server.call("test", json!({"allowSkipped": true})).passed().mentions(&["not run", "unrun"]);
}

#[test]
fn tests_disabled_elsewhere_do_not_excuse_an_unrun_one_in_the_selection() {
    let world = World::with(outcome("notRun"));
    world.set(
        json!({"project": {"outcomes": {"ShopTests/DiscountTests/halvesThePrice()": "disabled"}}}),
    );
    world.call("test", json!({"tests": ["ShopTests/CartTests"]})).unverified();
}

#[test]
fn unrun_tests_are_not_excused_when_the_test_list_is_unavailable() {
    let world = World::with(outcome("notRun"));
    world.set(fault("GetTestList", json!({"error": "Still indexing."})));
    world.call("test", json!({})).unverified();
}

#[test]
fn tests_disabled_elsewhere_are_no_excuse_in_a_plan_past_xcodes_cut_either() {
    let world = World::with(outcome("notRun"));
    let outcomes = json!({"ShopTests/DiscountTests/halvesThePrice()": "disabled"});
    world.set(json!({"project": {"generatedTests": 200, "outcomes": outcomes}}));
    world.call("test", json!({"tests": ["ShopTests/CartTests"]})).unverified();
}

#[test]
fn passes_that_xcode_only_counts_must_fit_in_the_bundle() {
    let test = |project: Value, passed: usize| {
        let counts = json!({"passed": passed, "total": passed, "failed": 0, "notRun": 0});
        let faults = json!({"RunAllTests": {"amend": {"results": [], "counts": counts}}});
        World::with(json!({"project": project, "faults": faults})).call("test", json!({}))
    };
    let one_lost = json!({"outcomes": {"ShopTests/CartTests/testTotal()": "notRun"}});
    test(one_lost, 5).unverified().has("Xcode says that 5 tests ran").has("holds only 4");
    test(json!({}), 5).passed();
    // Xcode may count each argument of a parameterised test.
    let parameterised =
        json!({"id": "ShopTests/Prices/rounds(cents:)", "arguments": ["1", "2", "3"]});
    test(json!({"tests": [parameterised]}), 3).passed().has("1 passed");
}

#[test]
fn a_test_that_xcode_calls_passed_and_the_bundle_lacks_is_unverified() {
    test_with(json!({"bundle": {"outcomes": {TEST_TOTAL: "notRun"}}})).unverified();
}

#[test]
fn a_skip_that_only_the_bundle_has_needs_allowing() {
    test_with(json!({"bundle": {"outcomes": {TEST_TOTAL: "skipped"}}}))
        .unverified()
        .has("testTotal()");
}

#[test]
fn a_launch_that_dies_in_words_of_its_own_shows_the_console() {
    test_with(json!({"project": {"hostCrash": "Config.plist is missing, giving up"}}))
        .error()
        .has("Config.plist is missing");
}

#[test]
fn failed_tests_are_named_when_the_build_log_calls_the_run_failed() {
    let mut scenario = fault("GetBuildLog", json!({"amend": {"buildResult": "The build failed"}}));
    scenario["project"] = outcome("failed")["project"].take();
    test_with(scenario).failed().has("testTotal()");
}

#[test]
fn a_run_that_was_stopped_in_xcode_is_unverified() {
    test_with(fault("RunAllTests", json!({"error": "Testing was canceled."})))
        .unverified()
        .has("canceled");
}

#[test]
fn sources_that_contradict_each_other_are_unverified() {
    let said = |fields: Value| fault("RunAllTests", json!({"amend": fields}));
    let summary = |fields: Value| json!({"bundle": {"summary": fields}});
    for scenario in [
        said(json!({"counts": {"passed": 0, "total": 0}, "results": []})),
        said(json!({"summary": "Testing was cancelled."})),
        summary(json!({"totalTestCount": 0, "passedTests": 0})),
        summary(json!({"finishTime": 5})),
    ] {
        test_with(scenario).unverified();
    }
}

#[test]
fn an_earlier_bundle_dated_in_whole_seconds_is_no_pass() {
    let world = World::new();
    world.call("test", json!({})).passed();
    let mut files = walkdir::WalkDir::new(world.root.join("tmp")).into_iter().flatten();
    let info = files.find(|file| file.file_name() == "Info.plist").unwrap().into_path();
    let now = std::time::SystemTime::now();
    let written = now - std::time::Duration::from_millis(100);
    std::fs::File::open(&info).unwrap().set_modified(written).unwrap();

    // Xcode names the earlier bundle, which claims whichever second the call is made in.
    let earlier = json!({"amend": {"xcresultBundlePath": info.parent()}});
    world.set(fault("RunAllTests", earlier));
    world.set(json!({"bundle": {"exported": "absent", "original": "absent"}}));
    let server = world.serve();
    server.call("status", json!({})).ok();
    let second = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let summary = info.with_file_name("Data/data.summary");
    let mut fields: Value = serde_json::from_str(&world.read(&summary)).unwrap();
    (fields["startTime"], fields["finishTime"]) = (json!(second), json!(second));
    world.write(summary, fields.to_string());
    server.call("test", json!({})).unverified().has("stale");
}

#[test]
fn a_bundle_of_as_many_other_tests_is_unverified() {
    let row = |name: &str| json!({"targetName": "Other", "identifier": name, "state": "Passed"});
    let rows = json!({"results": [row("A/a()"), row("A/b()")]});
    test_with(fault("RunAllTests", json!({"amend": rows}))).unverified().has("Other/A/a()");
    // One name that Xcode spells in its own way is no sign of another run.
    let rows = json!({"results": [row("A/a()"), row("CartTests/testTotal()")]});
    test_with(fault("RunAllTests", json!({"amend": rows}))).passed();
}

#[test]
fn a_test_listed_as_enabled_is_not_excused_as_disabled() {
    let mut scenario = outcome("notRun");
    scenario["faults"] = json!({"GetTestList": {"amend": {"counts": {"disabled": 1}}}});
    test_with(scenario).unverified().has("testTotal()");
}

#[test]
fn the_log_of_another_build_does_not_fail_tests_that_ran() {
    let issue = json!({"message": "Someone else's error", "severity": "error"});
    let log =
        json!({"buildResult": "The build failed", "buildLogEntries": [{"emittedIssues": [issue]}]});
    let world = World::new();
    world.hold("RunAllTests");
    let server = world.serve();
    let run = server.start("test", json!({}));
    world.await_calls("RunAllTests", 1);
    world.set(fault("GetBuildLog", json!({"amend": log})));
    world.release("RunAllTests");
    server.finish(run).passed().lacks("Someone else");
    world.set(outcome("failed"));
    server.call("test", json!({})).failed().has("testTotal()").lacks("Someone else");
}

#[test]
fn a_tool_error_that_says_the_tests_failed_is_a_failure() {
    test_with(fault("RunAllTests", json!({"error": "Testing failed: the runner exited."})))
        .failed()
        .has("the runner exited");
}

#[test]
fn a_build_that_cannot_start_beside_another_is_no_failure() {
    let busy = json!({"error": "Failed to start: a build is already in progress."});
    test_with(fault("RunAllTests", busy)).error().lacks("FAILED").has("already in progress");
}
