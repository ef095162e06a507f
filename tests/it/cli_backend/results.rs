//! The result bundles and xUnit files that xcproof asks for, and what it makes of them.

use super::*;

fn in_package(world: &World, arguments: Value) -> Reply {
    let folder = world.copy_fixture("SamplePackage", "Basket");
    world.serve_in(folder, &["--backend", "cli"]).call("test", arguments)
}

#[test]
fn a_failed_ui_test_without_a_picture_names_its_recording() {
    let test = json!({"id": "ShopUITests/Pay/testNoScreenshot()", "outcome": "failed"});
    let world = World::with(json!({"project": {"tests": [test]}}));
    let reply = serve(&world).call("test", json!({"testPlanName": "Full"}));
    assert!(
        reply.failed().has("Pay/testNoScreenshot() is recorded in").has(".mp4").images.is_empty()
    );
}

#[test]
fn a_packages_tests_do_not_count_as_covered_code() {
    let arguments = json!({"coverage": true, "schemeName": "Shop", "destination": "iPhone 17 Pro"});
    in_package(&World::new(), arguments).passed().has("via xcodebuild").has("Coverage: 50");
}

#[test]
fn an_xunit_file_that_swift_cannot_merge_is_not_the_runs_failure() {
    for complaint in ["error: the XML is not well formed", "Error: the XML is not well formed"] {
        let test = |test: Value| {
            let scenario = json!({"xunitMergeError": complaint, "project": {"tests": [test]}});
            in_package(&World::with(scenario), json!({}))
        };
        test(json!({"id": "ShopTests/Colours/`is \u{1b}[1mbold`()", "displayName": "Bold"}))
            .unverified()
            .has("no test in the log failed")
            .lacks(complaint);
        test(json!({"id": "ShopTests/Cart/adds()", "outcome": "crashed"}))
            .failed()
            .has("1 error,")
            .has("error: Fatal error: Index out of range");
        test(json!({"id": "ShopTests/Cart/adds()", "outcome": "failed", "message": "\u{1b}[1mwrong"}))
            .failed()
            .has("wrong")
            .lacks(complaint);
    }
}

#[test]
fn a_pipe_among_the_sources_does_not_hang_a_parallel_run() {
    let world = World::new();
    let package = world.copy_fixture("SamplePackage", "Basket");
    std::fs::remove_dir_all(package.join("Tests")).unwrap();
    Output::of(world.program("mkfifo").arg(package.join("Pipe.swift")), "").exits(0);
    let server = world.serve_in(&package, &["--backend", "cli"]);
    let test = || server.call("test", json!({"extraArgs": ["--parallel"]}));
    test().passed();
    // A skip is found behind a link, and in Objective-C.
    let linked = world.write("Linked/Old.m", "XCTSkip(@\"later\");");
    std::os::unix::fs::symlink(linked.parent().unwrap(), package.join("Tests")).unwrap();
    test().unverified().has("Old.m");
}

#[test]
fn a_filter_that_selects_nothing_is_found_among_accented_names() {
    let world = World::with(json!({"project": {"tests": [{"id": "ShopTests/Prix/café()"}]}}));
    in_package(&world, json!({"extraArgs": ["--filter", "caf", "--filter", r"gone\w"]}))
        .unverified()
        .has(r"`gone\w`");
}

/// The volumes are private to the command, in a namespace of its own.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs user namespaces"]
fn a_full_volume_does_not_fail_a_passing_run() {
    let world = World::new();
    let package = world.copy_fixture("SamplePackage", "Basket");
    let caches = world.home.join("Library/Caches");
    std::fs::create_dir_all(&caches).unwrap();
    let run = |folder: &std::path::Path, then: &str, args: &[&str]| {
        let script = format!(
            r#"mount -t tmpfs -o size=64k none "$0" && {{ cat /dev/zero > "$0/filler" 2>/dev/null; {then} "$@"; }}"#
        );
        let mut command = world.program("unshare");
        command.args(["-rm", "sh", "-c", &script]).arg(&caches).arg(xcproof()).args(args);
        Output::of(command.current_dir(folder), "")
    };
    let test = ["test", "--backend", "cli"];
    for folder in [&world.shop, &package] {
        run(folder, "", &test).exits(0).has("PASSED").has("nearly full");
        run(folder, r#"TMPDIR="$0""#, &test).exits(3).has("too full for the results");
    }
    run(&world.shop, "", &["exec", "--", "xcodebuild", "test"]).exits(0);
}
