//! Each recorded reply of the real bridge, replayed to the product with its meaning asserted.

use std::fs;
use std::path::Path;

use super::json_files;
use crate::support::scenarios::*;
use crate::support::*;

const FOLDER: &str = "xcode/bridge/responses";

/// Defines a test for each file, and one that fails for a file that has none.
macro_rules! replies {
    ($($test:ident: $file:literal => |$replay:ident| $check:expr;)*) => {
        $(#[test]
        #[ignore = "needs ../shared"]
        fn $test() {
            let folder = shared(FOLDER);
            let $replay = Replay::new(&folder.join(concat!($file, ".json")));
            $check;
        })*

        #[test]
        #[ignore = "needs ../shared"]
        fn every_reply_has_a_test() {
            let folder = shared(FOLDER);
            assert_eq!(json_files(&folder), [$(concat!($file, ".json").to_owned()),*].into());
        }
    };
}

replies! {
    compile_error_is_placed: "BuildProject.compile-error" => |replay| {
        replay.forward().error();
        replay.build().failed().has("MacroProbe.swift:13").has("Cannot convert value")
    };
    signing_error: "BuildProject.signing-error" => |replay| replay.build().failed().has("No Accounts").has("No profiles");
    build_succeeded: "BuildProject.succeeded" => |replay| {
        replay.forward().ok();
        replay.build().passed()
    };
    clean_build_log: "GetBuildLog.clean" => |replay| replay.test().passed();
    build_log_errors: "GetBuildLog.errors.schema-only" => |replay| {
        replay.world.set(fault("RunAllTests", json!({"error": "Build action failed. Inspect build logs."})));
        replay.test().failed().has("MacroProbe.swift:13").has("Cannot convert value")
    };
    empty_console: "GetConsoleOutput.empty" => |replay| replay.call("run", json!({})).passed();
    test_list: "GetTestList.ok" => |replay| replay.list("tests").has("example()").has("testLaunchPerformance()");
    success_false: "GetTopCrashIssues.success-false" => |replay| replay.forward().error().has("bundle_id");

    preview_build_failed: "RenderPreview.build-failed" => |replay| replay.preview(None).failed().has("App.swift:9:8").has("SomeModule");
    preview_file_not_found: "RenderPreview.file-not-found" => |replay| replay.preview(None).error().has("ContentView.swift");
    preview_26_3: "RenderPreview.ok.26.3" => |replay| replay.on("26.3").preview(Some(1)).passed().picture();
    preview_27_0: "RenderPreview.ok.27.0" => |replay| replay.on("27").preview(Some(200)).passed().has("iPhone 18 Pro").picture();
    preview_27_2: "RenderPreview.ok.27.2.schema-only" => |replay| replay.preview(Some(20)).passed().has("PM.png").picture();
    preview_packages_loading: "RenderPreview.packages-loading" => |replay| {
        replay.world.set(fault("RenderPreview", json!({"times": 1})));
        replay.preview(None).passed()
    };

    all_skipped: "RunAllTests.all-skipped" => |replay| replay.with_bundle().test().unverified().has("testLogin()");
    tests_build_failed: "RunAllTests.build-failed" => |replay| replay.test().failed().mentions(&["build"]);
    tests_failed: "RunAllTests.failed" => |replay| {
        replay.forward().error();
        replay.test().failed().has("3 failed").has("PlainTests.swift:5").has("strings join left to right")
    };
    host_crashed: "RunAllTests.host-crashed" => |replay| {
        replay.forward().error();
        replay.world.write(replay.payload()["fullConsoleLogsPath"].as_str().unwrap(), "App.swift:7: Fatal error: no API key\n");
        replay.test().error().has("no API key")
    };
    tests_passed: "RunAllTests.passed" => |replay| {
        replay.test().unverified();
        replay.world.set(json!({"bridge": {"restarts": 1}}));
        replay.with_bundle().test().passed().has("5 passed")
    };
    already_running: "RunSomeTests.already-running" => |replay| replay.test_only("AppTests/example()").error().has("already");
    test_not_found: "RunSomeTests.not-found" => |replay| {
        // Xcode lists the test, and still does not find it to run.
        replay.world.set(json!({"project": {"tests": [{"id": "AppTests/Missing/testNothing()"}]}}));
        let tests = ["AppTests/Missing/testNothing()"];
        replay.call("test", json!({"tests": tests, "backend": "xcode"})).error().has("testNothing()")
    };
    some_passed: "RunSomeTests.passed" => |replay| replay.with_bundle().test_only("AppTests/example()").passed();
    stale_pass: "RunSomeTests.stale-pass-after-failed-build" => |replay| replay.on("26.3").test_only("AppTests").unverified();

    project_ran: "RunProject.ok" => |replay| {
        // The recorded process has to exist here.
        let mut payload = replay.payload().clone();
        payload["processIdentifier"] = json!(std::process::id());
        replay.world.replace_fault("RunProject", json!({"amend": payload}));
        replay.call("run", json!({})).passed()
    };
    project_stopped: "StopProject.ok" => |replay| replay.forward().ok();
    workspace_closed: "XcodeCloseWorkspace.ok" => |replay| {
        replay.world.set(json!({"bridge": {"headless": [replay.world.root.join("App/App.xcodeproj")]}}));
        replay.forward().ok()
    };
    glob: "XcodeGlob.ok" => |replay| replay.preview(None).passed();
    no_navigator_issues: "XcodeListNavigatorIssues.empty" => |replay| {
        replay.world.set(compile_error());
        replay.on("26.3").build().failed().has("'totl'")
    };
    destinations: "XcodeListRunDestinations.ok" => |replay| replay.list("destinations").has("iPhone 16 Pro (18.6");
    schemes: "XcodeListSchemes.ok" => |replay| replay.list("schemes").has("App").lacks("MacroProbe");
    plans: "XcodeListTestPlans.ok" => |replay| replay.list("plans").has("App").lacks("Other");

    windows_as_text: "XcodeListWindows.no-structured-content" => |replay| replay.on("26.3").assert_builds_in("windowtab1");
    two_windows: "XcodeListWindows.two" => |replay| replay.on("26.3").assert_builds_in("windowtab1");
    no_workspaces: "XcodeListWorkspaces.none" => |replay| {
        replay.build().passed();
        assert!(!replay.world.calls("XcodeOpenWorkspace").is_empty())
    };
    one_workspace: "XcodeListWorkspaces.one" => |replay| replay.assert_builds_in("workspace-N1Tr3v84f8");
    listed_twice: "XcodeListWorkspaces.window-and-headless" => |replay| replay.assert_builds_in("workspace-N1Tr3v84f8");
    approval_pending: "XcodeOpenWorkspace.approval-pending" => |replay| replay.build().error().has("mcp-server").has("\"cli\"");
    package_opened: "XcodeOpenWorkspace.package-folder" => |replay| {
        replay.world.write(replay.world.root.join("App/Package.swift"), "");
        fs::remove_dir_all(replay.world.root.join("App/App.xcodeproj")).unwrap();
        replay.assert_builds_in("workspace-N1Tr3v84f8")
    };
    cannot_be_opened: "XcodeOpenWorkspace.package-swift" => |replay| replay.call("build", json!({"backend": "xcode"})).error().has("cannot be opened");
    project_opened: "XcodeOpenWorkspace.project" => |replay| replay.assert_builds_in("workspace-N1Tr3v84f8");

    destination_switched: "XcodeSwitchRunDestination.ok" => |replay| replay.switching().call("build", json!({"destination": "iPhone 17"})).passed();
    scheme_without_plan: "XcodeSwitchScheme.no-test-plan" => |replay| replay.switching().call("build", json!({"schemeName": "MacroProbe"})).passed();
    scheme_with_plan: "XcodeSwitchScheme.with-test-plan" => |replay| {
        replay.world.set(json!({"project": {"schemes": [{"name": "MacroProbe"}, scheme("App", &["App"])]}}));
        replay.switching().call("build", json!({"schemeName": "App"})).passed()
    };
    plan_switched: "XcodeSwitchTestPlan.ok" => |replay| {
        replay.world.set(json!({"project": {"schemes": [scheme("App", &["Other", "App"])]}}));
        replay.switching().call("test", json!({"testPlanName": "App"})).passed()
    };

    invalid_tab: "any-tool.invalid-tab" => |replay| replay.on("26.3").build().error().has("tabIdentifier");
    missing_argument: "any-tool.missing-argument" => |replay| replay.build().error().has("missing");
    not_approved: "any-tool.not-approved" => |replay| replay.build().error().has("approve").has("\"cli\"");
    not_enabled: "any-tool.not-enabled" => |replay| replay.build().error().has("not enabled");
    unknown_workspace: "any-tool.unknown-workspace" => |replay| replay.build().error().has("workspace");
    workspace_required: "any-tool.workspace-required" => |replay| replay.build().error().has("workspaceIdentifier");

    old_handshake: "initialize.26.3-rc.2024-11-05" => |replay| replay.on("26.3").build().passed().has("via Xcode");
    handshake: "initialize.27.2" => |replay| replay.build().passed().has("via Xcode");
    service_status: "mcp-server-status.enabled" => |replay| {
        replay.world.set(fault(&replay.call, json!({"stdout": replay.result.to_string(), "exit": 0})));
        replay.world.run(&["doctor"]).has("enabled and running").has("allow-folder")
    };
    no_resources: "unknown-method.resources-list" => |replay| replay.assert_never_asked();
    no_discovery: "unknown-method.server-discover" => |replay| replay.assert_never_asked();
}

/// A project named `App`, as in the recordings, whose Xcode gives one recorded reply.
struct Replay {
    world: World,
    /// The tool or method that gives the reply.
    call: String,
    result: Value,
}

impl Replay {
    fn new(file: &Path) -> Self {
        let world = World::new();
        let app = world.root.join("App");
        world.write(app.join("App.xcodeproj/project.pbxproj"), "");
        let mut text = read_json(file).to_string();
        for (theirs, ours) in [
            ("/Users/dev/App", &app),
            ("/Users/dev/MacroProbe", &app),
            ("/var/folders/xx/T", &world.root.join("tmp")),
        ] {
            let ours = ours.to_str().unwrap();
            text = text.replace(theirs, ours).replace(&theirs.replace('/', r"\\/"), ours);
        }
        let recording: Value = serde_json::from_str(&text).unwrap();
        let method = recording["method"].as_str().unwrap();
        let any_tool = (method == "tools/call").then_some("BuildProject");
        let call = recording["tool"].as_str().or(any_tool).unwrap_or(method).to_owned();
        let result = recording["result"].clone();
        world.set(json!({
            "bridge": {"toolsFile": shared("xcode/bridge/tools-27.2.json")},
            "faults": {&call: {"result": result}},
            "project": {
                "path": app.join("App.xcodeproj"),
                "schemes": [scheme("App", &["App", "Other"]), {"name": "MacroProbe"}],
                "destinations": (["My Mac", "iPhone 17"].map(|name| json!({"name": name, "platform": "macOS"}))),
                "tests": [{"id": "AppTests/AppTests/example()"}],
            },
        }));
        Self { world, call, result }
    }

    fn payload(&self) -> &Value {
        &self.result["structuredContent"]
    }

    fn on(self, xcode: &str) -> Self {
        self.world.set(json!({"xcode": xcode, "bridge": {"toolsFile": null}}));
        self
    }

    /// Lets the simulated Xcode make the switch too, so that reading it back agrees.
    fn switching(self) -> Self {
        self.world.replace_fault(&self.call, json!({"amend": self.payload(), "times": 1}));
        self
    }

    /// Lets the simulated Xcode run the recorded tests too, so that they leave a bundle.
    fn with_bundle(self) -> Self {
        let mut payload = self.payload().clone();
        payload.as_object_mut().unwrap().remove("xcresultBundlePath");
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let rows = payload["results"].as_array().unwrap();
        let tests = rows.iter().map(|row| {
            let id = format!("{}/{}", text(&row["targetName"]), text(&row["identifier"]));
            json!({"id": id, "outcome": text(&row["state"]).to_lowercase()})
        });
        let targets = Vec::from_iter(rows.iter().map(|row| &row["targetName"]));
        let plan = json!({"name": payload["activeTestPlanName"], "targets": targets});
        let scheme = json!({"name": payload["schemeName"], "plans": [plan]});
        self.world.set(json!({"project": {"schemes": [scheme], "tests": Vec::from_iter(tests)}}));
        self.world.replace_fault(&self.call, json!({"amend": payload}));
        self
    }

    #[track_caller]
    fn call(&self, tool: &str, arguments: Value) -> Reply {
        let reply = self.serve().call(tool, arguments);
        assert!(
            !self.world.calls(&self.call).is_empty(),
            "{} was never asked:\n{}",
            self.call,
            reply.text
        );
        reply
    }

    fn serve(&self) -> Server {
        self.world.serve_in(self.world.root.join("App"), &[])
    }

    fn build(&self) -> Reply {
        self.call("build", json!({}))
    }

    fn test(&self) -> Reply {
        self.call("test", json!({}))
    }

    fn test_only(&self, identifier: &str) -> Reply {
        self.call(
            "test",
            json!({"tests": [{"targetName": "AppTests", "testIdentifier": identifier}]}),
        )
    }

    fn list(&self, what: &str) -> Reply {
        self.call("status", json!({"list": what})).ok()
    }

    /// With a line, puts the preview and the snapshot where the recording says they are.
    fn preview(&self, line: Option<usize>) -> Reply {
        let source = "\n".repeat(line.unwrap_or(1) - 1) + "#Preview {\n    ContentView()\n}\n";
        self.world.write(self.world.root.join("App/App/ContentView.swift"), source);
        if line.is_some() {
            let path = self.payload()["previewSnapshotPath"].as_str();
            let path =
                self.world.write(path.or(self.payload()["snapshot"]["path"].as_str()).unwrap(), "");
            image::RgbaImage::from_fn(40, 80, |x, y| [x as u8 * 6, y as u8 * 3, 0, 255].into())
                .save(path)
                .unwrap();
        }
        self.call("render_preview", json!({"sourceFilePath": "ContentView.swift"}))
    }

    /// Calls Apple's tool through the product, which must keep its structured content.
    fn forward(&self) -> Reply {
        let arguments = json!({"workspaceIdentifier": self.world.root.join("App/App.xcodeproj")});
        let reply = self.call(&self.call, arguments);
        assert_eq!(&reply.result["structuredContent"], self.payload());
        reply
    }

    /// The recorded identifier is new to the simulated Xcode, so every other answer is scripted.
    fn assert_builds_in(&self, identifier: &str) {
        let payload = json!({
            "activeSchemeName": "App", "activeDestinationDisplayTitle": "My Mac", "schemeName": "App",
            "buildResult": "The project built successfully.", "errors": [],
        });
        let result = json!({"content": [{"type": "text", "text": payload.to_string()}]});
        self.world.set(fault("tools/call", json!({"result": result})));
        if self.call != "XcodeListWorkspaces" {
            self.world.set(fault("XcodeListWorkspaces", json!({})));
        }
        self.build().passed().has("via Xcode");
        assert!(self.world.calls("BuildProject")[0].to_string().contains(identifier));
    }

    /// The bridge answers methods it lacks with a success, so they must be ours to answer.
    fn assert_never_asked(&self) {
        let server = self.serve();
        server.call("build", json!({})).passed();
        assert!(server.request(&self.call, json!({}))["result"]["isError"].is_null());
        assert!(self.world.calls(&self.call).is_empty());
    }
}

fn scheme(name: &str, plans: &[&str]) -> Value {
    let plans = plans.iter().map(|plan| json!({"name": plan, "targets": ["AppTests"]}));
    json!({"name": name, "plans": Vec::from_iter(plans)})
}
