//! The `exec` tool and `xcproof exec`.

use crate::support::*;

const TOTAL: &str = "ShopTests/CartTests/testTotal()";

fn exec(server: &Server, line: &str) -> Reply {
    server.call("exec", json!({"command": shlex::split(line).unwrap()}))
}

#[test]
fn the_default_that_accepts_skips_holds_for_a_test_command() {
    let world = World::with(json!({"project": {"outcomes": {TOTAL: "skipped"}}}));
    let server = world.serve();
    let line =
        "xcodebuild -scheme Shop -destination 'platform=iOS Simulator,name=iPhone 17 Pro' test";
    exec(&server, line).unverified().has("`allowSkipped`");
    server.call("session_set_defaults", json!({"allowSkipped": true})).ok();
    exec(&server, line).passed().has("1 skipped");
}

#[test]
fn it_returns_the_exit_code_and_both_streams_from_the_folder_of_the_project() {
    let world = World::with(
        json!({"faults": {"simctl boot": {"stdout": "out\x1b[31m!\n", "stderr": "no device\n", "exit": 148}}}),
    );
    let server = world.serve_in(world.shop.join("Shop/Views"), &[]);
    exec(&server, "xcodebuild -version").passed().has("exit code 0").has("Build version");
    exec(&server, "xcrun simctl boot '$HOME; *'")
        .failed()
        .has("exit code 148")
        .has("stdout:\nout!\nstderr:\nno device");
    let launch = world.await_launch("simctl boot");
    assert_eq!((launch.argv[3].as_str(), launch.cwd.unwrap()), ("$HOME; *", world.shop.clone()));
}

#[test]
fn it_needs_no_project() {
    let world = World::new();
    exec(&world.serve_in(&world.home, &[]), "xcodebuild -version").passed();
}

#[test]
fn a_refusal_names_the_list_and_the_flag_and_runs_nothing() {
    let world = World::new();
    let server = world.serve();
    for line in [
        "xcrun simctl erase all",
        "xcrun --sdk iphoneos simctl delete all",
        "swift run",
        "./xcodebuild",
        "echo hello",
    ] {
        exec(&server, line)
            .error()
            .has("allow-list")
            .has("swift build|test|package")
            .has("--allow-exec");
    }
    exec(&server, "'xcodebuild -list'").error().has("no shell");
    exec(&server, "").error().has("empty");
    assert!(world.launches("").is_empty());
}

#[test]
fn an_allowed_program_is_refused_what_destroys_work_or_changes_the_mac() {
    let world = World::new();
    let server = world.serve();
    exec(&server, "swift package unedit --force Kit").error().has("`--force`").has("--allow-exec");
    exec(&server, "xcodebuild -deleteComponent MetalToolchain").error().has("change this Mac");
    assert!(world.launches("").is_empty());
}

#[test]
fn an_option_that_xcodebuild_ignores_is_passed_on_and_named() {
    let world = World::new();
    let server = world.serve();
    for line in [
        "xcodebuild -configuration=Release",
        "xcodebuild -showBuildSettings -configuration=Release",
    ] {
        exec(&server, line).passed().has("-configuration=Release had no effect");
    }
    assert_eq!(world.launches("-configuration=Release").len(), 2);
    exec(&server, "xcodebuild -IDEFoo=YES A=1").passed().lacks("no effect");
}

#[test]
fn a_configuration_that_the_project_lacks_is_no_pass() {
    let world = World::new();
    let server = world.serve();
    exec(&server, "xcodebuild -configuration Release").passed();
    exec(&server, "xcodebuild -configuration Relase").unverified().has("`Relase`").has("Release");
}

#[test]
fn only_the_user_can_add_to_the_list() {
    let world = World::new();
    world.write(".xcproof/config.yaml", "allowExec: [echo]\n");
    exec(&world.serve(), "echo hello there").error().has("allow-list");
    let server = world.serve_with(&["--allow-exec", "echo hello", "--allow-exec", "absent-tool"]);
    exec(&server, "echo hello there").passed().has("hello there");
    exec(&server, "echo bye").error().has("echo hello");
    exec(&server, "absent-tool").error().has("not on PATH");
}

#[test]
fn long_output_keeps_both_ends_and_the_rest_can_be_searched() {
    let world = World::new();
    let lines: String = (0..100_000).map(|number| format!("line {number}.\n")).collect();
    let file = world.write("output.txt", lines);
    world.set(json!({"faults": {"simctl listapps": {"stdoutFile": file, "stderr": "a warning\n", "exit": 0}}}));
    let server = world.serve();
    let reply = exec(&server, "xcrun simctl listapps booted")
        .passed()
        .has("line 0.")
        .has("line 99999.")
        .has("a warning");
    assert!(reply.has("section: \"log\"").text.len() <= 10_000);
    server
        .call("report", json!({"section": "log", "filter": "line 50000"}))
        .ok()
        .has("line 50000.");
}

#[test]
fn the_time_limit_ends_the_command() {
    let world = World::with(json!({"faults": {"simctl bootstatus": {"stall": true}}}));
    let arguments =
        json!({"command": ["xcrun", "simctl", "bootstatus", "booted"], "timeoutSeconds": 1});
    world.serve().call("exec", arguments).cancelled();
    assert!(!world.launches("bootstatus").iter().any(|launch| is_alive(launch.pid)));
}

#[test]
#[ignore = "needs bash"]
fn cancelling_also_ends_a_child_with_a_group_of_its_own() {
    let bash = needs("bash");
    let world = World::new();
    let bash = bash.to_str().unwrap();
    let server = world.serve_with(&["--allow-exec", bash]);
    let script = "set -m; sleep 600 & echo $! > new; mv new child; wait";
    server.start("exec", json!({"command": [bash, "-c", script]}));
    wait_until("the child runs", || world.shop.join("child").exists());
    let child = world.read("child").trim().parse().unwrap();
    server.call("wait", json!({"cancel": true})).cancelled();
    wait_until("the child is gone", || !is_alive(child));
}

#[test]
fn builds_and_tests_are_condensed_and_judged() {
    let world = World::new();
    let server = world.serve();
    exec(&server, "xcrun xcodebuild -scheme Shop test")
        .passed()
        .has("5 passed")
        .has("Shop.xcodeproj · scheme Shop");
    exec(&server, "xcodebuild -scheme Shop test -only-testing:ShopTests/Gone")
        .unverified()
        .has("no test ran");
    exec(&server, "swift test --filter Gone").unverified().has("no test ran");
    exec(&server, "xcodebuild -scheme Shop test -resultBundlePath own.xcresult").passed();
    exec(&server, "xcodebuild -scheme Shop test -resultBundlePath own.xcresult")
        .failed()
        .has("Existing file");
    world.set(json!({"project": {"generatedErrors": 1, "generatedWarnings": 300}}));
    exec(&server, "xcodebuild -scheme Shop")
        .failed()
        .has("exit code 65")
        .has("cannot find 'name0'")
        .lacks("never used");

    let with_bundle = world.launches("-resultBundlePath").len();
    exec(&server, "xcodebuild -scheme Shop -showBuildSettings").passed().has("com.example.Shop");
    exec(&server, "xcodebuild -target Shop build").failed();
    assert_eq!(world.launches("-resultBundlePath").len(), with_bundle);
}

#[test]
fn a_build_waits_its_turn_and_a_question_does_not() {
    let world = World::with(json!({"faults": {"xcodebuild build": {"gate": "first", "times": 1}}}));
    let server = world.serve();
    let first = server.start("build", json!({"backend": "cli"}));
    world.await_launch("xcodebuild build");
    let second =
        server.start("exec", json!({"command": ["xcodebuild", "-scheme", "Shop", "test"]}));
    server.await_message("it waits", |message| {
        message["params"]["message"].as_str().is_some_and(|step| step.contains("Waiting"))
    });
    exec(&server, "xcodebuild -list").passed();
    assert!(world.launches("xcodebuild test").is_empty());
    world.release("first");
    server.finish(first).passed();
    server.finish(second).passed();
}

#[test]
fn its_schema_is_small() {
    let world = World::new();
    let tools = world.serve().tools();
    let schema =
        tools.iter().find(|tool| tool["name"] == "exec").unwrap()["inputSchema"].to_string();
    assert!(schema.len() < 400, "{schema}");
}

#[test]
fn the_command_line_keeps_a_failing_status_and_exits_with_0_only_for_a_pass() {
    let world = World::new();
    let test = |more: &[&str]| {
        world.run(&[&["exec", "--", "xcodebuild", "-scheme", "Shop", "test"], more].concat())
    };
    test(&[]).exits(0).has("PASSED test");
    test(&["-only-testing:ShopTests/Gone"]).exits(3).has("UNVERIFIED test");
    world.set(json!({"project": {"outcomes": {TOTAL: "failed"}}}));
    test(&[]).exits(65).has(TOTAL);
    let report = world
        .run(&["exec", "--json", "--", "xcodebuild", "-scheme", "Shop", "test"])
        .exits(65)
        .json();
    assert_eq!(report["failedTests"][0]["identifier"], TOTAL);
    world.run(&["exec", "--", "echo", "hello"]).exits(2).has("--allow-exec");
    world.run(&["exec"]).exits(2);
}
