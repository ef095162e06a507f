//! Subcommands with `--host`.

use std::fs;
use std::process::Stdio;

use rustix::process::Signal;

use super::{AWKWARD, Pair};
use crate::recipes::{is_remote, recipes};
use crate::support::*;

#[test]
#[ignore = "needs git and sshd"]
fn they_run_on_the_mac_and_speak_of_the_laptops_paths() {
    let pair = Pair::new();
    let Pair { laptop, mac, there, .. } = &pair;
    let run = |args: &[&str]| laptop.run(&[&["--host", "closed,mini"], args].concat());
    let project = laptop.project().display().to_string();
    run(&["build", "--project", &project]).exits(0).has(&project).has("on mini").lacks("Welcome");
    run(&["doctor"]).has("Host: mini").has("Xcode: 27");
    run(&["exec", "--allow-exec", "printf", "--", "printf", "[%s]", AWKWARD, "--host"])
        .exits(0)
        .has(format!("[{AWKWARD}][--host]"));
    let mut in_folder = laptop.command(&["exec", "--allow-exec", "pwd", "--json", "pwd"]);
    in_folder.env("XCPROOF_HOST", "mini").current_dir(laptop.shop.join("ShopKit"));
    Output::of(&mut in_folder, "").exits(0).has(laptop.shop.join("ShopKit").to_str().unwrap());

    mac.set(json!({"project": {"outcomes": {"ShopTests/CartTests/testTotal()": "failed"}}}));
    let report =
        run(&["test", "--json", "--junit", "out/junit.xml"]).exits(1).lacks("mirrors-1").json();
    assert_eq!((&report["host"], &report["context"]["project"]), (&json!("mini"), &json!(project)));
    assert!(laptop.read("out/junit.xml").contains("testTotal()"));
    assert!(run(&["build", "--scheme", "Shpo"]).exits(2).stderr.contains("Unknown scheme"));

    run(&["build", "--project", there.to_str().unwrap()]).exits(3).has("out/junit.xml");
    assert!(laptop.launches("").is_empty() && !there.join("out").exists());
    assert!(laptop.run(&["doctor", "--host", "stranger"]).exits(2).stderr.contains("host key"));
}

#[test]
#[ignore = "needs git and sshd"]
fn run_and_ui_take_their_steps_from_stdin() {
    let pair = Pair::new();
    let mut run = pair.laptop.command(&["run", "--host", "mini", "--step", "-"]);
    let steps = r#"[{"type": "Tr0ub4dor", "into": "Password"}, {"type": "a", "into": "Email"}, {"tap": "Sign in"}]"#;
    Output::of(&mut run, steps).exits(0).has("3 steps").has("error: •••••").lacks("Tr0ub4dor");
    let mut ui = pair.laptop.command(&["ui", "--host", "mini", "-"]);
    Output::of(&mut ui, r#"{"press": "no such button"}"#).exits(2);
    Output::of(&mut ui, r#"{"expectGone": "No such label"}"#)
        .exits(0)
        .has("PASSED ui")
        .has("Shop · on mini\n");
}

#[test]
#[ignore = "needs git and sshd"]
fn the_junit_file_has_the_laptops_paths_and_its_doubt() {
    let pair = Pair::new();
    let Pair { laptop, mac, .. } = &pair;
    let shop = laptop.copy_fixture("Shop", "R&D/Bob's");
    super::git(laptop, &shop, &["init"]);
    let file = laptop.root.join("junit.xml");
    let mut test = laptop.command(&["test", "--host", "mini", "--backend", "cli", "--junit"]);
    test.arg(&file).current_dir(&shop).stdout(Stdio::null());
    let read = || quick_junit::Report::deserialize_from_str(&laptop.read(&file)).unwrap();

    mac.hold("xcodebuild test");
    let mut child = test.spawn().unwrap();
    mac.await_launch("xcodebuild test");
    laptop.write(shop.join("Shop/Cart.swift"), "edited");
    mac.release("xcodebuild test");
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert!(read().errors == 1 && read().tests > 1, "{}", laptop.read(&file));
    assert!(laptop.read(&file).contains("Shop/Cart.swift changed"));

    let message = format!("cannot open {}/a", pair.mirror().display());
    mac.set(json!({"project": {"diagnostics": [{"message": message}]}}));
    assert_eq!(test.status().unwrap().code(), Some(1));
    assert!(read().errors == 1 && laptop.read(&file).contains("R&amp;D/Bob&apos;s/a"));
}

#[test]
#[ignore = "needs git and sshd"]
fn an_interruption_or_a_lost_connection_stops_the_macs_job() {
    let pair = Pair::new();
    pair.mac.hold("xcodebuild build");
    for (round, (status, words)) in [(3, "CANCELLED"), (2, "was lost")].into_iter().enumerate() {
        let mut command = pair.laptop.command(&["build", "--host", "mini", "--backend", "cli"]);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        wait_until("it builds", || pair.mac.launches("xcodebuild build").len() > round);
        match round {
            0 => signal(child.id(), Signal::INT),
            _ => signal(pair.sshd.last_client(), Signal::KILL),
        }
        let ended = child.wait_with_output().unwrap();
        let printed = String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap();
        assert!(ended.status.code() == Some(status) && printed.contains(words), "{printed}");
        let build = pair.mac.launches("xcodebuild build")[round].pid;
        wait_until("the Mac stops the build", || !is_alive(build));
    }
}

#[test]
#[ignore = "needs git and sshd"]
fn fetch_copies_a_bundle_or_a_file_of_the_mirror_and_replaces_nothing() {
    let pair = Pair::new();
    let Pair { laptop, mac, .. } = &pair;
    let fetch = |args: &[&str]| laptop.run(&[&["fetch", "--host", "mini"], args].concat());
    let bundle = mac.home.join(format!("{AWKWARD}.xcresult"));
    mac.write(bundle.join("Data/part"), "results");
    fetch(&[bundle.to_str().unwrap()]).exits(0);
    assert_eq!(laptop.read(format!("{AWKWARD}.xcresult/Data/part")), "results");
    assert!(fetch(&[bundle.to_str().unwrap()]).exits(2).stderr.contains("exists already"));
    assert!(fetch(&["~/missing"]).exits(2).stderr.contains("could not be copied from mini"));

    laptop.run(&["build", "--host", "mini"]).exits(0);
    mac.write(pair.mirror().join("Shop/shot.png"), "recorded");
    fetch(&["Shop/shot.png", "Shop"]).exits(0);
    assert_eq!(laptop.read("Shop/shot.png"), "recorded");
}

#[test]
#[ignore = "needs git and sshd"]
fn inspect_of_a_file_here_needs_no_mac() {
    let pair = Pair::new();
    let log = pair.laptop.write("ci.log", "/a/A.swift:1:1: error: broken\n** BUILD FAILED **\n");
    pair.laptop.run(&["inspect", "ci.log", "--host", "closed"]).exits(1).has("broken");
    let server = pair.laptop.serve_with(&["--host", "closed"]);
    server.call("inspect", json!({"path": log})).failed().has("broken");
    server.call("report", json!({"section": "errors"})).ok().has("broken");
    fs::remove_file(&log).unwrap();
    server.call("inspect", json!({"path": log})).error().has("unreachable");
}

#[test]
#[ignore = "needs git and sshd"]
fn the_recipe_for_a_remote_mac_works() {
    let pair = Pair::new();
    let (_, commands) = recipes().into_iter().find(|(_, commands)| is_remote(commands)).unwrap();
    for command in commands {
        pair.laptop.run(&Vec::from_iter(command.iter().map(String::as_str))).exits(0);
    }
}
