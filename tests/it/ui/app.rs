//! The app's process and console, `run`'s screen, screenshots and videos.

use rustix::process::Signal;

use super::*;

#[test]
fn run_ends_with_the_screen_and_a_crash_has_its_cause() {
    for (driver, backend) in
        [(Driver::Axe, "cli"), (Driver::Axe, "xcode"), (Driver::Xcode, "xcode")]
    {
        let world = driver.dashboard();
        let server = world.serve_with(&["--backend", backend]);
        let run = server.call("run", json!({})).passed();
        assert!(run.text.ends_with(" Pay"), "{}", run.text);
        let steps = json!([{"tap": ref_of(&run, "Sync")}, {"tap": "Back"}]);
        play(&server, steps).passed().has("> Error: the server answered 503").lacks("Syncing");
        server.call("report", json!({"section": "console"})).has("Shop started").has("Syncing");
        // Another app in front is no crash.
        play(&server, json!([{"press": "home"}, {"tap": "Shop"}])).passed().lacks("503");
        play(&server, json!([{"tap": "Pay"}, {"expect": "Thanks"}]))
            .failed()
            .has("Shop crashed at step 1 of 2, tap `Pay`")
            .has("Checkout.swift:31: error: Fatal error: Unexpectedly found nil");
    }
}

#[test]
fn run_logs_in_with_its_own_steps() {
    for (driver, backend) in [(Driver::Axe, "cli"), (Driver::Xcode, "xcode")] {
        let world = driver.world(json!({}));
        let server = world.serve_with(&["--backend", backend]);
        let run = server.call("run", json!({"steps": login(PASSWORD)})).passed();
        assert_eq!(run.images.len(), 1);
        run.has("); 3 steps · Shop\n").has("2 orders are waiting").lacks("via AXe");
        assert_eq!(world.launches("axe").len(), if driver == Driver::Axe { 14 } else { 0 });
        assert_eq!(world.launches("simctl screenshot").len(), 1);

        world.set(json!({"ui": {"page": "dashboard"}}));
        let run_with = |step: Value| server.call("run", json!({"steps": [step]}));
        run_with(json!({"tap": "Pay"})).failed().has("Shop crashed at step 1").lacks("is running");
    }
}

#[test]
fn run_passes_only_if_its_steps_do() {
    let world = Driver::Axe.dashboard();
    world.run(&["run", "--step", r#"{"tapp": "Add"}"#]).exits(2).has("No step was run");
    let dead = r#"{"tap": "Refresh", "timeout": 0.1}"#;
    let on_mac = ["run", "--backend", "cli", "--destination", "My Mac", "--step", dead];
    world.run(&on_mac).exits(2).has("need a simulator");
    assert!(world.launches("xcodebuild build").is_empty());
    world.run(&["run", "--step", dead]).exits(3).has("nothing on the screen changed");

    let without_driver = World::on("26.5", json!({}));
    without_driver
        .run(&["run", "--step", dead])
        .exits(3)
        .has("no step was run")
        .has("Shop started")
        .has("brew install");
}

#[test]
fn run_fails_if_its_app_ends_before_the_first_step() {
    for (driver, backend, call) in [
        (Driver::Axe, "cli", "axe describe-ui"),
        (Driver::Xcode, "xcode", "DeviceInteractionStartSession"),
    ] {
        let world = driver.world(json!({"page": "home"}));
        world.hold(call);
        let server = world.serve_with(&["--backend", backend]);
        let run = server.start("run", json!({"steps": [{"expectGone": "Error"}, {"tap": "Shop"}]}));
        match driver {
            Driver::Axe => drop(world.await_launch(call)),
            Driver::Xcode => world.await_calls(call, 1),
        }
        end_app(&world);
        world.release(call);
        server.finish(run).failed().has("Shop crashed").lacks("is running");
        assert_eq!(inputs(&world), 0);
    }
}

#[test]
fn no_build_claims_to_have_fixed_a_step_or_a_crash() {
    let world = Driver::Axe.dashboard();
    let server = world.serve_with(&["--backend", "cli"]);
    for step in [json!({"expect": "Thanks", "timeout": 0.1}), json!({"tap": "Pay"})] {
        server.call("run", json!({"steps": [step]})).failed();
        server.call("build", json!({})).passed().lacks("fixed");
    }
}

#[test]
fn a_command_knows_the_app_that_an_earlier_one_launched() {
    let world = Driver::Axe.dashboard();
    let run = world.run(&["run", "--backend", "cli", "--json"]).exits(0).json();
    assert_eq!(run["screen"][0], "# Dashboard");
    let crashed = Output::of(&mut world.command(&["ui", "--json", "-"]), r#"[{"tap": "Pay"}]"#)
        .exits(1)
        .json();
    assert_eq!(crashed["errors"][0]["line"], 31);

    let run = world.run(&["run", "--backend", "cli"]).exits(0).stdout;
    let pid = run.split("(pid ").nth(1).unwrap().split(')').next().unwrap().parse().unwrap();
    world.run(&["ui", r#"{"press": "home"}"#]).exits(0);
    signal(pid, Signal::KILL);
    wait_until("the app has ended", || !is_alive(pid));
    world.run(&["ui"]).exits(0).has("Shop ended before this call");
    world.run(&["ui"]).exits(0).lacks("ended");
}

#[test]
fn an_app_that_someone_else_launched_has_its_log_and_its_crash() {
    let world = Driver::Axe.dashboard();
    world.run(&["run", "--backend", "cli"]).exits(0);
    std::fs::remove_dir_all(world.home.join("Library/Caches")).unwrap();
    let server = world.serve();
    play(&server, json!([{"tap": "Sync"}, {"tap": "Back"}])).passed();
    server.call("report", json!({"section": "console"})).has("Syncing").has("recent os_log output");
    play(&server, json!([{"tap": "Pay"}])).failed().has("Shop crashed").has("It printed no cause");
}

#[test]
fn a_driver_s_trouble_never_changes_the_verdict_of_run() {
    let world = Driver::Axe.dashboard();
    world.set(json!({"faults": {"axe": {"exit": 1, "stderr": "Error: no accessibility"}}}));
    world.call("run", json!({"backend": "cli"})).passed().has("The screen could not be read");

    let world = Driver::Xcode.dashboard();
    world.call("run", json!({"backend": "cli"})).passed().lacks("Dashboard");
    assert!(world.launches("mcpbridge").is_empty());
}

#[test]
fn a_screenshot_and_a_video_come_with_the_reply() {
    let world = Driver::Axe.dashboard();
    let call = json!({"steps": [{"tap": "Orders"}], "screenshot": true, "record": true});
    let reply = world.call("ui", call.clone()).passed();
    assert_eq!(reply.picture().dimensions(), (402, 874));
    let video = reply.text.lines().find_map(|line| line.strip_prefix("Video: ")).unwrap();
    assert_eq!(world.read(video), "a whole video");

    world.write(world.root.join("xcode/recording"), "");
    world.call("ui", call).error().has("No step was run").has("another recording is in progress");
    assert_eq!(inputs(&world), 1);
}

#[test]
fn a_video_is_finished_however_the_call_ends() {
    for ending in [None, Some(Signal::TERM), Some(Signal::KILL)] {
        let world = Driver::Axe.dashboard();
        let server = world.serve();
        let call = server
            .start("ui", json!({"steps": [{"expect": "Never", "timeout": 60}], "record": true}));
        world.await_launch("axe describe-ui");
        match ending {
            Some(ending) => signal(server.pid(), ending),
            None => {
                server
                    .call("wait", json!({"cancel": true}))
                    .cancelled()
                    .has("step 1 of 1")
                    .has("Video: ");
                server.finish(call).cancelled();
            }
        }
        wait_until("the recording has ended well", || !world.root.join("xcode/recording").exists());
        assert_eq!(
            world.read(world.home.join("Library/Caches/xcproof/history-1/1/recording.mp4")),
            "a whole video"
        );
    }
}
