//! How much a call asks of Xcode. On a Mac, launches and round trips outweigh our own time.

use crate::support::*;

#[test]
fn each_part_of_a_bundle_is_read_once() {
    let world = World::new();
    let server = world.serve_with(&["--backend", "cli"]);
    server.call("build", json!({})).passed();
    assert_eq!(world.launches("xcresulttool").len(), 1);
    server.call("test", json!({})).passed();
    assert_eq!(world.launches("xcresulttool").len(), 1 + 3);
}

#[test]
fn a_listing_takes_its_scheme_from_its_own_reply() {
    let world = World::new();
    let server = world.serve();
    for (list, name) in [("destinations", "iPad Air"), ("plans", "Full"), ("tests", "testTotal")] {
        let reply = server.call("status", json!({"list": list})).ok();
        reply.has("scheme Shop").has(name);
    }
    assert_eq!(world.calls("XcodeListRunDestinations").len(), 1);
}

#[test]
fn a_forwarded_call_is_one_round_trip_once_the_project_is_open() {
    let world = World::new();
    let server = world.serve();
    server.call("XcodeGlob", json!({})).ok();
    let before = world.requests().len();
    server.call("XcodeGlob", json!({})).ok();
    assert_eq!(world.requests().len(), before + 1);
}

#[test]
fn run_asks_for_the_app_and_the_boot_while_it_builds_and_reads_the_screen_beside_the_screenshot() {
    let world = World::new();
    world.install_axe();
    let server = world.serve_with(&["--backend", "cli"]);
    let held = ["xcresulttool", "simctl screenshot"];
    held.iter().for_each(|call| world.hold(call));
    let run = server.start("run", json!({}));
    world.await_launch("xcresulttool");
    world.await_launch("xcodebuild -showBuildSettings");
    world.await_launch("simctl bootstatus");
    world.release(held[0]);
    world.await_launch("axe describe-ui");
    world.release(held[1]);
    server.finish(run).passed().has("# Sign in");

    // An app that still runs shows that the simulator is up, and a trap that the app is gone.
    world.set(json!({"app": {"crash": "Shop/Cart.swift:9: Fatal error: Index out of range"}}));
    server.call("run", json!({})).failed();
    for (launch, count) in [("-showBuildSettings", 2), ("bootstatus", 1), ("launchctl", 0)] {
        assert_eq!(world.launches(launch).len(), count, "{launch}");
    }
}

#[test]
fn run_through_the_bridge_boots_during_the_build_and_lists_the_simulators_once() {
    let world = World::new();
    world.install_axe();
    world.hold("RunProject");
    let server = world.serve();
    let run = server.start("run", json!({"destination": "iPad Air"}));
    world.await_calls("RunProject", 1);
    assert_eq!(world.launches("simctl boot").len(), 1);
    world.release("RunProject");
    server.finish(run).passed();

    let lists = world.launches("simctl list").len();
    server.call("run", json!({})).passed();
    server.call("ui", json!({})).passed();
    assert_eq!(world.launches("simctl list").len(), lists + 1);
}
