//! Which logs pass, fail or prove nothing.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use xcproof::log::parse;
use xcproof::model::Outcome;

use super::{condense, fixture};

/// Checks the start of the report on a log in which these words stand for the usual lines.
#[track_caller]
fn check(log: &str, headline: &str) {
    let lines = log.split(" / ").map(|line| match line.split_once(' ').unwrap_or((line, "")) {
        ("xcodebuild", args) => format!("Command line invocation:\n    /usr/bin/xcodebuild {args}"),
        ("STEP", _) => "Ld /B/Shop normal (in target 'Shop' from project 'Shop')".to_owned(),
        ("SWIFT", _) => "Building for debugging...".to_owned(),
        ("SUITE", what) => format!("Test Suite 'All tests' {what} at 2026-03-01"),
        ("CASE", what) => format!("Test Case '-[T.S testA]' {what} (0.1 seconds)."),
        ("PASSING", _) => {
            "Test Suite 'All tests' started at 1\nTest Case '-[T.S testA]' passed (0.1 seconds).\n\
             Test Suite 'All tests' passed at 1\n\t Executed 1 test, with 0 failures (0 unexpected)"
                .to_owned()
        }
        _ => line.to_owned(),
    });
    let log = lines.collect::<Vec<_>>().join("\n");
    let report = condense(&log, &[]).stdout;
    assert!(report.starts_with(headline), "expected `{headline}` for:\n{log}\n\n{report}");
}

#[test]
fn a_log_that_just_stops_proves_nothing() {
    check("", "UNVERIFIED build: the log is empty");
    for log in [
        "xcodebuild build / STEP",
        "** CLEAN SUCCEEDED **",
        "xcodebuild clean build / ** CLEAN SUCCEEDED **",
        "xcodebuild build archive / ** BUILD SUCCEEDED **",
        "** BUILD SUCCEEDED ** / STEP",
        "▸ Build Succeeded / ▸ Compiling CartTests.swift",
        "▸ Build Succeeded / ▸ Check Dependencies",
        "xcodebuild build / ** BUILD SUCCEEDED ** / xcodebuild archive",
        "xcodebuild build / STEP / xcodebuild build / STEP / ** BUILD SUCCEEDED **",
        "xcodebuild build / STEP / Build complete! (1s)",
        "xcodebuild build / STEP / Build Succeeded",
        "STEP / echo ** BUILD SUCCEEDED **",
        "SWIFT / Build complete! (1s) / SWIFT",
        "SWIFT / Build complete! (1s) / Test Suite 'Sel",
        "▸ Build Succeeded / ▸ Touching Shop.app (in target 'Shop' from project 'Shop')",
        "xcodebuild -quiet / error: the following command failed with exit code 0 but produced no further output",
    ] {
        check(log, "UNVERIFIED build: the log is incomplete");
    }
    for log in [
        "xcodebuild test / PASSING",
        "STEP / PASSING",
        "[Shop] Compiling A.swift / PASSING",
        "PASSING / Test session results, code coverage, and logs:",
        "Build complete! (1s) / SUITE started / CASE passed",
        "SUITE started / CASE started / error: offline",
        "PASSING / ◇ Test run started. / ✔ Test a() passed after 1 seconds.",
        "Build complete! (1s) / [1/2] Testing T.S/testA",
        "Test Suite T.xctest started /     . testA (1 seconds) / Executed 1 test, with 0 failures (0 unexpected)",
        "PASSING / ◇ Test ru",
        "PASSING / ◇",
        "SUITE started / PASSING",
        "◇ Test run started. / ◇ Test run started. / ✔ Test run with 1 test passed after 1 seconds.",
        "Test case 'S.testA()' passed on 'Mac' (1 seconds)",
    ] {
        check(log, "UNVERIFIED test: the log is incomplete");
    }
    check("STEP / ** BUILD INTERRUPTED **", "UNVERIFIED build: it was interrupted");
}

#[test]
fn a_cut_swift_log_gets_no_advice_on_xcodebuild() {
    for log in ["Building for debugging...\n", "◇ Test run started.\n◇ Test a() started.\n"] {
        condense(log, &[]).lacks("xcodebuild");
    }
}

#[test]
fn a_swift_test_log_cut_between_two_test_processes_proves_nothing() {
    let run = "◇ Test run started. / ✔ Test run with 1 test passed after 1 seconds.";
    let targets = "SWIFT / [1/2] ATests-product / [2/2] BTests-product / Build complete! (1s)";
    let filtered = "Test Suite 'Selected tests' started at 1 / CASE passed / \
        Test Suite 'Selected tests' passed at 1 / Executed 1 test, with 0 failures (0 unexpected)";
    for log in [
        "Apple Swift version 6.1 (swiftlang-6.1) / SWIFT / PASSING".to_owned(),
        format!("Swift version 6.0.3 (swift-6.0.3-RELEASE) / {filtered}"),
        "$ swift test --enable-swift-testing / SWIFT / PASSING".to_owned(),
        format!("{targets} / PASSING"),
        format!("{targets} / PASSING / {run}"),
        format!("$ swift test / {targets} / {run}"),
        format!("PASSING / PASSING / {run}"),
    ] {
        check(&log, "UNVERIFIED test: the log is incomplete");
    }
    for log in [
        "Swift version 5.10 / SWIFT / PASSING".to_owned(),
        "Swift version 6.1 / $ swift test --disable-swift-testing / SWIFT / PASSING".to_owned(),
        "Swift version 6.1 / xcodebuild test / PASSING / ** TEST SUCCEEDED **".to_owned(),
        format!("Swift version 6.4 / {targets} / {filtered}"),
        format!("$ swift test --filter A / {targets} / {run}"),
        format!("{targets} / PASSING / PASSING / {run} / {run}"),
        format!("SWIFT / PASSING / {run} / SWIFT / PASSING / {run}"),
    ] {
        check(&log, "PASSED test");
    }
}

#[test]
fn a_pass_says_what_its_log_cannot_show() {
    let xctest = "Test Suite 'All tests' started at 1\nTest Suite 'All tests' passed at 1\n\
        Executed 1 test, with 0 failures (0 unexpected)\n";
    let swift_testing = "◇ Test run started.\n✔ Test \"Sums\" passed after 1 seconds.\n\
        ✔ Test run with 1 test passed after 1 seconds.\n";
    condense(xctest, &[]).exits(0).has("holds no Swift Testing run");
    for whole in [swift_testing, "** TEST SUCCEEDED **"] {
        condense(format!("{xctest}{whole}"), &[]).exits(0).lacks("Swift Testing");
    }
    condense(format!("[1/1] Testing T.S/testA\n{swift_testing}"), &[])
        .has("skipped XCTest test as passed");
    let command = "Command line invocation:\n    xcodebuild -only-testing:T/S test";
    condense(format!("{command}\n{swift_testing}** TEST SUCCEEDED **"), &[])
        .has("cannot confirm that these ran: T/S");
}

#[test]
fn each_of_thousands_of_requested_tests_is_checked() {
    let names = || (0..5_000).map(|number| format!("CheckoutTests/test{number}"));
    let flags: String = names().map(|name| format!(" -only-testing:T/{name}")).collect();
    let log = |unrun: &str| {
        let ran = names().filter(|name| name != unrun);
        let ran: String = ran
            .map(|name| format!("Test Case '{}' passed (1 seconds)\n", name.replace('/', ".")))
            .collect();
        format!("Command line invocation:\n    xcodebuild test{flags}\n{ran}** TEST SUCCEEDED **\n")
    };
    condense(log(""), &[]).exits(0);
    condense(log("CheckoutTests/test2500"), &[])
        .exits(3)
        .has("did not run: T/CheckoutTests/test2500;");
}

#[test]
fn no_cut_of_a_passing_log_passes() {
    let log = fixture("test-passed-on-retry.log");
    for end in 0..log.trim_end().len() {
        let outcome = parse(&log.as_bytes()[..end]).evidence.outcome;
        assert_ne!(outcome, Outcome::Succeeded, "cut at {end}");
    }
}

#[test]
fn an_exit_status_settles_what_the_log_leaves_open() {
    let outcome =
        |log: &str, raw| parse(log.as_bytes()).into_evidence(Some(ExitStatus::from_raw(raw)));
    let noise =
        "2026-03-01 10:00:00.0 xcodebuild[4:7] [MT] DVTDeviceOperation: error: no build number";
    let quiet = outcome(noise, 0);
    assert_eq!((quiet.outcome, quiet.errors.len()), (Outcome::Succeeded, 0));
    assert_eq!(outcome("** BUILD FAILED **", 0).outcome, Outcome::Failed);
    let unexplained = outcome("the disk is full", 65 << 8);
    assert_eq!(unexplained.outcome, Outcome::Failed);
    assert_eq!(unexplained.excerpts[0].lines, ["the disk is full"]);
    let left = outcome("◇ Test run started.\n◇ Test leaves() started.", 0);
    assert_eq!((left.outcome, left.doubts.len()), (Outcome::Unknown, 1));
    let killed = outcome("Building for debugging...", 9);
    assert_eq!(killed.outcome, Outcome::Unknown);
    assert_eq!(killed.doubts, ["it was killed by signal 9 before it finished".into()]);
}

#[test]
fn a_run_that_its_surroundings_stopped_is_no_pass() {
    for work in ["SWIFT", "SWIFT / Build complete! (1s)", "SWIFT / Build complete! (1s) / PASSING"]
    {
        check(&format!("{work} / ##[error]The operation was canceled."), "UNVERIFIED");
        let killed = "#9 ERROR: process \"make\" did not complete successfully: exit code: 137";
        check(&format!("{work} / {killed}"), "FAILED");
    }
}

#[test]
fn an_aside_or_a_stray_quote_adds_nothing_to_a_failure() {
    check(
        "SWIFT / /usr/bin/ld: NOTE: it is deprecated / /S/A.swift:1:1: error: no",
        "FAILED build: 1 error",
    );
    let log = "◇ Test run started.\n✘ Test a() recorded an issue at A.swift:1:1: 13\" screen\nchatter\n\
        ✘ Test a() failed after 1 seconds with 1 issue.\n";
    let report = condense(log, &[]).stdout;
    assert!(report.contains("13\" screen") && !report.contains("chatter"), "{report}");
}

#[test]
fn a_success_without_its_tests_proves_nothing() {
    check("xcodebuild test / ** TEST SUCCEEDED **", "UNVERIFIED test: no test ran");
    check(
        "xcodebuild -only-testing:T/S -only-testing:T/Typo test / PASSING / ** TEST SUCCEEDED **",
        "UNVERIFIED test: requested but did not run: T/Typo",
    );
    check(
        "xcodebuild -showBuildTimingSummary -only-testing:T/Typo test / PASSING / ** TEST SUCCEEDED **",
        "UNVERIFIED test: requested but did not run: T/Typo",
    );
    check(
        "SWIFT / Build complete! (1s) / warning: No matching test cases were run",
        "UNVERIFIED test: no test ran",
    );
    for log in [
        "SWIFT / [9/9] Linking ShopPackageTests.xctest / Build complete! (1s)",
        "SWIFT / [8\u{2009}/\u{2009}9]\u{2009}ShopTests-product / Build complete! (1 sec)",
        "##[group]Run swift build --build-tests / SWIFT / [9/9] Linking ShopPackageTests / Build complete! (1s)",
        "$ swift build --build-tests && make test / SWIFT / [9/9] Linking ShopPackageTests / Build complete! (1s)",
        "##[group]Run swift build && swift test -v / SWIFT / Build complete! (1s)",
        "[10:00:00]: $ env A=1 xcodebuild -scheme Shop build test | xcpretty / ▸ Build Succeeded",
    ] {
        check(log, "UNVERIFIED build: the tests were built, but the log stops before any ran");
    }
    check(
        "▸ Test Succeeded / | Number of tests | 3 | / | Number of tests skipped | 1 |",
        "UNVERIFIED test: 1 test skipped",
    );
    check(
        "Test run started. / Test a() skipped. / Test run with 2 tests passed after 1 seconds.",
        "UNVERIFIED test: 1 test skipped",
    );
    let cancelled =
        "PASSING / ➜ Test a() was cancelled after 1 seconds: \"no\" / ** TEST SUCCEEDED **";
    check(cancelled, "UNVERIFIED test: 1 test skipped; `--allow-skipped`");
    check(
        "SUITE started / SUITE passed / Executed 3 tests, with 2 tests skipped and 0 failures (0 unexpected)",
        "UNVERIFIED test: 2 tests skipped",
    );
    let skips = "Test Case 'S.a' passed (1 seconds)\nTest Case 'S.b' skipped (1 seconds)\n** TEST SUCCEEDED **";
    condense(skips, &["--allow-skipped"]).exits(0).has("1 passed, 1 skipped");
}

#[test]
fn no_later_success_hides_a_failure() {
    for log in [
        "** BUILD FAILED ** / xcodebuild build / ** BUILD SUCCEEDED **",
        "xcodebuild build / xcodebuild: error: no scheme / xcodebuild build / ** BUILD SUCCEEDED **",
        "SWIFT / /S/A.swift:1:1: error: no / SWIFT / Build complete! (1s)",
        "SWIFT / Build complete! (1s) / error: no tests found",
        "Testing started** BUILD FAILED **",
        "** ARCHIVE SUCCEEDED ** / error: exportArchive: No profiles for 'shop' were found",
    ] {
        check(log, "FAILED build");
    }
    for log in [
        "Executed 5 tests, with 1 failure (0 unexpected) in 1 (1) seconds / ** TEST SUCCEEDED **",
        "PASSING / ✘ Test run with 2 tests failed after 1 seconds with 1 issue.",
        "Tests Failed: 1 failed, 0 skipped, 5 total (1 seconds)",
        "SUITE started / CASE started / ◇ Test run started. / ✔ Test run with 0 tests passed after 1 seconds.",
        "SUITE started / CASE started / ** TEST FAILED ** / Testing started",
        "SWIFT / CASE failed / SWIFT / Build complete! (1s) / PASSING",
        "CASE failed / CASE passed / ** TEST FAILED **",
        "** TEST FAILED ** / | Number of tests | 3 | / | Number of failures | 1 |",
        "SUITE started / CASE started / Note: Some test targets reported failures:",
        "Test Case '-[T.S testA]' exceeded execution time allowance of 1 minute.",
    ] {
        check(log, "FAILED test: 1 failed");
    }
    check("PASSING / Note: Some test targets reported failures: /   - B (XCTest)", "FAILED test");
    check(
        "SUMMARY: ThreadSanitizer: data race /S/A.swift:3 in f / PASSING",
        "FAILED test: 1 error",
    );
    let (failed, passed) =
        ("✘ Test a() failed after 1 seconds.", "✔ Test a() passed after 1 seconds.");
    check(&format!("{failed} / {passed}"), "FAILED test: 1 failed, 1 passed\n");
    check(&format!("{passed} / {failed}"), "FAILED test: 1 failed, 1 passed\n");
}

#[test]
fn a_lone_clean_is_not_called_a_build() {
    let clean = "xcodebuild -scheme Shop clean / ** CLEAN SUCCEEDED **";
    check(clean, "PASSED clean\n");
    check("xcodebuild clean / ** CLEAN FAILED **", "FAILED clean");
    check("xcodebuild clean build / ** CLEAN FAILED **", "FAILED build");
    check(&format!("{clean} / xcodebuild build / ** BUILD SUCCEEDED **"), "PASSED build");
    check(&format!("xcodebuild build / ** BUILD SUCCEEDED ** / {clean}"), "PASSED build");
    check(&format!("{clean} / STEP"), "UNVERIFIED build");
}

#[test]
fn good_runs_raise_no_alarm() {
    for log in [
        "xcodebuild build-for-testing / ** TEST BUILD SUCCEEDED ** [6.2 sec]",
        "xcodebuild -showBuildSettings / xcodebuild build / ** BUILD SUCCEEDED ** / xcodebuild -list",
        "xcodebuild build / STEP / xcodebuild build / ** BUILD SUCCEEDED ** / STEP / ** BUILD SUCCEEDED **",
        "STEP / xcodebuild: error: SDK \"x\" cannot be located. / ** BUILD SUCCEEDED **",
        "STEP / /S/A.swift:1:1: error: Line Length Violation / ** BUILD SUCCEEDED **",
        "error: pathspec 'x' did not match / xcodebuild build / ** BUILD SUCCEEDED **",
        "** ARCHIVE SUCCEEDED ** / error: failed to push some refs",
        "✔ Generated project (2 seconds) / ::notice ::Took a while (9 seconds) / ▸ Build Succeeded",
        "    ✗ Xcode is old, but will do / ** BUILD SUCCEEDED **",
        "SWIFT / Build of product 'tool' complete! (1s)",
        "[3/3] Linking tool / * Build Completed!",
        "$ swift build --build-tests / SWIFT / [9/9] Linking ShopPackageTests / Build complete! (1s)",
        "$ swift test --show-codecov-path / $ swift build / SWIFT / Build complete! (1s)",
        "** BUILD SUCCEEDED ** / ##[error]The operation was canceled.",
        "$ xcodebuild -scheme test build | tee test / ▸ Build Succeeded",
        "▸ Touching Shop.app (in target 'Shop' from project 'Shop') / ▸ Build Succeeded",
        "Check dependencies / The file is in two groups / ** BUILD SUCCEEDED **",
    ] {
        check(log, "PASSED build");
    }
    let ended = "SUITE passed / Executed 1 test, with 0 failures (0 unexpected)";
    for log in [
        "xcodebuild build test / ** BUILD SUCCEEDED ** / PASSING / ** TEST SUCCEEDED **",
        "** TEST SUCCEEDED ** / Testing started / Test case 'S/a()' passed on 'Mac' (1 seconds)",
        "Test Suite 'S' started at 1 /     ✔ [S] testA (1 seconds) / Test Execute Succeeded",
        "Test Suite T.xctest started /     . testA (1 seconds) / > Test Succeeded",
        "Test Suite T.xctest started /     ✗ testA, no /     ✓ testA (1 seconds) / ▸ Test Succeeded",
        "[1/1] Testing T.S/testA / ◇ Test run started. / ✔ Test run with 0 tests passed after 1 seconds.",
        "xcodebuild -only-testing:T/S test / ✔ Test \"Sums\" passed after 1 seconds. / ** TEST SUCCEEDED **",
        "✘ Test a() recorded an issue / ◇ Test a() started (repetition 2). / \
         ✔ Test a() passed after 1 seconds. / ** TEST SUCCEEDED **",
        "◇ Test run started. / ◇ Test exits() started. / S/A.swift:1: Fatal error: expected / \
         ✔ Test exits() passed after 1 seconds. / ✔ Test run with 1 test passed after 1 seconds.",
        "SWIFT / [9/9] Linking ShopPackageTests / Build complete! (1s) / PASSING",
        "PASSING / CoreData: error: no store",
        "PASSING / ✅",
        "▸ Test Succeeded / | Number of tests | 1 (and 1 retry) | / | Number of failures | 0 |",
        "PASSING / ▸ Test Succeeded / | Number of tests | 1 |",
        &format!("SUITE started / {ended}"),
        &format!(
            "SUITE started / CASE started / ** BUILD FAILED ** /     ✖ a, b / CASE passed / {ended}"
        ),
    ] {
        check(log, "PASSED test: 1 passed");
    }
}
