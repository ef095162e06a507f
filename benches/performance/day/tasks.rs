//! Each task by the shortest sequence that the server's documentation allows. The agent already
//! knows the names of tools and arguments. Reading and editing the source is the same for both, so
//! it is not counted.

use super::agent::Agent;
use crate::support::scenarios::{compile_error, outcome};
use crate::support::{Value, json};
use crate::workload::{self, EMAIL, PASSWORD};

const CRASH: &str = "Shop/Cart.swift:9: Fatal error: Index out of range";
const GREETING: &str = "2 orders are waiting";

pub struct Task {
    pub name: &'static str,
    pub with_xcproof: fn(&mut Agent),
    pub with_xcodebuildmcp: Option<fn(&mut Agent)>,
}

pub const ALL: [Task; 6] = [
    Task {
        name: "Fix a compile error",
        with_xcproof: |agent| fix_compile_error(agent, "build", "PASSED"),
        with_xcodebuildmcp: Some(|agent| fix_compile_error(agent, "build_sim", "Build succeeded")),
    },
    Task {
        name: "Fix a test and run it again",
        with_xcproof: |agent| fix_test(agent, "test", json!({"onlyFailed": true}), "1 passed"),
        with_xcodebuildmcp: Some(|agent| {
            let only = json!({"extraArgs": ["-only-testing:ShopTests/CartTests/testTotal"]});
            fix_test(agent, "test_sim", only, "1 test passed");
        }),
    },
    Task { name: "Check a preview", with_xcproof: preview, with_xcodebuildmcp: Some(peer_preview) },
    Task {
        name: "Launch, log in, check a screen",
        with_xcproof: log_in,
        with_xcodebuildmcp: Some(peer_log_in),
    },
    Task {
        name: "Find why the app crashed",
        with_xcproof: explain_crash,
        with_xcodebuildmcp: Some(peer_explain_crash),
    },
    // XcodeBuildMCP reads only coverage from a result bundle that it did not make.
    Task { name: "Read a failed CI run", with_xcproof: read_ci_run, with_xcodebuildmcp: None },
];

/// The description of `session_show_defaults` requires it before the first build.
pub fn start_peer(agent: &mut Agent) {
    agent.list_tools();
    agent.call("session_show_defaults", json!({})).ok().has("scheme: Shop");
}

fn fix_compile_error(agent: &mut Agent, tool: &str, success: &str) {
    agent.world.set(compile_error());
    agent.call(tool, json!({})).error().has("find 'totl'").has("CartView.swift:11");
    agent.world.set(json!({"project": {"diagnostics": null}}));
    agent.call(tool, json!({})).ok().has(success);
}

fn fix_test(agent: &mut Agent, tool: &str, only_that_test: Value, success: &str) {
    agent.world.set(outcome("failed"));
    agent.call(tool, json!({})).error().has("is not equal to").has("CartTests.swift:12");
    agent.world.set(json!({"project": {"outcomes": null}}));
    agent.call(tool, only_that_test).ok().has(success);
}

fn preview(agent: &mut Agent) {
    agent.call("render_preview", json!({"sourceFilePath": "CartView"})).passed().picture();
}

/// XcodeBuildMCP saves each answer of Xcode's in a file, and Xcode needs the window's identifier.
fn peer_preview(agent: &mut Agent) {
    let mut ask_xcode = |tool: &str, arguments: Value| {
        let call = json!({"remoteTool": tool, "arguments": arguments});
        let reply = agent.call("xcode_ide_call_tool", call).ok();
        let saved = agent.read_artifact(&reply, "rawResponseJsonPath");
        serde_json::from_str::<Value>(&saved).unwrap()["response"]["structuredContent"].take()
    };
    assert!(ask_xcode("XcodeListWindows", json!({})).to_string().contains("windowtab1"));
    let file = json!({"tabIdentifier": "windowtab1", "sourceFilePath": "Shop/Shop/CartView.swift"});
    let rendered = ask_xcode("RenderPreview", file);
    agent.view_picture(rendered["previewSnapshotPath"].as_str().unwrap());
}

fn log_in(agent: &mut Agent) {
    agent.call("run", json!({"steps": workload::login_steps()})).passed().has(GREETING);
}

/// The last reply's structured content shows the new screen, which saves a second snapshot.
fn peer_log_in(agent: &mut Agent) {
    agent.call("build_run_sim", json!({})).ok().has("Build & Run complete");
    agent.call("snapshot_ui", json!({})).ok().has("e3|typeText").has("e4|typeText");
    agent.call("type_text", json!({"elementRef": "e3", "text": EMAIL})).ok();
    agent.call("type_text", json!({"elementRef": "e4", "text": PASSWORD})).ok();
    let tapped = agent.call("tap", json!({"elementRef": "e5"})).ok();
    assert!(tapped.result.to_string().contains(GREETING), "{}", tapped.result);
}

fn explain_crash(agent: &mut Agent) {
    agent.world.set(json!({"app": {"crash": CRASH}}));
    let (place, message) = CRASH.split_once(' ').unwrap();
    agent.call("run", json!({})).failed().has(place).has(message);
}

/// XcodeBuildMCP reports a launch, and names the file that the app's console goes to.
fn peer_explain_crash(agent: &mut Agent) {
    agent.world.set(json!({"app": {"crash": CRASH}}));
    let console = format!("Shop started\n{CRASH}\n");
    agent.world.replace_fault("simctl launch --console-pty", json!({"stdout": console}));
    let reply = agent.call("build_run_sim", json!({})).ok();
    assert!(agent.read_artifact(&reply, "runtimeLogPath").contains(CRASH));
}

fn read_ci_run(agent: &mut Agent) {
    let bundle = workload::result_bundle(&agent.world, 100);
    agent.call("inspect", json!({"path": bundle})).failed().has("2 failed").has("50 is not 0");
}
