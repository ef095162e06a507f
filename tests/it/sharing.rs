//! Several checkouts on one Mac: turns on a simulator, whose app it has, and `--own-simulator`.

use std::fs;

use crate::support::*;

const SHARED: &str = "00000001-AAAA-4BBB-8CCC-DDDDDDDDDDDD";

/// The UDIDs that such commands were given.
fn targets(world: &World, words: &str) -> Vec<String> {
    Vec::from_iter(world.launches(words).into_iter().map(|launch| launch.argv[3].clone()))
}

#[test]
fn jobs_of_two_checkouts_take_turns_on_a_simulator() {
    for (tool, backend) in [("run", "cli"), ("run", "xcode"), ("test", "cli"), ("test", "xcode")] {
        let world = World::new();
        world.hold("simctl install");
        let first = world.serve_with(&["--backend", "cli", "--reply-within", "0.01"]);
        first.call("run", json!({})).running();
        world.await_launch("simctl install");

        let second = world
            .serve_in(world.checkout("Other"), &["--backend", backend, "--reply-within", "0.05"]);
        let wait = || second.call("wait", json!({}));
        second.call(tool, json!({})).running();
        wait_until("the second job waits", || {
            wait().running().text.contains("Waiting for another job on this device")
        });
        assert_eq!(world.launches("simctl install").len(), 1);
        assert!(
            world.launches("xcodebuild test").is_empty()
                && world.calls("RunProject").is_empty()
                && world.calls("RunAllTests").is_empty()
        );
        // Neither another simulator nor a build is held up.
        let third = world.serve_in(world.checkout("Third"), &["--backend", "cli"]);
        third.call("build", json!({})).passed();
        third.call("test", json!({"destination": "iPad Air"})).passed();

        first.call("wait", json!({"job": 1, "cancel": true})).cancelled();
        world.release("simctl install");
        wait_until("the second job passes", || {
            second.call("wait", json!({"job": 2})).verdict() == Some("PASSED")
        });
    }
}

#[test]
fn ui_and_a_hand_written_test_command_wait_for_the_simulator() {
    let destination = "platform=iOS Simulator,name=iPhone 17 Pro";
    let command = json!(["xcodebuild", "test", "-scheme", "Shop", "-destination", destination]);
    for (tool, arguments, launch) in
        [("ui", json!({}), "axe"), ("exec", json!({"command": command}), "xcodebuild test")]
    {
        let world = World::new();
        world.install_axe();
        world.hold("simctl install");
        let first = world.serve_with(&["--backend", "cli", "--reply-within", "0.01"]);
        first.call("run", json!({})).running();
        world.await_launch("simctl install");

        let second = world.serve_in(world.checkout("Other"), &["--reply-within", "0.05"]);
        let wait = || second.call("wait", json!({"job": 2}));
        second.call(tool, arguments).running();
        wait_until("it waits", || wait().running().text.contains("another job on this device"));
        assert!(world.launches(launch).is_empty());
        first.call("wait", json!({"job": 1, "cancel": true})).cancelled();
        wait_until("it passes", || wait().verdict() == Some("PASSED"));
    }
}

#[test]
fn each_checkout_gets_one_simulator_of_its_own() {
    let world = World::new();
    let other = world.checkout("Other");
    let first = world.serve_with(&["--own-simulator", "--backend", "cli"]);
    first.call("build", json!({})).passed();
    assert!(world.launches("simctl create").is_empty());
    first.call("run", json!({})).passed().has("iPhone 17 Pro xcproof Shop ");
    let second = world.serve_in(&other, &["--own-simulator"]);
    second.call("run", json!({})).passed().has("iPhone 17 Pro xcproof Other ").has("via Xcode");
    world.run(&["test", "--own-simulator"]).exits(0).has("xcproof Shop ");
    assert_eq!(world.launches("simctl create").len(), 2);
    second.call("simulator", json!({"action": "screenshot"})).ok().has("xcproof Other ");

    // A named device wins, and nobody else is given a checkout's simulator.
    first.call("test", json!({"destination": "iPad Air"})).passed().lacks("xcproof Shop ");
    first.call("test", json!({"destination": "My Mac"})).passed().lacks("xcproof Shop ");
    world.call("simulator", json!({"action": "screenshot"})).ok().has(SHARED);
    world.run(&["test", "--backend", "cli"]).exits(0).has("iPhone 17 Pro (27.0)");
    first.call("session_set_defaults", json!({"simulatorName": "iPad Air"})).ok();
    first.call("test", json!({})).passed().has("`--own-simulator` was not applied");
}

#[test]
fn only_a_simulator_in_our_record_is_deleted_and_only_once_its_checkout_is_gone() {
    let lookalike = json!({"name": "iPhone 17 Pro xcproof Gone 123456", "platform": "iOS Simulator", "os": "27.0", "udid": SHARED});
    let world = World::with(json!({"project": {"destinations": [lookalike]}}));
    let gone = world.checkout("Gone");
    let boot = || {
        world
            .serve_in(&gone, &["--own-simulator"])
            .call("simulator", json!({"action": "boot"}))
            .ok()
    };
    boot();
    boot();
    let created = targets(&world, "simctl boot");
    assert!(created.len() == 1 && created[0] != SHARED);
    let test = || world.run(&["test", "--backend", "cli"]).exits(0);
    test();
    assert!(world.launches("simctl delete").is_empty());

    fs::remove_dir_all(&gone).unwrap();
    let records = world.home.join("Library/Caches/xcproof/own-simulators-1");
    world.write(records.join("all"), json!({"checkout": gone}).to_string());
    world.set(json!({"faults": {"simctl delete": {"times": 1, "exit": 1}}}));
    test();
    test();
    assert_eq!(targets(&world, "simctl delete"), [&*created[0]; 2]);
    assert_eq!(fs::read_dir(records).unwrap().count(), 0);
}

#[test]
fn no_shared_simulator_stands_in_for_one_that_cannot_be_created() {
    let world =
        World::with(json!({"faults": {"simctl create": {"stderr": "Disk is full", "exit": 1}}}));
    world
        .run(&["run", "--own-simulator"])
        .exits(2)
        .has("could not create a simulator")
        .has("Disk is full");
    assert!(world.launches("simctl install").is_empty() && world.calls("RunProject").is_empty());
}

#[test]
fn ui_does_not_act_on_an_app_that_another_checkout_installed() {
    for (ours, tool, theirs) in
        [("cli", "run", "xcode"), ("xcode", "run", "cli"), ("cli", "test", "cli")]
    {
        let world = World::with(json!({"ui": {"page": "dashboard"}}));
        world.install_axe();
        let other = world.checkout("Other");
        let server = world.serve();
        let run = || server.call("run", json!({"backend": ours})).passed();
        run();
        // Its own tests, and another checkout's work on another simulator, change nothing.
        server.call("test", json!({"backend": "cli"})).passed();
        world
            .call(
                "test",
                json!({"workspaceIdentifier": other, "backend": "cli", "destination": "iPad Air"}),
            )
            .passed();
        server.call("ui", json!({})).passed();

        world.call(tool, json!({"workspaceIdentifier": other, "backend": theirs})).passed();
        let reply = server.call("ui", json!({"steps": [{"tap": "Refresh"}]})).unverified();
        reply
            .has("another checkout has replaced Shop")
            .has(other.display().to_string())
            .has("`--own-simulator`");
        world.run(&["ui"]).exits(3);
        assert!(world.launches("axe touch").is_empty());
        run();
        server.call("ui", json!({})).passed();
    }
}

#[test]
fn ui_is_about_the_checkout_that_the_server_ran() {
    let world = World::new();
    world.install_axe();
    let server = world.serve_with(&["--backend", "cli"]);
    server.call("run", json!({})).passed();
    server.call("run", json!({"workspaceIdentifier": world.checkout("Other")})).passed();
    server.call("ui", json!({})).passed();
}
