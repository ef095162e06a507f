//! What is left in Xcode when xcproof ends in the middle of a job.

use std::process::Stdio;

use rustix::process::Signal;

use crate::support::*;

/// Starts a build that changes the scheme and destination, and never ends.
fn start_build(world: &World) -> Server {
    world.hold("BuildProject");
    let server = world.serve();
    server.start("build", json!({"schemeName": "ShopKit", "destination": "iPad Air"}));
    world.await_calls("BuildProject", 1);
    assert_eq!(world.selected()["scheme"], "ShopKit");
    server
}

fn kill_during_build(world: &World) {
    let mut server = start_build(world);
    signal(server.pid(), Signal::KILL);
    server.await_exit();
    world.release("BuildProject");
}

#[test]
fn a_server_that_is_told_to_end_puts_the_context_back() {
    for ending in [None, Some(Signal::TERM), Some(Signal::INT)] {
        let world = World::new();
        let mut server = start_build(&world);
        match ending {
            Some(kind) => signal(server.pid(), kind),
            None => server.close_stdin(),
        }
        server.await_exit();
        let as_found =
            json!({"scheme": "Shop", "plan": "Unit", "destination": "iPhone 17 Pro (27.0)"});
        assert_eq!(world.selected(), as_found, "{ending:?}");
    }
}

#[test]
fn ctrl_c_puts_the_context_back() {
    let world = World::new();
    world.hold("BuildProject");
    let mut command = world.command(&["build", "--scheme", "ShopKit"]);
    let mut build = command.stdout(Stdio::null()).spawn().unwrap();
    world.await_calls("BuildProject", 1);
    signal(build.id(), Signal::INT);
    assert_eq!(build.wait().unwrap().code(), Some(3));
    assert_eq!(world.selected()["scheme"], "Shop");
}

#[test]
fn the_next_job_puts_back_what_a_killed_one_left_and_only_once() {
    let world = World::new();
    kill_during_build(&world);
    world.call("build", json!({})).passed().has("scheme Shop ").has("iPhone 17 Pro (27.0)");
    world.select(json!({"scheme": "ShopKit", "plan": null, "destination": "iPad Air"}));
    world.call("build", json!({})).passed().has("scheme ShopKit").has("iPad Air");
}

#[test]
fn what_someone_selected_after_the_kill_stays() {
    let world = World::new();
    kill_during_build(&world);
    world.select(json!({"destination": "My Mac"}));
    world.call("build", json!({})).passed().has("scheme Shop ").has("My Mac");
}

#[test]
fn a_scheme_that_is_chosen_again_after_the_kill_stays() {
    let world = World::new();
    kill_during_build(&world);
    let server = world.serve();
    server.call("XcodeSwitchScheme", json!({"schemeName": "ShopKit"})).ok();
    server.call("build", json!({})).passed().has("scheme ShopKit");
}

#[test]
fn a_forwarded_call_puts_back_what_a_killed_job_left() {
    for tool in ["BuildProject", "RunAllTests"] {
        let world = World::new();
        kill_during_build(&world);
        let server = world.serve();
        world.hold(tool);
        let earlier = world.calls(tool).len();
        let call = server.start(tool, json!({}));
        world.await_calls(tool, earlier + 1);
        assert_eq!(world.selected()["scheme"], "Shop");
        assert_eq!(world.selected()["destination"], "iPhone 17 Pro (27.0)");
        world.release(tool);
        server.finish(call).ok().has("switched back");
    }
}
