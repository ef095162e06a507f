//! How a driver is found, what it is asked, and what its failures come to.

use std::fs;

use super::*;

const INSTALL: &str = "brew install cameroncooke/axe/axe";

fn open_sessions(world: &World) -> usize {
    let sessions: Value = read_json(world.root.join("xcode/sessions.json"));
    sessions.as_object().unwrap().values().filter(|device| !device.is_null()).count()
}

#[test]
fn without_a_driver_the_error_and_doctor_give_the_install_command() {
    let world = World::on("26.5", json!({}));
    world.call("ui", json!({})).error().has(INSTALL);
    world.run(&["ui"]).exits(2).has(INSTALL);
    world.run(&["doctor"]).has(INSTALL);

    fs::create_dir_all(world.root.join("homebrew/bin")).unwrap();
    std::os::unix::fs::symlink(simulated_xcode(), world.root.join("homebrew/bin/axe")).unwrap();
    world.call("ui", json!({})).passed().has("# Sign in");
    world.run(&["doctor"]).has("homebrew/bin/axe").lacks(INSTALL);
}

#[test]
fn axe_is_launched_no_more_than_the_evidence_needs() {
    let world = Driver::Axe.dashboard();
    let server = world.serve();
    server.call("ui", json!({})).passed();
    assert_eq!(world.launches("axe").len(), 1);
    // One read agrees with the last reply, one touches, and one reads the switch back.
    play(&server, json!([{"set": "Notifications", "to": "on"}, {"expect": "Dashboard"}])).passed();
    assert_eq!(world.launches("axe").len(), 4);
    assert!(world.launches("mcpbridge").is_empty());
}

#[test]
fn a_failed_input_is_unverified_and_not_sent_again() {
    let world = Driver::Axe.dashboard();
    world.set(json!({"faults": {"axe touch": {"exit": 1, "stderr": "Error: HID is gone"}}}));
    play(&world.serve(), json!([{"tap": "Add"}, {"tap": "Add"}]))
        .unverified()
        .has("HID is gone")
        .has("was not sent again");
    assert_eq!(inputs(&world), 1);
    world.call("ui", json!({"device": "iPad Air"})).error().has("is not booted");
}

#[test]
fn xcode_s_session_is_ended_and_its_files_are_removed() {
    let world = Driver::Xcode.dashboard();
    let server = world.serve();
    play(&server, json!([{"type": "né \\u{41}", "into": "Note"}]))
        .passed()
        .has("= né \\u{41}")
        .lacks("SUBAGENT");
    let call = server.start("ui", json!({"steps": [{"expect": "Never", "timeout": 60}]}));
    world.await_calls("DeviceInteractionStartSession", 2);
    server.call("wait", json!({"cancel": true})).cancelled();
    server.finish(call);
    assert_eq!(open_sessions(&world), 0);

    let captures = world.root.join("tmp/ActionArtifacts/default/DeviceInteractionSynthesize");
    // The capture that the cancellation cut short may stay.
    assert!(fs::read_dir(captures).unwrap().count() <= 4);
}

#[test]
fn the_session_of_a_killed_server_is_ended_by_the_next() {
    let world = Driver::Xcode.dashboard();
    let mut killed = world.serve();
    killed.start("ui", json!({"steps": [{"expect": "Never", "timeout": 60}]}));
    world.await_calls("DeviceInteractionSynthesize", 1);
    signal(killed.pid(), rustix::process::Signal::KILL);
    killed.await_exit();
    world.call("ui", json!({})).passed();
    assert_eq!(open_sessions(&world), 0);
}

#[test]
fn xcode_s_approval_is_asked_for_and_never_bypassed() {
    let world = Driver::Xcode.dashboard();
    world.set(json!({"bridge": {"approval": "pending"}}));
    world.call("ui", json!({})).error().has("approval").has(INSTALL);
    assert_eq!(world.calls("XcodeOpenWorkspace").len(), 1);
}

#[test]
fn the_simulator_is_the_one_that_was_last_run_on() {
    let world = Driver::Axe.dashboard();
    let server = world.serve();
    server.call("run", json!({"destination": "iPad Air"})).passed();
    server.call("ui", json!({})).passed();
    let lists = world.launches("simctl list").len();
    server.call("ui", json!({})).passed();
    assert_eq!(world.launches("simctl list").len(), lists);
    assert!(world.launches("axe").iter().all(|launch| launch.argv[3].starts_with("00000003")));
    world.call("ui", json!({})).error().has("Several simulators are booted");
}

#[test]
fn xcode_s_refusals_are_reported_and_no_other_device_is_touched() {
    let world = Driver::Xcode.dashboard();
    let server = world.serve();
    let tap = || play(&server, json!([{"tap": "Add"}]));
    world.replace_fault("DeviceInteractionStartSession", json!({"amend": {"deviceUUID": "OTHER"}}));
    tap().error().has("Xcode chose the device OTHER");
    assert_eq!((inputs(&world), open_sessions(&world)), (0, 0));

    world.set(json!({"faults": null}));
    world.replace_fault(
        "DeviceInteractionSynthesize",
        json!({"amend": {"applicationState": "Hanging"}}),
    );
    server.call("ui", json!({})).unverified().has("the app hangs");

    world.set(json!({"faults": null}));
    let theirs = json!({"deviceIdentifier": "iPhone", "sessionIdentifier": "Theirs"});
    server.call("DeviceInteractionStartSession", theirs).ok();
    tap().error().has("already in use").has(INSTALL);
    assert_eq!(open_sessions(&world), 1);
}

#[test]
fn the_schema_is_small() {
    let tools = World::new().serve().tools();
    let ui = tools.iter().find(|tool| tool["name"] == "ui").unwrap().to_string();
    assert!(ui.len() < 1_500, "{} bytes: {ui}", ui.len());
}
