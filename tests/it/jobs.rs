//! Long operations: RUNNING, waiting, cancelling, time limits and taking turns.

use crate::support::scenarios::*;
use crate::support::*;

const IMPATIENT: [&str; 2] = ["--reply-within", "1"];

fn job(reply: &Reply) -> u64 {
    let mut words =
        reply.text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    words.find(|word| *word == "job");
    words
        .next()
        .and_then(|word| word.parse().ok())
        .unwrap_or_else(|| panic!("no job in:\n{}", reply.text))
}

#[test]
fn a_long_build_answers_running_and_wait_gives_the_verdict() {
    let world = World::with(compile_error());
    world.hold("BuildProject");
    let server = world.serve_with(&IMPATIENT);
    let job = job(&server.call("build", json!({})).running().has("wait"));
    server.call("wait", json!({})).running();
    world.release("BuildProject");
    server.await_verdict(json!({"job": job})).failed().has("'totl'");
    server.call("wait", json!({})).failed().has("'totl'");
    assert_eq!(world.calls("BuildProject").len(), 1);
}

#[test]
fn an_identical_call_is_told_of_the_running_job() {
    let world = World::new();
    world.hold("BuildProject");
    let server = world.serve_with(&IMPATIENT);
    let first = server.call("build", json!({})).running();
    let second = server.call("build", json!({})).running().has("edit");
    assert_eq!(job(&first), job(&second));
    world.release("BuildProject");
    server.await_verdict(json!({})).passed();
    assert_eq!(world.calls("BuildProject").len(), 1);
}

#[test]
fn waiting_for_no_job_is_an_error() {
    let world = World::new();
    let server = world.serve();
    server.call("wait", json!({})).error();
    server.call("wait", json!({"job": 404})).error().has("404");
    server.call("report", json!({"job": 404})).error().has("404");
}

#[test]
fn report_reaches_an_earlier_job() {
    let world = World::with(compile_error());
    let server = world.serve();
    let first = job(&server.call("build", json!({})).failed());
    world.set(json!({"project": {"diagnostics": null}}));
    server.call("build", json!({})).passed();
    server.call("report", json!({"job": first, "section": "errors"})).has("'totl'");
    server.call("report", json!({"section": "errors"})).lacks("'totl'");
}

#[test]
fn progress_reaches_the_client_and_only_rises() {
    for tool in ["build", "BuildProject"] {
        let world = World::new();
        world.hold("BuildProject");
        let server = world.serve();
        let build = server.start(tool, json!({}));
        server.await_message("Xcode's progress", |message| {
            message["params"].to_string().contains("Compiling Cart.swift")
        });
        world.release("BuildProject");
        server.finish(build).ok();
        let mut progress = server.messages();
        progress.retain(|message| message["method"] == "notifications/progress");
        assert!(progress.iter().all(|message| message["params"]["progressToken"] == build));
        assert!(
            progress
                .iter()
                .map(|message| message["params"]["progress"].as_f64())
                .is_sorted_by(|a, b| a < b)
        );
    }
}

#[test]
fn cancelling_stops_our_test_run_in_xcode() {
    let world = World::with(fault("RunAllTests", json!({"stall": true, "times": 1})));
    let server = world.serve();
    let run = server.start("test", json!({"testPlanName": "Full"}));
    world.await_test_run();
    server.cancel(run);
    server.call("test", json!({})).passed().has("5 passed");
    assert_eq!(world.calls("StopProject").len(), 1);
    assert!(!server.is_answered(run));
}

#[test]
fn wait_can_cancel() {
    let world = World::with(fault("RunAllTests", json!({"stall": true})));
    let server = world.serve_with(&IMPATIENT);
    server.call("test", json!({"destination": "iPad Air"})).running();
    world.await_test_run();
    server.await_verdict(json!({"cancel": true})).cancelled();
    assert_eq!(world.calls("StopProject").len(), 1);
    assert_eq!(world.selected()["destination"], "iPhone 17 Pro (27.0)");
}

#[test]
fn a_time_limit_cancels_and_admits_that_xcode_may_go_on() {
    let world = World::on("26.5", fault("BuildProject", json!({"stall": true})));
    world.call("build", json!({"timeoutSeconds": 3})).cancelled().has("may still");
    assert_eq!(world.calls("notifications/cancelled").len(), 1);
}

#[test]
fn someone_elses_test_run_is_reported_and_left_alone() {
    let world =
        World::with(fault("RunAllTests", json!({"error": "There is already a test running"})));
    world.call("test", json!({})).error().has("already");
    assert!(world.calls("StopProject").is_empty());
    assert_eq!(world.calls("RunAllTests").len(), 1);
}

#[test]
fn cancelling_a_forwarded_call_is_relayed() {
    let world = World::with(fault("XcodeGlob", json!({"stall": true})));
    let server = world.serve();
    let call = server.start("XcodeGlob", json!({}));
    world.await_calls("XcodeGlob", 1);
    server.cancel(call);
    world.await_calls("notifications/cancelled", 1);
    let forwarded =
        world.requests().into_iter().find(|request| request["params"]["name"] == "XcodeGlob");
    assert_eq!(world.calls("notifications/cancelled")[0]["requestId"], forwarded.unwrap()["id"]);
}

#[test]
fn two_servers_take_turns_on_one_workspace() {
    let world = World::new();
    world.hold("BuildProject");
    let (first, second) = (world.serve(), world.serve_with(&IMPATIENT));
    let build = first.start("build", json!({"schemeName": "ShopKit"}));
    world.await_calls("BuildProject", 1);
    let switch = second.start("XcodeSwitchRunDestination", json!({"displayTitle": "iPad Air"}));
    second.call("test", json!({"schemeName": "Shop"})).running();
    second.call("XcodeGlob", json!({})).ok();
    assert_eq!(world.selected()["scheme"], "ShopKit");
    assert!(world.calls("RunAllTests").is_empty() && !second.is_answered(switch));
    world.release("BuildProject");
    first.finish(build).passed();
    second.finish(switch).ok();
    second.await_verdict(json!({})).passed();
}

#[test]
fn concurrent_calls_each_get_their_own_context() {
    let world = World::new();
    let servers = [world.serve(), world.serve()];
    let cases = [("Shop", "5 passed"), ("ShopKit", "1 passed")];
    let runs = servers
        .each_ref()
        .map(|server| cases.map(|(scheme, _)| server.start("test", json!({"schemeName": scheme}))));
    for (server, runs) in servers.iter().zip(runs) {
        for (run, (_, count)) in runs.into_iter().zip(cases) {
            server.finish(run).passed().has(count);
        }
    }
}

#[test]
fn another_workspace_and_quick_calls_do_not_wait() {
    let world = World::new();
    world.hold("BuildProject");
    let server = world.serve();
    let build = server.start("build", json!({}));
    world.await_calls("BuildProject", 1);
    server.call("test", json!({"workspaceIdentifier": world.checkout("Other")})).passed();
    server.call("status", json!({})).ok();
    assert!(!server.is_answered(build));
}

#[test]
fn waiting_for_a_turn_counts_toward_the_time_limit_and_stops_nobody() {
    let world = World::new();
    world.hold("RunAllTests");
    let first = world.serve();
    let run = first.start("test", json!({}));
    world.await_test_run();
    world.call("test", json!({"timeoutSeconds": 1})).cancelled();
    assert!(world.calls("StopProject").is_empty());
    world.release("RunAllTests");
    first.finish(run).passed();
}

#[test]
fn a_killed_server_gives_up_its_turn() {
    let world = World::with(fault("BuildProject", json!({"stall": true})));
    let first = world.serve();
    first.start("build", json!({}));
    world.await_calls("BuildProject", 1);
    signal(first.pid(), rustix::process::Signal::KILL);
    world.call("test", json!({})).passed();
}

#[test]
fn a_forwarded_build_never_becomes_a_job() {
    let world = World::new();
    world.hold("BuildProject");
    let server = world.serve_with(&["--reply-within", "1", "--bridge-timeout", "2"]);
    let forwarded = server.start("BuildProject", json!({}));
    world.await_calls("BuildProject", 1);
    // These three outlast both limits, and show that the forwarded build holds the workspace.
    server.call("test", json!({})).running();
    server.call("wait", json!({})).running();
    server.call("wait", json!({})).running();
    world.release("BuildProject");
    server.finish(forwarded).ok().has("built successfully");
}

#[test]
fn a_quiet_job_sends_heartbeats() {
    let world = World::with(fault("BuildProject", json!({"stall": true})));
    let server = world.serve();
    server.start("build", json!({}));
    wait_until("Xcode's last word is repeated", || {
        let messages = server.messages();
        messages.iter().filter(|message| message.to_string().contains("Compiling")).count() > 1
    });
}

#[test]
fn stop_project_does_not_wait_for_the_run_that_it_stops() {
    let world = World::with(fault("RunAllTests", json!({"stall": true})));
    let server = world.serve();
    let run = server.start("test", json!({}));
    world.await_test_run();
    server.call("StopProject", json!({})).ok();
    server.finish(run).error();
}

#[test]
fn cancelling_a_forwarded_test_run_stops_it_too() {
    let world = World::with(fault("RunAllTests", json!({"stall": true, "times": 1})));
    let server = world.serve();
    let run = server.start("RunAllTests", json!({}));
    world.await_test_run();
    server.cancel(run);
    server.call("test", json!({})).passed();
}

#[test]
fn a_bridge_too_busy_to_put_the_scheme_back_is_admitted() {
    let world = World::with(fault("BuildProject", json!({"stall": true})));
    let server = world.serve();
    let run = server.start("build", json!({"schemeName": "ShopKit"}));
    wait_until("the build has begun", || !world.calls("BuildProject").is_empty());
    world.set(fault("XcodeListRunDestinations", json!({"stall": true})));
    server.call("wait", json!({"cancel": true}));
    server.finish(run).cancelled().has("may still").has("selected");
}
