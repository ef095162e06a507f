//! `run` on both backends, and the whole loop that it ends.

use std::process::Command;

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::support::*;

const BACKENDS: [&str; 2] = ["xcode", "cli"];
const TRAP: &str = "Shop/Cart.swift:9: Fatal error: Index out of range";

fn pid_in(reply: &Reply) -> u32 {
    let after = reply.text.split("(pid ").nth(1).unwrap();
    after.split(')').next().unwrap().parse().unwrap()
}

fn error() -> Value {
    json!({"file": "Shop/Cart.swift", "line": 3, "column": 5, "message": "cannot find 'totl' in scope"})
}

fn with_phone(faults: Value) -> World {
    let phone = json!({"name": "Phone", "platform": "iOS", "os": "27.0", "udid": "1"});
    World::with(json!({"project": {"destinations": [phone]}, "faults": faults}))
}

/// Puts a script where the simulated build leaves the Mac app's executable.
fn mac_app(world: &World, script: &str) {
    let products = world.home.join("Library/Developer/Xcode/DerivedData/Products/Build/Products");
    world.write_script(products.join("Debug/Shop.app/Contents/MacOS/Shop"), script);
}

#[test]
fn the_whole_loop_takes_five_calls() {
    for backend in BACKENDS {
        let world = World::with(json!({"project": {"diagnostics": [error()]}}));
        let server = world.serve_with(&["--backend", backend]);
        server.call("build", json!({})).failed().has("Shop/Cart.swift:3:5");
        world.set(json!({"project": {"diagnostics": []}}));
        server.call("build", json!({})).passed();
        server.call("test", json!({})).passed();
        // Only the bridge draws previews.
        let preview = server.call(
            "render_preview",
            json!({"sourceFilePath": "CartView.swift", "backend": "xcode"}),
        );
        assert_eq!(preview.passed().images.len(), 1);
        let run =
            server.call("run", json!({})).passed().has("Shop is running (pid ").has("Shop started");
        assert_eq!(run.picture().dimensions(), (402, 874));
        assert!(run.text.len() < 600, "{}", run.text);
        assert_eq!(world.calls("RunProject").len(), usize::from(backend == "xcode"));
    }
}

#[test]
fn the_named_device_is_booted_and_later_output_can_be_read() {
    for backend in BACKENDS {
        let console = Vec::from_iter((0..700).map(|n| format!("\x1b[1mline {n}")));
        let world = World::with(json!({"app": {"console": console}}));
        let server = world.serve_with(&["--backend", backend]);
        let run = server
            .call("run", json!({"destination": "iPad Air"}))
            .passed()
            .has("of 700 lines:\nline 0\n");
        assert!(run.text.len() < 600, "{}", run.text);
        assert!(world.launches("simctl screenshot")[0].argv[3].starts_with("00000003"));
        world.release("later");
        let later = || server.call("report", json!({"section": "console", "offset": 700})).text;
        wait_until("the later line is there", || later().ends_with("later"));
        let elsewhere = world
            .serve()
            .call("report", json!({"section": "console", "job": 1, "filter": "line 699"}));
        elsewhere.ok().has("\nline 699");
        server.call("simulator", json!({"action": "stopApp"})).ok();
        assert_eq!(world.calls("StopProject").len() + world.launches("simctl terminate").len(), 1);
    }
}

#[test]
fn a_crash_at_launch_fails_with_its_reason() {
    for backend in BACKENDS {
        let world = World::with(json!({"app": {"crash": TRAP}}));
        let reply = world.serve().call("run", json!({"backend": backend})).failed();
        reply
            .has("Shop crashed at launch")
            .has("Shop/Cart.swift:9: error: Fatal error: Index out of range");
    }
}

#[test]
fn a_silent_death_is_seen_and_its_crash_report_quoted() {
    for is_reaped in [true, false] {
        let mut app = Command::new("sleep").arg("600").spawn().unwrap();
        let launch = json!({"amend": {"processIdentifier": app.id()}});
        let world = World::with(json!({"faults": {"RunProject": launch}}));
        world.hold("simctl screenshot");
        let server = world.serve();
        let run = server.start("run", json!({}));
        world.await_launch("simctl screenshot");
        app.kill().unwrap();
        let ended = WaitIdOptions::EXITED
            | if is_reaped { WaitIdOptions::empty() } else { WaitIdOptions::NOWAIT };
        waitid(WaitId::Pid(Pid::from_child(&app)), ended).unwrap();
        world.release("simctl screenshot");
        server.finish(run).failed().has("Shop ended at launch");
        let _ = app.wait();
    }
}

#[test]
fn started_is_not_believed_of_an_app_whose_process_was_never_seen() {
    let mut dead = Command::new("true").spawn().unwrap();
    dead.wait().unwrap();
    let started = |pid: &str| {
        let info = format!("Launch Session: Shop, ref: 7cec051200, {pid}State: started");
        json!({"amend": {"launchSessionInfo": info}})
    };
    let run = |faults: Value| World::with(json!({"faults": faults})).call("run", json!({}));
    let gone = json!({"amend": {"processIdentifier": dead.id()}});
    let unnamed = json!({"amend": {"processIdentifier": 0}});
    std::thread::scope(|scope| {
        scope.spawn(|| {
            run(json!({"RunProject": gone, "GetConsoleOutput": started("")}))
                .failed()
                .has("Shop ended at launch")
        });
        scope.spawn(|| {
            let console = started(&format!("PID: {}, ", dead.id()));
            run(json!({"RunProject": unnamed, "GetConsoleOutput": console})).failed()
        });
        scope.spawn(|| {
            run(json!({"RunProject": unnamed, "GetConsoleOutput": started("")}))
                .unverified()
                .has("named no process")
        });
        let unlisted = json!({"amend": {"destinations": []}});
        run(json!({"RunProject": gone, "GetConsoleOutput": started(""), "XcodeListRunDestinations": unlisted}))
            .unverified()
            .has("no process");
    });
}

#[test]
fn an_app_on_a_phone_passes_on_xcode_s_word() {
    let remote = json!({"amend": {"processIdentifier": 4_860_000}});
    let world = with_phone(json!({"RunProject": remote}));
    world.call("run", json!({})).passed().has("No screenshot");
}

#[test]
fn a_launch_that_has_ended_is_known_without_its_reference() {
    let world = World::with(json!({"app": {"crash": TRAP}}));
    let server = world.serve();
    let run_with = |fault: Value| {
        world.replace_fault("GetConsoleOutput", fault);
        server.call("run", json!({})).failed()
    };
    let info = |text: &str| json!({"amend": {"launchSessionInfo": text}});
    run_with(json!({})).has("Index out of range");
    run_with(info("Launch Session: Shop, ref: 0, PID: 0, State: expired"))
        .has("Index out of range");
    server.call("simulator", json!({"action": "stopApp"})).ok().has("already ended");
    run_with(json!({"times": 1, "error": "(wording unknown)"})).has("Index out of range");
    run_with(info("Launch Session: Other, ref: 0, PID: 1, State: expired")).lacks("Index out");
}

#[test]
fn a_scheme_that_xcode_rewrote_is_named() {
    const SCHEME: &str = "Shop.xcodeproj/xcshareddata/xcschemes/Shop.xcscheme";
    let world = World::with(json!({"app": {"crash": TRAP}}));
    let debugged =
        r#"<LaunchAction selectedDebuggerIdentifier = "Xcode.DebuggerFoundation.Debugger.LLDB""#;
    world.write(SCHEME, world.read(SCHEME).replace("<LaunchAction", debugged));
    let server = world.serve();
    server.call("run", json!({})).has(format!("{SCHEME} changed during"));
    server.call("run", json!({})).lacks(".xcscheme");

    // A switch of scheme is said to do the same.
    world.hold("XcodeSwitchScheme");
    let build = server.start("build", json!({"schemeName": "ShopKit"}));
    world.await_calls("XcodeSwitchScheme", 1);
    world.write(SCHEME, world.read(SCHEME) + "\n");
    world.release("XcodeSwitchScheme");
    server.finish(build).passed().has(format!("{SCHEME} changed during"));
}

#[test]
fn a_console_stays_small_after_xcproof_has_exited() {
    let world = World::with(json!({"app": {"floodBytes": 30 << 20}}));
    world.run(&["run", "--backend", "cli"]).exits(0);
    world.release("later");
    world.release("flood");
    let file = world.home.join("Library/Caches/xcproof/history-1/1/console.out");
    wait_until("the console is trimmed", || {
        file.metadata().unwrap().len() < 9 << 20 && world.read(&file).ends_with("flooded\n")
    });
    let server = world.serve();
    let search = |filter: &str| {
        server.call("report", json!({"section": "console", "job": 1, "filter": filter})).ok()
    };
    search("started").has("Shop started");
    search("left out").has("the middle is left out");
}

#[test]
fn the_history_leaves_room_for_a_console_to_grow() {
    let world = World::with(json!({"app": {"crash": TRAP}}));
    world.run(&["build"]).exits(0);
    let path = world.home.join("Library/Caches/xcproof/history-1/1/job.json");
    let mut entry: Value = serde_json::from_str(&world.read(&path)).unwrap();
    entry["bytes"] = json!((2u64 << 30) - (8 << 20));
    world.write(&path, entry.to_string());
    world.run(&["build"]).exits(0);
    assert!(path.exists());
    world.run(&["run"]).exits(1);
    assert!(!path.exists());
}

#[test]
fn the_console_of_a_mac_app_stays_small_too() {
    let world = World::new();
    mac_app(&world, "echo first; yes chatter | head -c 30000000; echo flooded; exec sleep 600");
    let server = world.serve();
    server.call("run", json!({"destination": "My Mac", "backend": "cli"})).passed().has("first");
    let file = world.home.join("Library/Caches/xcproof/history-1/1/console.out");
    wait_until("the console is trimmed", || {
        file.metadata().unwrap().len() < 9 << 20 && world.read(&file).ends_with("flooded\n")
    });
}

#[test]
fn a_run_that_is_cancelled_after_the_launch_keeps_its_console() {
    let world = World::new();
    world.hold("simctl screenshot");
    let server = world.serve_with(&["--backend", "cli", "--reply-within", "0.01"]);
    server.call("run", json!({})).running();
    world.await_launch("simctl screenshot");
    server.call("wait", json!({"cancel": true})).cancelled();
    server.call("report", json!({"section": "console"})).ok().has("Shop started");
}

#[test]
fn a_failed_build_or_install_launches_nothing() {
    let world = World::with(json!({"project": {"diagnostics": [error()]}}));
    let server = world.serve();
    for backend in BACKENDS {
        server.call("run", json!({"backend": backend})).failed().has("Shop/Cart.swift:3:5: error:");
    }
    server
        .call("run", json!({"backend": "cli", "schemeName": "ShopKit"}))
        .error()
        .has("builds no app");
    world.set(json!({"project": {"diagnostics": []}, "faults": {"simctl install": {"stderr": "Disk is full", "exit": 1}}}));
    server
        .call("run", json!({"backend": "cli"}))
        .failed()
        .has("did not launch")
        .has("Disk is full");
    assert!(
        world.launches("simctl launch").is_empty()
            && world.launches("simctl screenshot").is_empty()
    );
}

#[test]
fn a_simulator_that_is_shut_down_during_the_build_is_booted_again() {
    let world = World::new();
    world.hold("simctl install");
    let server = world.serve_with(&["--backend", "cli"]);
    let run = server.start("run", json!({}));
    world.await_launch("simctl install");
    server.call("simulator", json!({"action": "shutdown"})).ok();
    world.release("simctl install");
    server.finish(run).passed();
}

#[test]
fn on_a_phone_xcode_s_word_must_show_this_launch_alive() {
    let amending = |tool: &str, payload: Value| {
        let world = with_phone(json!({tool: {"amend": payload}}));
        world.serve().call("run", json!({}))
    };
    let info = |text: &str| json!({"launchSessionInfo": text});
    std::thread::scope(|scope| {
        scope.spawn(|| {
            amending("GetConsoleOutput", info("Launch Session: Shop, State: pondering"))
                .unverified()
                .has("pondering")
        });
        scope.spawn(|| {
            amending("GetConsoleOutput", info("Launch Session: Shop, ref: 1, State: started"))
                .unverified()
                .has("another launch")
        });
        scope.spawn(|| {
            amending("GetConsoleOutput", info("Launch Session: Shop, State: expired"))
                .failed()
                .has("printed no cause")
        });
        scope.spawn(|| {
            amending("GetConsoleOutput", json!({"units": [{"content": TRAP}]}))
                .failed()
                .has("Index out of range")
        });
        scope.spawn(|| {
            let units = json!({"units": [{"content": "dyld[7]: Library not loaded: @rpath/A"}]});
            amending("GetConsoleOutput", units).failed().has("@rpath/A")
        });
        amending("RunProject", json!({"runResult": "Launching failed."}))
            .failed()
            .has("Launching failed.");
    });
}

#[test]
fn arguments_and_variables_take_effect() {
    let world = World::new();
    let server = world.serve();
    let arguments =
        json!({"launchArgs": ["-seed", "a b;$(c)"], "env": [{"key": "SHOP_MODE", "value": "é=1"}]});
    let reply = server.call("run", arguments).passed().has("via xcodebuild (needs `launchArgs`)");
    reply.has("argument [-seed]\nargument [a b;$(c)]\nSHOP_MODE=é=1");
    assert!(world.launches("mcpbridge").is_empty());
    server.call("run", json!({"env": {"SHOP_MODE": 2}, "backend": "xcode"})).error().has("`env`");
    server.call("run", json!({"env": {"A=B": "c"}})).error().has("cannot name a variable");
    server.call("run", json!({"env": ["A=B"]})).error().has("{key, value}");
}

#[test]
fn xcode_26_runs_through_simctl_and_nothing_of_ours_outlives_the_server() {
    let failing = json!({"stderr": "Error creating the image", "exit": 1});
    let faults = json!({"simctl screenshot": failing, "simctl bootstatus": {"exit": 1}});
    let world = World::with(json!({"xcode": "26.5", "faults": faults}));
    let mut server = world.serve();
    let reply =
        server.call("run", json!({})).passed().has("needs RunProject").has("No screenshot: ");
    server.close_stdin();
    server.await_exit();
    wait_until("every tool has ended", || {
        world.launches("").iter().all(|launch| !is_alive(launch.pid))
    });
    assert!(is_alive(pid_in(&reply)), "the app is the simulator's");
}

#[test]
fn a_mac_app_runs_without_a_screenshot_and_ends_with_the_server() {
    let world = World::new();
    let mut server = world.serve();
    let arguments = json!({"destination": "My Mac", "env": {"SHOP_MODE": "demo"}});
    mac_app(&world, &format!("echo '{TRAP}' >&2; exit 133"));
    server.call("run", arguments.clone()).failed().has("Index out of range");
    mac_app(&world, "echo \"mode $SHOP_MODE\"; exec sleep 600");
    let reply = server.call("run", arguments).passed().has("mode demo");
    assert!(reply.images.is_empty() && is_alive(pid_in(&reply)));
    server.close_stdin();
    server.await_exit();
    wait_until("the app has ended", || !is_alive(pid_in(&reply)));
}

#[test]
#[ignore = "needs ../shared"]
fn real_replies_are_understood() {
    let responses = shared("xcode/bridge/responses");
    let world = World::new();
    // The recorded process has to exist here.
    let pid = std::process::id().to_string();
    for (tool, name) in [("RunProject", "ok"), ("GetConsoleOutput", "empty"), ("StopProject", "ok")]
    {
        let recorded: Value = serde_json::from_str(
            &world.read(responses.join(format!("{tool}.{name}.json"))).replace("486", &pid),
        )
        .unwrap();
        world.set(json!({"faults": {tool: {"result": recorded["result"]}}}));
    }
    let server = world.serve();
    server.call("run", json!({})).passed().has(format!("App is running (pid {pid})"));
    server.call("simulator", json!({"action": "stopApp"})).ok().has("The app was stopped.");
}
