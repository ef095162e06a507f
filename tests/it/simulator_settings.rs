//! The `simulator` actions that change a setting, and how `run` prepares a simulator.

use crate::support::*;

fn act(server: &Server, action: &str, value: &str) -> Reply {
    server.call("simulator", json!({"action": action, "value": value}))
}

/// What followed the UDID in the latest such command.
fn last_args(world: &World, verb: &str) -> String {
    world.launches(verb).pop().unwrap().argv[4..].join(" ")
}

#[test]
fn text_size_status_bar_and_location_are_set_and_undone() {
    let world = World::new();
    let server = world.serve();
    act(&server, "textSize", "").ok().has("is large.");
    act(&server, "textSize", "accessibility large").ok();
    act(&server, "textSize", "").ok().has("is accessibility-large.");
    act(&server, "statusBar", "").ok().has("9:41");
    assert!(last_args(&world, "status_bar").starts_with("override --time 9:41 --batteryState"));
    act(&server, "statusBar", "clear").ok();
    assert_eq!(last_args(&world, "status_bar"), "clear");
    act(&server, "location", "-33.86, 151.21").ok();
    assert_eq!(last_args(&world, "location"), "set -33.86,151.21");
    act(&server, "location", "clear").ok();
    assert_eq!(last_args(&world, "location"), "clear");
}

#[test]
fn permission_and_push_go_to_the_app_that_this_checkout_ran() {
    for backend in ["xcode", "cli"] {
        let world = World::new();
        let server = world.serve();
        act(&server, "permission", "photos").error().has("bundle id");
        act(&server, "permission", "revoke photos com.example.Other").ok();
        assert_eq!(last_args(&world, "privacy"), "revoke photos com.example.Other");

        world.run(&["run", "--backend", backend]).exits(0);
        act(&server, "permission", "photos").ok().has("Granted photos for com.example.Shop");
        act(&server, "push", "Größe \"L\" $(x)").ok().has("to com.example.Shop");
        let pushed: Value = read_json(world.root.join("xcode/push.json"));
        assert_eq!(pushed, json!({"aps": {"alert": "Größe \"L\" $(x)"}}));
    }
}

#[test]
fn a_bad_setting_is_refused_before_simctl_runs() {
    let world = World::new();
    let server = world.serve();
    act(&server, "permission", "grant camera").error().has("answer its alert");
    act(&server, "permission", "grant fotos").error().has("photos-add");
    act(&server, "textSize", "huge").error().has("accessibility-large");
    act(&server, "statusBar", "--help").error().has("`9:41`");
    act(&server, "location", "Paris").error().has("latitude");
    act(&server, "push", r#"{"aps": "#).error().has("not valid JSON");
    act(&server, "push", &"x".repeat(5000)).error().has("limit is 4096");
    assert!(world.launches("simctl").is_empty());
}

#[test]
fn fresh_removes_the_app_only_after_a_good_build() {
    let world =
        World::with(json!({"project": {"diagnostics": [{"message": "cannot find 'totl'"}]}}));
    let server = world.serve();
    server.call("run", json!({"fresh": true})).failed();
    server.call("run", json!({"fresh": true, "backend": "xcode"})).error().has("`fresh`");
    assert!(world.launches("simctl uninstall").is_empty());
    world.set(json!({"project": {"diagnostics": []}}));
    world.run(&["run", "--fresh"]).exits(0);
    let verbs = world.launches("simctl").into_iter().map(|launch| launch.argv[2].clone());
    assert_eq!(
        Vec::from_iter(verbs.filter(|verb| verb.ends_with("install"))),
        ["uninstall", "install"]
    );
}

#[test]
fn the_simulator_boots_while_the_app_builds() {
    let world = World::new();
    world.hold("xcodebuild build");
    world.hold("simctl boot");
    let server = world.serve_with(&["--backend", "cli"]);
    let run = server.start("run", json!({"destination": "iPad Air"}));
    world.await_launch("simctl boot");
    world.await_launch("xcodebuild build");
    // A failed build does not wait for the boot.
    world.set(json!({"project": {"diagnostics": [{"message": "cannot find 'totl'"}]}}));
    world.release("xcodebuild build");
    server.finish(run).failed().has("totl");
}
