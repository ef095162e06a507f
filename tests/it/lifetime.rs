//! However the server ends, nothing that it started is left running.

use std::fs;
use std::io::{self, Write};
use std::process::{Child, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::process::Signal;
use rustix::pty::{self, OpenptFlags};

use crate::support::scenarios::*;
use crate::support::*;

/// Starts a build on each backend. Both hang, deaf to SIGTERM and to a closed stdin.
fn hang(world: &World, server: &Server) {
    let stubborn = json!({"ignoreSigterm": true, "helper": true, "stall": true});
    world.set(json!({"bridge": {"ignoresEof": true}}));
    world.set(fault("BuildProject", stubborn.clone()));
    world.set(fault("xcodebuild -resultBundlePath", stubborn));
    server.start("build", json!({}));
    server
        .start("build", json!({"backend": "cli", "workspaceIdentifier": world.checkout("Other")}));
    wait_until("both builds hang", || world.launches("helper").len() == 2);
}

#[track_caller]
fn await_no_children(world: &World) {
    for launch in world.launches("") {
        wait_until(&format!("{:?} ends", launch.argv), || !is_alive(launch.pid));
    }
}

#[test]
fn closing_stdin_ends_everything() {
    let world = World::new();
    let mut server = world.serve();
    hang(&world, &server);
    server.close_stdin();
    assert!(server.await_exit().success());
    await_no_children(&world);
}

#[test]
fn a_signal_ends_everything_with_stdin_still_open() {
    // Under `nohup` the server would inherit an ignored SIGHUP. A handler here gives it the default.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
    let hangup = tokio::signal::unix::SignalKind::hangup();
    let _handler = runtime.block_on(async { tokio::signal::unix::signal(hangup) }).unwrap();
    for kind in [Signal::TERM, Signal::INT, Signal::HUP] {
        let world = World::new();
        let mut server = world.serve();
        hang(&world, &server);
        signal(server.pid(), kind);
        server.await_exit();
        await_no_children(&world);
    }
}

#[test]
fn a_server_that_is_killed_outright_still_takes_its_build_along() {
    let stubborn = json!({"ignoreSigterm": true, "helper": true, "stall": true});
    let world = World::with(fault("xcodebuild -resultBundlePath", stubborn));
    let server = world.serve_with(&["--backend", "cli"]);
    server.start("build", json!({}));
    world.await_launch("helper");
    signal(server.pid(), Signal::KILL);
    await_no_children(&world);
}

#[test]
fn a_server_that_is_killed_outright_takes_its_bridge_along() {
    let world = World::new();
    let server = world.serve();
    hang(&world, &server);
    signal(server.pid(), Signal::KILL);
    await_no_children(&world);
}

#[test]
fn the_parents_death_ends_everything_with_stdin_still_open() {
    let world = World::new();
    let wrapper = r#"exec 3<&0; "$0" <&3 & echo $! > server.pid; wait"#;
    let parent = Server::start_from(world.program("sh").args(["-c", wrapper]).arg(xcproof()));
    hang(&world, &parent);
    let server: u32 = world.read("server.pid").trim().parse().unwrap();
    signal(parent.pid(), Signal::KILL);
    wait_until("the server ends", || !is_alive(server));
    await_no_children(&world);
}

#[test]
fn bad_lines_from_the_client_do_not_end_the_server() {
    let world = World::new();
    let server = world.serve();
    for line in ["", "not JSON", "[]", r#"{"jsonrpc":"2.0","id":"x","method":"no/such"}"#] {
        server.send(&line);
    }
    assert!(server.response(&json!("x"))["error"].is_object());
    server.call("build", json!({})).passed();
}

#[test]
fn a_cache_folder_that_cannot_be_made_costs_no_verdict() {
    let world = World::new();
    for blocked in [".cache", "Library/Caches"] {
        world.write(world.home.join(blocked), "a file in the folder's place");
    }
    let server = world.serve();
    server.tools();
    server.call("test", json!({})).passed();
}

#[test]
fn a_session_leaves_the_checkout_and_the_temporary_folder_as_they_were() {
    let world = World::new();
    let count = || walkdir::WalkDir::new(&world.shop).into_iter().count();
    let before = count();
    for tool in ["build", "test", "status"] {
        world.call(tool, json!({})).ok();
    }
    assert_eq!(count(), before);
    let temporary = fs::read_dir(world.root.join("tmp")).unwrap();
    assert_eq!(
        Vec::from_iter(temporary.map(|entry| entry.unwrap().file_name())),
        ["ActionArtifacts"]
    );
}

#[test]
fn a_server_that_ends_stops_its_test_run_in_xcode() {
    let world = World::with(fault("RunAllTests", json!({"stall": true})));
    let mut server = world.serve();
    server.start("test", json!({}));
    world.await_test_run();
    server.close_stdin();
    server.await_exit();
    assert_eq!(world.calls("StopProject").len(), 1);
}

#[track_caller]
fn await_exit(child: &mut Child) -> std::process::ExitStatus {
    wait_until("xcproof exits", || child.try_wait().unwrap().is_some());
    child.wait().unwrap()
}

#[test]
fn a_closed_stdout_ends_everything_with_stdin_still_open() {
    let world = World::new();
    world.hold("xcodebuild build");
    let mut command = world.command(&["--backend", "cli", "--reply-within", "0"]);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let client = json!({"name": "tests", "version": "1"});
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
    for message in [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "build"}}),
    ] {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    world.await_launch("xcodebuild build");
    server.stdout.take();
    await_exit(&mut server);
    await_no_children(&world);
}

#[test]
fn the_server_leaves_inherited_pipes_blocking() {
    let world = World::new();
    let ((stdin, _), (_reader, stdout)) = (io::pipe().unwrap(), io::pipe().unwrap());
    let mut command = world.command(&[]);
    command.stdin(stdin.try_clone().unwrap()).stdout(stdout.try_clone().unwrap());
    assert!(command.status().unwrap().success());
    for flags in [rustix::fs::fcntl_getfl(stdin), rustix::fs::fcntl_getfl(stdout)] {
        assert!(!flags.unwrap().contains(OFlags::NONBLOCK));
    }
}

#[test]
fn a_build_under_nohup_outlives_its_shell() {
    let world = World::new();
    world.hold("xcodebuild build");
    let script = r#"nohup "$0" build --backend cli > ../out 2>&1 & echo $! > ../pid; read -r line"#;
    let mut shell = world.program("sh");
    let mut shell =
        shell.args(["-c", script]).arg(xcproof()).stdin(Stdio::piped()).spawn().unwrap();
    world.await_launch("xcodebuild build");
    shell.wait().unwrap();
    let build = world.read("../pid").trim().parse().unwrap();
    signal(build, Signal::HUP);
    // Nothing is meant to happen, so no event can tell that the parent's death was seen.
    std::thread::sleep(std::time::Duration::from_millis(600));
    world.release("xcodebuild build");
    wait_until("the build ends", || !is_alive(build));
    assert!(world.read("../out").contains("PASSED"), "{}", world.read("../out"));
}

#[test]
fn watch_ends_when_its_terminal_closes_without_a_hangup_signal() {
    let world = World::new();
    let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
    pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
    let name = pty::ptsname(&master, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let terminal = || rustix::fs::open(&name, flags, Mode::empty()).unwrap();
    let mut command = world.command(&["watch"]);
    let mut watch =
        command.stdin(terminal()).stdout(terminal()).stderr(terminal()).spawn().unwrap();
    rustix::io::read(&master, &mut [0; 1]).unwrap();
    drop(master);
    assert!(await_exit(&mut watch).success());
}

#[test]
#[ignore = "needs perl"]
fn a_kill_also_ends_a_test_that_ignores_sigint_in_a_group_of_its_own() {
    let perl = needs("perl");
    let world = World::new();
    let test = r#"$SIG{INT} = $SIG{TERM} = "IGNORE"; setpgrp; open F, ">../pid"; print F "$$\n"; close F; sleep 100"#;
    world.stand_in("swift", &format!("'{}' -e '{test}' &\nwait", perl.display()));
    let pid_file = world.write("../pid", "");
    let mut exec = world.command(&["exec", "--", "swift", "test"]).spawn().unwrap();
    wait_until("the test runs", || world.read(&pid_file).ends_with('\n'));
    exec.kill().and_then(|()| exec.wait()).unwrap();
    let test = world.read(&pid_file).trim().parse().unwrap();
    wait_until("the test ends", || !is_alive(test));
}

#[test]
fn the_most_jobs_allowed_pass_under_macos_limit_on_open_files() {
    let world = World::new();
    world.hold("xcodebuild build");
    let limited = r#"ulimit -S -n 256; exec "$0" --backend cli --reply-within 0"#;
    let server = Server::start_from(world.program("sh").args(["-c", limited]).arg(xcproof()));
    let builds = Vec::from_iter((0..64).map(|number| {
        let checkout = world.checkout(&format!("Shop{number}"));
        server.start("build", json!({"workspaceIdentifier": checkout}))
    }));
    wait_until("all builds run, or one has ended", || {
        world.launches("xcodebuild build").len() == builds.len()
            || builds.iter().any(|&build| server.is_answered(build))
    });
    world.release("xcodebuild build");
    for build in builds {
        server.finish(build).passed();
    }
}

#[test]
fn a_project_that_is_generated_anew_during_a_job_stays_locked() {
    let world = World::new();
    world.hold("xcodebuild build");
    let (first, second) =
        (world.serve_with(&["--backend", "cli"]), world.serve_with(&["--backend", "cli"]));
    let running = first.start("build", json!({}));
    world.await_launch("xcodebuild build");
    fs::rename(world.project(), world.root.join("old")).unwrap();
    world.checkout("Shop");
    let queued = second.start("build", json!({}));
    second.await_message("a wait for the lock", |message| {
        message["params"]["message"].as_str().is_some_and(|step| step.contains("another job"))
    });
    assert_eq!(world.launches("xcodebuild build").len(), 1);
    world.release("xcodebuild build");
    first.finish(running);
    second.finish(queued).passed();
}
