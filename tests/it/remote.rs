//! `--host`, through the real `ssh` and an `sshd` of our own on loopback.

mod mirror;
mod sshd;
mod subcommands;

use std::path::{Path, PathBuf};

use rustix::process::Signal;

use crate::support::*;
use sshd::Sshd;

const AWKWARD: &str = "My \"Shop\" it's $HOME; `a` é";

/// A Mac, and a laptop with no Xcode and a clone of the Mac's checkout.
struct Pair {
    sshd: Sshd,
    mac: World,
    laptop: World,
    /// The Mac's checkout.
    there: PathBuf,
}

impl Pair {
    fn new() -> Self {
        needs("git");
        let (mac, laptop) = (World::new(), World::new());
        let there = mac.copy_fixture("Shop", AWKWARD);
        mac.write(there.join(".gitignore"), "*.log\n");
        git(&mac, &there, &["init"]);
        commit(&mac, &there);
        std::fs::remove_dir_all(&laptop.shop).unwrap();
        git(&laptop, &laptop.root, &["clone", there.to_str().unwrap(), "Shop"]);
        laptop.set(json!({"faults": {"xcodebuild": {"exit": 1}}}));
        let sshd = Sshd::start(&mac, &laptop);
        Self { sshd, mac, laptop, there }
    }

    fn serve(&self, flags: &[&str]) -> Server {
        let project = ["--project", self.there.to_str().unwrap()];
        self.laptop.serve_with(&[&project, flags].concat())
    }
}

fn git(world: &World, folder: &Path, args: &[&str]) {
    let mut git = world.program("git");
    git.args(["-c", "user.name=test", "-c", "user.email=test@example.invalid"]);
    git.args(["-c", "protocol.file.allow=always"]);
    Output::of(git.args(args).current_dir(folder), "").exits(0);
}

fn commit(world: &World, folder: &Path) {
    git(world, folder, &["add", "."]);
    git(world, folder, &["commit", "--message", "Change"]);
}

fn build(server: &Server) -> Reply {
    server.call("build", json!({}))
}

#[test]
#[ignore = "needs git and sshd"]
fn tools_pictures_and_resources_come_from_the_mac() {
    let pair = Pair::new();
    let server = pair.serve(&["--host", "mini", "--allow-exec", "printf"]);
    let project = pair.there.join("Shop.xcodeproj").display().to_string();
    build(&server).passed().has(project).has("on mini").has("Same code as");
    server.call("test", json!({})).passed().has("on mini");
    server.call("status", json!({})).ok().has("mini");
    let printf = json!({"command": ["printf", "[%s]", AWKWARD]});
    server.call("exec", printf).ok().has(format!("[{AWKWARD}]"));
    let preview = json!({"sourceFilePath": "Shop/CartView.swift"});
    assert!(server.call("render_preview", preview).passed().picture().width() > 0);
    let devices = server.request("resources/read", json!({"uri": "simulator://devices"}));
    assert!(devices.to_string().contains("iPhone"), "{devices}");
    wait_until("Apple's tools are listed", || {
        server.tools().iter().any(|tool| tool["name"] == "BuildProject")
    });
    assert!(pair.laptop.launches("").is_empty());
}

#[test]
#[ignore = "needs git and sshd"]
fn a_pass_of_different_code_is_unverified() {
    let pair = Pair::new();
    let Pair { mac, laptop, there, .. } = &pair;
    let server = pair.serve(&["--host", "mini"]);
    laptop.write("build.log", "ignored");
    mac.write(there.join("Shop.xcodeproj/xcuserdata/state"), "left by Xcode");
    build(&server).passed();

    let new = "Shop/It's \"new\" é.swift";
    laptop.write(new, "new");
    laptop.write("Shop/CartView.swift", "edited");
    let differs = || build(&server).unverified().has("2 files").has(new).has("Shop/CartView.swift");
    differs().has("Both are at");
    commit(laptop, &laptop.shop);
    differs().has("The Mac is at");

    // As after `rsync`: the same files at another commit.
    mac.write(there.join(new), "new");
    mac.write(there.join("Shop/CartView.swift"), "edited");
    mac.write(there.join(".git/info/exclude"), "It*\n");
    build(&server).passed();
    std::fs::remove_file(there.join(".git/info/exclude")).unwrap();
    std::fs::remove_file(laptop.shop.join(new)).unwrap();
    build(&server).unverified().has("1 file").has(new);
    mac.set(json!({"project": {"diagnostics": [{"message": "broken"}]}}));
    build(&server).failed().has(new);
}

#[test]
#[ignore = "needs git and sshd"]
fn a_command_is_compared_by_the_project_that_it_names() {
    let pair = Pair::new();
    let Pair { mac, there, .. } = &pair;
    git(mac, &mac.root, &["clone", there.to_str().unwrap(), "Other"]);
    let (server, other) = (pair.serve(&["--host", "mini"]), mac.root.join("Other/Shop.xcodeproj"));
    let command = json!({"command": ["xcodebuild", "-project", other, "-scheme", "Shop", "build"]});
    server.call("exec", command.clone()).passed();
    mac.write(other.with_file_name("Shop/CartView.swift"), "edited");
    server.call("exec", command).unverified().has("Shop/CartView.swift");
}

#[test]
#[ignore = "needs git and sshd"]
fn defaults_from_variables_and_saved_ones_hold_on_the_mac() {
    let pair = Pair::new();
    let mut command = pair.laptop.command(&["--host", "mini", "--project"]);
    command.arg(&pair.there).env("XCODEBUILDMCP_SCHEME", "ShopKit");
    let server = Server::start_from(command.env("XCPROOF_BUNDLE_ID", "it's $(a) \"b\""));
    build(&server).passed().has("scheme ShopKit");
    server.call("session_show_defaults", json!({})).has("it's $(a)");
    server.call("session_set_defaults", json!({"scheme": "Shop", "persist": true})).ok();
    build(&server).passed().has("scheme Shop ");
}

#[test]
#[ignore = "needs git and sshd"]
fn changes_that_git_status_hides_still_count() {
    let pair = Pair::new();
    let Pair { mac, laptop, there, .. } = &pair;
    let kit = mac.write(mac.root.join("Kit/Kit.swift"), "kit");
    let kit = kit.parent().unwrap();
    git(mac, kit, &["init"]);
    commit(mac, kit);
    git(mac, there, &["submodule", "add", kit.to_str().unwrap(), "Kit"]);
    commit(mac, there);
    git(laptop, &laptop.shop, &["pull"]);
    let server = pair.serve(&["--host", "mini"]);
    build(&server).passed();

    mac.write(there.join("Kit/Kit.swift"), "edited");
    git(mac, there, &["update-index", "--assume-unchanged", "Shop/CartView.swift"]);
    mac.write(there.join("Shop/CartView.swift"), "edited");
    build(&server).unverified().has("Kit/Kit.swift, Shop/CartView.swift");
}

#[test]
#[ignore = "needs git and sshd"]
fn the_comparison_needs_a_checkout_here_and_then_one_there() {
    let pair = Pair::new();
    std::fs::remove_dir_all(pair.there.join(".git")).unwrap();
    build(&pair.serve(&["--host", "mini"])).unverified().has("no Git checkout");
    std::fs::remove_dir_all(pair.laptop.shop.join(".git")).unwrap();
    build(&pair.serve(&["--host", "mini"])).passed().lacks("Same code");
}

#[test]
#[ignore = "needs git and sshd"]
fn a_repository_without_the_app_is_not_compared() {
    let pair = Pair::new();
    let laptop = &pair.laptop;
    std::fs::remove_dir_all(&laptop.shop).unwrap();
    laptop.write("server.py", "print()");
    git(laptop, &laptop.shop, &["init"]);
    let server = pair.serve(&["--host", "mini"]);
    build(&server).passed().has("Not compared");
    laptop.write("App.swift", "another app");
    build(&server).unverified().has("App.swift");
}

#[test]
#[ignore = "needs git and sshd"]
fn a_verdict_through_wait_is_compared_too() {
    let pair = Pair::new();
    let server = pair.serve(&["--host", "mini", "--reply-within", "0.2"]);
    let edit = |text: &str| pair.mac.write(pair.there.join("Shop/CartView.swift"), text);
    for (round, cause) in ["changed during the job", "code differs"].into_iter().enumerate() {
        pair.mac.hold("BuildProject");
        build(&server).running().has("mini");
        pair.mac.await_calls("BuildProject", round + 1);
        // The second edit comes too late to make the build one of the laptop's code.
        edit(&[String::new(), pair.laptop.read("Shop/CartView.swift")][round]);
        pair.mac.release("BuildProject");
        server
            .await_verdict(json!({}))
            .unverified()
            .has(cause)
            .has("Shop/CartView.swift")
            .has("on mini");
    }
}

#[test]
#[ignore = "needs git and sshd"]
fn a_queued_job_is_compared_with_the_checkout_of_its_own_call() {
    let pair = Pair::new();
    let Pair { mac, laptop, .. } = &pair;
    let server = pair.serve(&["--host", "mini", "--reply-within", "0.2", "--backend", "cli"]);
    mac.hold("xcodebuild build");
    build(&server).running();
    mac.await_launch("xcodebuild build");
    let original = laptop.read("Shop/CartView.swift");
    laptop.write("Shop/CartView.swift", "edited");
    server.call("test", json!({})).running();
    laptop.write("Shop/CartView.swift", original);
    server.call("build", json!({"configuration": "Release"})).running();
    mac.release("xcodebuild build");
    server.await_verdict(json!({"job": 2})).unverified().has("Shop/CartView.swift");
    server.await_verdict(json!({"job": 3})).passed();
}

#[test]
#[ignore = "needs git and sshd"]
fn each_failure_to_connect_names_its_cause() {
    let pair = Pair::new();
    for (host, cause) in [
        ("closed", "unreachable"),
        ("stranger", "host key is unknown"),
        ("wrong-key", "refused the key"),
        ("local", "has no Xcode"),
    ] {
        let server = pair.serve(&["--host", host]);
        assert!(server.tools().iter().any(|tool| tool["name"] == "build"));
        build(&server).error().has(host).has(cause);
    }
    let server = pair.serve(&["--host", "mini"]);
    pair.sshd.uninstall();
    build(&server).error().has("xcproof is not installed");
}

#[test]
#[ignore = "needs git and sshd"]
fn the_first_reachable_host_is_used() {
    let pair = Pair::new();
    let hosts = ["--host", "local", "--host", "closed", "--host", "mini"];
    build(&pair.serve(&hosts)).passed().has("on mini");
    pair.laptop.set(json!({"faults": null}));
    build(&pair.laptop.serve_with(&hosts)).passed().has("on local");
}

#[test]
#[ignore = "needs git and sshd"]
fn a_dropped_connection_fails_the_call_and_the_next_one_reconnects() {
    let pair = Pair::new();
    let server = pair.serve(&["--host", "mini", "--backend", "cli"]);
    server.call("session_set_defaults", json!({"scheme": "ShopKit"})).ok();
    build(&server).passed();
    pair.mac.hold("xcodebuild build");
    let pending = server.start("build", json!({}));
    wait_until("it builds", || pair.mac.launches("xcodebuild build").len() == 2);
    signal(pair.sshd.last_client(), Signal::KILL);
    server.finish(pending).error().has("connection to mini was lost");
    let orphan = pair.mac.launches("xcodebuild build")[1].pid;
    wait_until("the Mac stops the build", || !is_alive(orphan));
    assert_ne!(server.call("wait", json!({})).verdict(), Some("PASSED"));

    pair.mac.release("xcodebuild build");
    build(&server).passed().has("scheme ShopKit");
    assert_eq!(pair.mac.launches("xcodebuild build").len(), 3);
}

#[test]
#[ignore = "needs git and sshd"]
fn progress_and_cancellation_cross_and_nothing_is_left_behind() {
    let pair = Pair::new();
    let mut server = pair.serve(&["--host", "mini", "--backend", "cli"]);
    pair.mac.hold("xcodebuild build");
    let params = json!({"name": "build", "arguments": {}, "_meta": {"progressToken": "p"}});
    server.send(&json!({"jsonrpc": "2.0", "id": 900, "method": "tools/call", "params": params}));
    let build = pair.mac.await_launch("xcodebuild build").pid;
    server.await_message("progress", |message| message["params"]["progressToken"] == "p");
    server.cancel(900);
    wait_until("the Mac stops the build", || !is_alive(build));
    server.close_stdin();
    assert!(server.await_exit().success());
    wait_until("ssh ends", || !is_alive(pair.sshd.last_client()));
}

#[test]
#[ignore = "needs git and sshd"]
fn the_clients_root_is_the_checkout_that_is_compared() {
    let pair = Pair::new();
    pair.laptop.write("Shop/CartView.swift", "edited");
    let project = pair.there.to_str().unwrap();
    let mut command = pair.laptop.command(&["--host", "mini", "--project", project]);
    let server = Server::spawn(command.current_dir(&pair.laptop.home));
    // In this protocol the server asks for roots by its reply, and every result has a type.
    let mut call = json!({"name": "build", "arguments": {}, "_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {"roots": {}},
    }});
    let question = server.request("tools/call", call.clone());
    assert_eq!(question["result"]["resultType"], "input_required", "{question}");
    let uri = format!("file://{}", pair.laptop.shop.display());
    call["inputResponses"] = json!({"roots": {"roots": [{"uri": uri}]}});
    let reply = Reply::new(server.request("tools/call", call));
    assert_eq!(reply.result["resultType"], "complete");
    reply.unverified().has("Shop/CartView.swift");
}

#[test]
fn a_host_name_is_never_an_option() {
    let output = World::new().run(&["--host=-V"]).exits(2);
    assert!(output.stderr.contains("`-V` is no host name"), "{output:?}");
}
