//! `skip`, `onlyFailed`, `repeat` and `env`. `real_swift` has them for packages.

use crate::support::scenarios::*;
use crate::support::*;

#[test]
fn what_the_call_skips_does_not_count_against_it() {
    let server_world = World::with(json!({"project": {"outcomes": {TEST_TOTAL: "failed"}}}));
    let server = server_world.serve();
    let test = |arguments| server.call("test", arguments);
    test(json!({"skip": ["testTotal", "PriceTests"]}))
        .passed()
        .has("4 passed")
        .has("needs `skip`")
        .has("left out 1 test");
    test(json!({"tests": ["CartTests", "Half price"], "skip": ["testTotal", "DiscountTests"]}))
        .passed()
        .has("2 passed");
    test(json!({"tests": ["testTotal"], "skip": ["CartTests"]}))
        .unverified()
        .has("`skip` covers every");
    test(json!({"skip": ["ShopTests"], "allowSkipped": true})).unverified().has("no test ran");
    test(json!({"skip": ["testTotl"]})).error().has(TEST_TOTAL);
    test(json!({"skip": ["testTotal"], "backend": "xcode"})).error().has("needs `skip`");
}

#[test]
fn only_failed_runs_what_failed_in_the_last_run_that_had_tests() {
    for backend in ["xcode", "cli"] {
        let world = World::new();
        let test = |flags: &[&str]| world.run(&[&["test", "--backend", backend], flags].concat());
        test(&["--only-failed"]).exits(2).has("No test has run").has("`--only-failed`");
        world.set(json!({"project": {"outcomes": {TEST_TOTAL: "failed"}}}));
        test(&[]).exits(1);
        world.set(json!({"project": {"outcomes": null, "generatedErrors": 1}}));
        test(&["--only-failed"]).exits(1).has("1 error");
        world.set(json!({"project": {"generatedErrors": 0}}));
        test(&["--only-failed", "DiscountTests"]).exits(3).has("no test ran");
        test(&["--only-failed"]).exits(0).has("1 passed");
        test(&["--only-failed"]).exits(2).has("No test failed");
    }
}

#[test]
fn only_failed_keeps_the_plan_of_the_last_run() {
    for backend in ["xcode", "cli"] {
        let outcomes = json!({"ShopUITests/CheckoutTests/testCheckout()": "failed"});
        let world = World::with(json!({"project": {"outcomes": outcomes}}));
        let test = |flags: &[&str]| world.run(&[&["test", "--backend", backend], flags].concat());
        test(&["--plan", "Full"]).exits(1);
        test(&["--only-failed", "--plan", "Unit"]).exits(2);
        world.set(json!({"project": {"outcomes": null}}));
        test(&["--only-failed"]).exits(0).has("1 passed").has("plan Full");
        test(&[]).exits(0).has("plan Unit");
    }
}

#[test]
fn only_failed_keeps_the_device_and_configuration_that_the_last_run_asked_for() {
    let world = World::with(json!({"project": {"outcomes": {TEST_TOTAL: "failed"}}}));
    let test = |flags: &[&str]| world.run(&[&["test"], flags].concat()).exits(1);
    test(&["--destination", "iPad Air"]).has("via Xcode");
    test(&["--only-failed"]).has("iPad Air").has("via Xcode");
    test(&["--only-failed", "--configuration", "Release"]).has("iPad Air");
    test(&["--only-failed"]).has("iPad Air").has("Release");
    test(&["--only-failed", "--destination", "iPhone 17 Pro"]).lacks("iPad").has("Release");
    test(&[]).lacks("iPad").lacks("Release");
    test(&["--only-failed"]).lacks("iPad").lacks("Release");
}

#[test]
fn only_failed_keeps_the_device_beside_the_same_scheme_and_other_extra_args() {
    let world = World::with(json!({"project": {"outcomes": {TEST_TOTAL: "failed"}}}));
    let test = |flags: &[&str]| world.run(&[&["test"], flags].concat()).exits(1);
    test(&["--destination", "iPad Air", "--configuration", "Release"]);
    test(&["--only-failed", "--scheme", "Shop"]).has("iPad Air").has("Release");
    test(&["--only-failed", "--", "-jobs", "2"]).has("iPad Air").has("Release");
    test(&["--only-failed", "--", "-configuration", "Debug"]).has("iPad Air").lacks("Release");
}

#[test]
fn only_failed_does_not_take_the_checkouts_own_simulator_for_one_that_was_asked_for() {
    let world = World::with(json!({"project": {"outcomes": {TEST_TOTAL: "failed"}}}));
    let test =
        |flags: &[&str]| world.run(&[&["test", "--backend", "cli"], flags].concat()).exits(1);
    test(&["--own-simulator"]).has("xcproof Shop ");
    test(&["--only-failed", "--own-simulator"]).has("xcproof Shop ");
    test(&["--only-failed"]).lacks("xcproof Shop ");
}

#[test]
fn only_failed_says_where_a_value_that_it_cannot_use_came_from() {
    let gone = json!({"name": "Spare", "platform": "iOS Simulator", "os": "27.0", "udid": "00000001-AAAA-4BBB-8CCC-DDDDDDDDDDDD"});
    let world = World::with(
        json!({"project": {"outcomes": {TEST_TOTAL: "failed"}, "destinations": [gone]}}),
    );
    let test = |flags: &[&str]| world.run(&[&["test"], flags].concat());
    test(&["--destination", "Spare", "--configuration", "Release"]).exits(1);
    test(&["--only-failed", "--backend", "xcode"]).exits(2).has("took the configuration `Release`");
    world.set(json!({"project": {"destinations": null}}));
    test(&["--only-failed"]).exits(2).has("took the destination `Spare`");
}

#[test]
fn repeating_builds_once_and_a_retry_hides_no_failure() {
    let world = World::new();
    let server = world.serve();
    let test = |count: u32| server.call("test", json!({"tests": ["testTotal"], "repeat": count}));
    test(20).passed().has("repeated 20 times");
    assert_eq!(world.launches("xcodebuild test").len(), 1);
    test(1).passed().has("via Xcode");
    test(0).error().has("from 1 to");
    world.set(json!({"project": {"outcomes": {TEST_TOTAL: "flaky"}}}));
    test(20).failed().has("failed 1 of 20").has("XCTAssertEqual");
    let retrying = json!({"repeat": 2, "extraArgs": ["-retry-tests-on-failure"]});
    server.call("test", retrying).error().has("cannot be combined");
}

#[test]
fn variables_reach_the_tests_through_xcodebuilds_environment() {
    let world = World::new();
    world.run(&["test", "--env", "MODE=a=b c"]).exits(0).has("needs `--env`");
    let launch = world.launches("xcodebuild test").remove(0);
    assert_eq!(launch.test_variables, json!({"TEST_RUNNER_MODE": "a=b c"}));
    world.call("test", json!({"env": {"A=B": 1}})).error().has("cannot name a variable");
}
