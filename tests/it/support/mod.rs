//! Drives the real binary against the simulated Xcode. `tests/xcode/main.rs` describes scenarios.
//!
//! ```ignore
//! let world = World::with(json!({"project": {"outcomes": {"ShopTests/CartTests/testTotal()": "failed"}}}));
//! world.serve().call("test", json!({})).failed().has("CartTests.swift:12");
//! world.run(&["build"]).exits(0).has("PASSED");
//!
//! world.hold("BuildProject");                     // Xcode's next builds wait
//! let server = world.serve();
//! let build = server.start("build", json!({}));   // does not wait for the reply
//! world.await_calls("BuildProject", 1);
//! world.release("BuildProject");
//! server.finish(build).passed();
//! ```

#![allow(dead_code, unused_imports, reason = "the tests and the demo each use a part")]

mod binaries;
pub mod bundle;
mod client;
mod output;
pub mod scenarios;
pub mod trees;
mod world;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, thread};

pub use binaries::{example, simulated_xcode, xcproof};
pub use client::Server;
pub use output::{Image, Output, Reply};
pub use serde_json::{Value, json};
pub use world::{Launch, World};

/// How long anything may take before a test calls it a hang. Generous, for busy machines.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Every value of the scenario's `xcode`.
pub const XCODES: [&str; 5] = ["26.3", "26.5", "27-tabs", "27", "27.2"];

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < DEADLINE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// A path in the reference material beside the checkout. Mark its test `#[ignore = "needs ../shared"]`.
#[track_caller]
pub fn shared(relative: &str) -> PathBuf {
    let path = repository().join("../shared").join(relative);
    path.canonicalize().unwrap_or_else(|_| panic!("{} is missing", path.display()))
}

/// A real program on `PATH`. Mark its test `#[ignore = "needs PROGRAM"]`.
#[track_caller]
pub fn needs(program: &str) -> PathBuf {
    let folders = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&folders).chain([PathBuf::from("/usr/sbin")]);
    let mut candidates = folders.map(|folder| folder.join(program));
    candidates.find(|path| path.is_file()).unwrap_or_else(|| panic!("{program} is not on PATH"))
}

/// A file that `tests/clients/install` has set up.
#[track_caller]
pub fn installed(relative: &str) -> PathBuf {
    let path = repository().join("target/clients").join(relative);
    assert!(path.exists(), "run tests/clients/install");
    path
}

#[track_caller]
pub fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// False once a process has ended, even if nobody has reaped it yet.
pub fn is_alive(pid: u32) -> bool {
    let process = rustix::process::Pid::from_raw(pid as i32).unwrap();
    if rustix::process::test_kill_process(process).is_err() {
        return false;
    }
    // Only an orphan in a container with no init stays a zombie, so macOS needs no such check.
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"));
    !stat.is_ok_and(|stat| stat.contains(") Z "))
}

pub fn signal(pid: u32, signal: rustix::process::Signal) {
    let process = rustix::process::Pid::from_raw(pid as i32).unwrap();
    let _ = rustix::process::kill_process(process, signal);
}
