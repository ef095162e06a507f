//! Apple's real tool lists and replies, from the reference material beside the checkout.

mod replies;
mod simulation;

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::forwarding::{all_tools, find};
use crate::support::*;

/// Each captured tool list, with the simulated Xcode that answers in its manner.
const TOOL_LISTS: [(&str, &str); 5] = [
    ("tools-26.3.json", "26.3"),
    ("tools-26.json", "26.5"),
    ("tools-27-windowed.json", "27-tabs"),
    ("tools-27.json", "27"),
    ("tools-27.2.json", "27.2"),
];
const SELECTORS: [&str; 2] = ["tabIdentifier", "workspaceIdentifier"];

#[test]
#[ignore = "needs ../shared"]
fn every_tool_list_is_known() {
    let folder = shared("xcode/bridge");
    assert_eq!(json_files(&folder), TOOL_LISTS.map(|(file, _)| file.to_owned()).into());
}

#[test]
#[ignore = "needs ../shared"]
fn every_real_tool_is_listed_with_its_schema() {
    let folder = shared("xcode/bridge");
    for (file, xcode) in TOOL_LISTS {
        let world = World::on(xcode, json!({"bridge": {"toolsFile": folder.join(file)}}));
        let listed = all_tools(&world.serve());
        for real in read_json(folder.join(file))["tools"].as_array().unwrap() {
            let tool = find(&listed, real["name"].as_str().unwrap());
            let (ours, theirs) = (&tool["inputSchema"], &real["inputSchema"]);
            assert_eq!(without_selectors(ours), without_selectors(theirs));
            // Closing is the one thing that must not happen to a project nobody named.
            let may_require = real["name"] == "XcodeCloseWorkspace";
            let required = ours["required"].to_string();
            assert!(may_require || !SELECTORS.iter().any(|name| required.contains(name)), "{tool}");
            assert!(
                tool["outputSchema"].is_null() && tool["annotations"]["readOnlyHint"].is_boolean(),
                "{tool}"
            );
            let description = tool["description"].as_str().unwrap();
            assert!(description.contains(real["description"].as_str().unwrap().trim()), "{tool}");
        }
        for writer in ["XcodeWrite", "XcodeUpdate", "XcodeRM", "XcodeMV"] {
            assert_eq!(find(&listed, writer)["annotations"]["destructiveHint"], true, "{writer}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_main_job_sends_only_what_each_real_list_accepts() {
    let folder = shared("xcode/bridge");
    for (file, xcode) in TOOL_LISTS {
        let world = World::on(xcode, json!({"bridge": {"toolsFile": folder.join(file)}}));
        let server = world.serve();
        server.call("test", json!({"tests": ["ShopTests/CartTests"]})).passed().has("via Xcode");
        server
            .call("render_preview", json!({"sourceFilePath": "CartView.swift"}))
            .passed()
            .picture();
        world.set(scenarios::compile_error());
        server
            .call("build", json!({"destination": (xcode >= "27").then_some("iPad Air")}))
            .failed()
            .has("via Xcode");
        server.call("native_tools", json!({})).ok().shorter_than(10_001).has("XcodeGrep");

        let list = read_json(folder.join(file));
        for call in world.calls("tools/call") {
            let tool = find(list["tools"].as_array().unwrap(), call["name"].as_str().unwrap());
            let mut schema = tool["inputSchema"].clone();
            schema["additionalProperties"] = json!(false);
            if let Err(error) = jsonschema::validate(&schema, &call["arguments"]) {
                panic!("{call}: {error}");
            }
        }
    }
}

fn without_selectors(schema: &Value) -> Value {
    let mut schema = schema.clone();
    let mut required = schema["required"].take().as_array().cloned().unwrap_or_default();
    for selector in SELECTORS {
        schema["properties"][selector] = Value::Null;
        required.retain(|name| name != selector);
    }
    schema["required"] = json!(required);
    schema
}

fn json_files(folder: &Path) -> BTreeSet<String> {
    let names = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.ends_with(".json")).collect()
}
