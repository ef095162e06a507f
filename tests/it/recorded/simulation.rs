//! Holds the simulated Xcode to Apple's schemas, since every other test trusts it.

use super::TOOL_LISTS;
use crate::support::*;

#[test]
#[ignore = "needs ../shared"]
fn replies_fit_apples_schemas() {
    let folder = shared("xcode/bridge");
    let failing = json!({"outcomes": {"ShopTests/CartTests/testTotal()": "failed"}});
    let broken = json!({"diagnostics": [
        {"file": "Shop/Cart.swift", "line": 3, "message": "expected type"},
        {"message": "No profiles were found"},
    ]});
    for (file, xcode) in TOOL_LISTS {
        let list = read_json(folder.join(file));
        let world = World::with(json!({"xcode": xcode, "project": {"generatedWarnings": 2}}));
        let bridge = Server::start_from(world.program("xcrun").arg("mcpbridge"));
        for project in [&json!({}), &failing, &broken] {
            world.set(json!({"project": project}));
            for tool in bridge.tools() {
                let name = tool["name"].as_str().unwrap();
                let mut tools = list["tools"].as_array().unwrap().iter();
                let Some(real) = tools.find(|real| real["name"] == name) else {
                    assert_eq!(name, "XcodePolishPixels", "{file} lacks it");
                    continue;
                };
                assert_declared(&tool["inputSchema"]["properties"], &real["inputSchema"], name, 0);
                let reply = bridge.call(name, arguments(&world, &bridge, &tool));
                if reply.is_error {
                    assert!(project == &broken, "{name} on {xcode}: {}", reply.text);
                    continue;
                }
                let payload = &reply.result["structuredContent"];
                if let Err(error) = jsonschema::validate(&real["outputSchema"], payload) {
                    panic!("{name} on {xcode}: {error}");
                }
                assert_declared(payload, &real["outputSchema"], name, usize::MAX);
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn bundles_fit_apples_schema() {
    let path = shared("xcode/xcresulttool/schema/tests-xcode27beta.json");
    let mut schema = read_json(&path);
    schema["$ref"] = json!("#/$defs/Tests");
    let outcomes = ["passed", "failed", "crashed", "skipped", "expectedFailure", "flaky"];
    let tests = outcomes
        .map(|outcome| json!({"id": format!("ShopTests/A/{outcome}()"), "outcome": outcome}));
    let world = World::with(json!({"project": {"tests": tests}}));
    let xcrun = |line: &str| Output::of(world.program("xcrun").args(line.split(' ')), "");
    xcrun("xcodebuild test -scheme Shop -resultBundlePath a.xcresult").exits(65);
    let tree =
        xcrun("xcresulttool get test-results tests --path a.xcresult").has("A/flaky()").json();
    jsonschema::validate(&schema, &tree).unwrap();
}

fn arguments(world: &World, bridge: &Server, tool: &Value) -> Value {
    let opened = bridge.call("XcodeOpenWorkspace", json!({"path": world.project()}));
    let windows = bridge.call("XcodeListWindows", json!({})).text;
    let tab = windows.split([' ', ',']).find(|word| word.starts_with("windowtab"));
    let mut arguments = json!({
        "workspaceIdentifier": opened.result["structuredContent"]["workspaceIdentifier"],
        "tabIdentifier": tab,
        "deviceIdentifier": "iPhone 17 Pro",
        "displayTitle": "iPad Air",
        "filePath": "Shop/Shop/Cart.swift",
        "interactSessionKey": "key",
        "interactionSessionKey": "key",
        "query": "List",
        "schemeName": "Shop",
        "sessionIdentifier": "key",
        "severity": "warning",
        "sourceFilePath": "Shop/Shop/CartView.swift",
        "testPlanName": "Full",
        "tests": [{"targetName": "ShopTests", "testIdentifier": "CartTests"}],
    });
    // A session can be started only under a new key, and used only once it is open.
    let starts_session = tool["name"].as_str().unwrap().starts_with("DeviceInteractionStart");
    let sessions = if starts_session { json!({}) } else { json!({"key": "any device"}) };
    world.write(world.root.join("xcode/sessions.json"), sessions.to_string());
    if tool["name"] == "XcodeOpenWorkspace" {
        arguments["path"] = json!(world.project());
    }
    arguments
}

/// Apple's schemas allow any extra field, so an invented one needs its own check.
fn assert_declared(value: &Value, schema: &Value, tool: &str, depth: usize) {
    for item in value.as_array().into_iter().flatten() {
        assert_declared(item, &schema["items"], tool, depth);
    }
    if let (Some(fields), Some(declared)) = (value.as_object(), schema["properties"].as_object()) {
        for (name, field) in fields {
            assert!(declared.contains_key(name), "{tool} has no field `{name}`");
            if depth > 0 {
                assert_declared(field, &declared[name], tool, depth - 1);
            }
        }
    }
}
