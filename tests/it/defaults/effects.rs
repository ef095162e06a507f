//! What each key does to a call, and that a call's own arguments win.

use std::fs;

use super::*;

#[test]
fn defaults_that_the_bridge_can_honour_stay_on_it() {
    for (lines, selected, value) in [
        ("scheme: ShopKit".to_owned(), "scheme", "ShopKit"),
        ("testPlan: Full".to_owned(), "plan", "Full"),
        (
            "simulatorName: iPad Air\nsimulatorPlatform: iOS Simulator".to_owned(),
            "destination",
            "iPad Air",
        ),
        (
            format!("simulatorName: iPad Air\nsimulatorId: {IPHONE_ON_26}"),
            "destination",
            "iPhone 17 Pro (26.5)",
        ),
        (
            "simulatorName: iPhone 17 Pro\nuseLatestOS: true".to_owned(),
            "destination",
            "iPhone 17 Pro (27.0)",
        ),
        ("platform: macOS\narch: arm64".to_owned(), "destination", "My Mac"),
        (
            "configuration: Debug\npreferXcodebuild: false\nextraArgs: []".to_owned(),
            "scheme",
            "Shop",
        ),
    ] {
        let world = with_defaults(&lines);
        world.serve().call("test", json!({})).passed().has("via Xcode");
        assert_eq!(world.selected()[selected], value, "{lines}");
    }
}

#[test]
fn a_default_beyond_the_bridge_sends_auto_to_xcodebuild_and_is_explained_otherwise() {
    for (key, value, argument) in [
        ("configuration", json!("Release"), "-configuration Release"),
        ("derivedDataPath", json!("DD"), "Shop/DD"),
        ("extraArgs", json!(["A=1"]), "A=1"),
        ("arch", json!("x86_64"), "x86_64"),
        ("preferXcodebuild", json!(true), "-scheme Shop"),
    ] {
        let world = World::new();
        let server = world.serve();
        set(&server, json!({key: value})).has("will use xcodebuild");
        build(&server).passed().has(key);
        assert!(last_build(&world).contains(argument), "{}", last_build(&world));
        assert!(world.calls("BuildProject").is_empty());
        server.call("build", json!({"backend": "xcode"})).passed().has("not applied").has(key);
        server
            .call("render_preview", json!({"sourceFilePath": "Shop/CartView.swift"}))
            .passed()
            .has("not applied")
            .has(key);
    }
}

#[test]
fn on_xcode_26_only_a_real_choice_of_scheme_needs_xcodebuild() {
    let world = with_defaults("scheme: Shop");
    world.set(json!({"xcode": "26.5"}));
    let server = world.serve();
    build(&server).passed().has("Xcode 26's bridge cannot select");
    assert!(world.calls("BuildProject").is_empty());

    fs::remove_file(world.project().join("xcshareddata/xcschemes/ShopKit.xcscheme")).unwrap();
    world.write("Shop.xcodeproj/project.pbxproj", "{ objects = {}; }");
    build(&server).passed().has("via Xcode");
}

#[test]
fn a_device_is_built_for_by_its_id() {
    let udid = "00008140-000A1B2C3D4E5F60";
    let world = with_defaults(&format!("deviceId: {udid}\nplatform: iOS"));
    world.set(json!({"project": {"destinations": [{"name": "Phone", "platform": "iOS", "os": "27.0", "udid": udid}]}}));
    build(&world.serve()).passed().has("`deviceId`");
    assert!(last_build(&world).contains(&format!("platform=iOS,id={udid}")));
}

#[test]
fn allow_skipped_and_suppress_warnings_shape_the_report() {
    let world = World::with(
        json!({"project": {"generatedWarnings": 1, "outcomes": {"ShopTests/CartTests/testTotal()": "skipped"}}}),
    );
    let server = world.serve();
    build(&server).passed().has("Generated0.swift");
    set(&server, json!({"allowSkipped": true, "suppressWarnings": true})).ok();
    build(&server).passed().lacks("Generated0.swift");
    server.call("test", json!({})).passed();
    server.call("test", json!({"allowSkipped": false})).unverified();
}

#[test]
fn run_takes_the_configuration_the_bundle_id_and_the_variables() {
    let world = with_defaults(
        "configuration: Release\nbundleId: com.example.other\nenv: {SHOP_MODE: mock, SHOP_KEPT: yes}",
    );
    let reply = world.serve().call("run", json!({"env": {"SHOP_MODE": "live"}}));
    assert!(last_build(&world).contains("-configuration Release"), "{}", reply.text);
    reply.passed().has("MODE=live").has("KEPT=yes").has("com.example.other");
}

#[test]
fn with_no_default_the_scheme_decides_the_configuration() {
    let world = World::new();
    world.run(&["build", "--backend", "cli"]).exits(0);
    assert!(
        !last_build(&world).contains("-configuration")
            && !last_build(&world).contains("-derivedDataPath")
    );
}

#[test]
fn the_simulator_tool_uses_the_default_without_a_project() {
    let world = World::new();
    let server = world.serve_in(&world.home, &[]);
    set(&server, json!({"simulatorName": "iPad Air"})).ok();
    server.call("simulator", json!({"action": "boot"})).ok().has("iPad Air");
}

#[test]
fn a_calls_arguments_win_for_that_call_only() {
    let world = with_defaults(&format!(
        "scheme: Shop\ntestPlan: Full\nconfiguration: Release\nsimulatorId: {IPHONE_ON_26}\nextraArgs: [-jobs, '4', A=1]"
    ));
    let server = world.serve();
    server.call("build", json!({"scheme": "ShopKit", "simulatorName": "iPad Air", "configuration": "Debug", "extraArgs": ["-jobs", "2"]})).passed();
    for part in ["-scheme ShopKit", IPAD, "-configuration Debug", "A=1 -jobs 2"] {
        assert!(last_build(&world).contains(part), "{}", last_build(&world));
    }
    build(&server).passed();
    for part in ["-scheme Shop ", IPHONE_ON_26, "-configuration Release", "-jobs 4 A=1"] {
        assert!(last_build(&world).contains(part), "{}", last_build(&world));
    }
    server.call("build", json!({"extraArgs": []})).passed();
    assert!(!last_build(&world).contains("A=1"));
    server
        .call("test", json!({"schemeName": "ShopKit"}))
        .passed()
        .has("`testPlan` was not applied");
    server.call("build", json!({"simulator": "iPad Air"})).error().has("simulator");

    write_defaults(&world, "platform: macOS");
    server.call("build", json!({"destination": "iPad Air"})).passed().has("iPad Air");
}

#[test]
fn a_call_that_names_a_worktree_uses_it_and_its_config() {
    let world = with_defaults("configuration: Release");
    let worktree = world.checkout("Shop/.worktrees/fix");
    world.write(worktree.join(CONFIG), "sessionDefaults: {scheme: ShopKit}");
    let server = world.serve();
    set(&server, json!({"projectPath": world.project(), "derivedDataPath": "DD"})).ok();
    let there = worktree.join("Shop.xcodeproj");
    for named in [&there, &worktree] {
        let reply = server.call("test", json!({"projectPath": named})).passed();
        reply
            .has(there.to_str().unwrap())
            .has("scheme ShopKit")
            .has("`derivedDataPath`")
            .lacks("Release");
    }
    server
        .call("test", json!({"projectPath": there, "tests": ["ShopKitTests/None/none()"]}))
        .error();
    build(&server).passed().has("Release").lacks(".worktrees/fix/Shop.xcodeproj");
}

#[test]
fn a_worktree_never_builds_into_the_main_checkouts_derived_data() {
    let world = World::new();
    let worktree = world.checkout("fix");
    world.write(".git/worktrees/fix/HEAD", "");
    let server = Server::start_from(
        world.command(&["--backend", "cli"]).env("XCPROOF_DERIVED_DATA_PATH", "DD"),
    );
    server.call("build", json!({"projectPath": worktree})).passed().has("`derivedDataPath`");
    assert!(!last_build(&world).contains("Shop/DD"));
    build(&server).passed();
    assert!(last_build(&world).contains("Shop/DD"));
}

#[test]
fn an_absolute_path_from_another_checkout_means_this_one() {
    let world = World::new();
    let worktree = world.checkout("fix");
    world.write(
        worktree.join(CONFIG),
        format!("sessionDefaults:\n  projectPath: {}\n", world.project().display()),
    );
    Output::of(world.command(&["build"]).current_dir(&worktree), "")
        .exits(0)
        .has("fix/Shop.xcodeproj");
}

#[test]
fn one_projects_scheme_is_not_forced_on_another() {
    let world = World::new();
    let other = world.root.join("Other/Other.xcodeproj");
    fs::create_dir_all(&other).unwrap();
    let server = world.serve();
    set(&server, json!({"projectPath": world.project(), "scheme": "ShopKit"})).ok();
    server
        .call("build", json!({"workspaceIdentifier": other}))
        .passed()
        .has("Not applied")
        .lacks("scheme ShopKit");
}

#[test]
fn the_file_settles_which_of_several_projects_is_meant() {
    let world = World::new();
    world.write("Second.xcodeproj/project.pbxproj", world.read("Shop.xcodeproj/project.pbxproj"));
    world.run(&["build"]).exits(2).has("Several projects");
    write_defaults(&world, "projectPath: Shop.xcodeproj");
    world.run(&["build"]).exits(0).has("Shop.xcodeproj");
    world.run(&["build", "--project", "."]).exits(0).has("Shop.xcodeproj");
    world.run(&["build", "--project", "Second.xcodeproj"]).exits(0).has("Second.xcodeproj");
}

#[test]
fn an_error_names_the_default_behind_it_and_the_files_faults() {
    build(&with_defaults("scheme: Shpo\nsimulatrName: iPad Air").serve())
        .error()
        .has("`Shpo` is a default")
        .has("`simulatrName`");
}

#[test]
fn a_calls_tests_beat_those_in_the_default_extra_args() {
    let world =
        with_defaults("extraArgs: ['-only-testing:ShopKitTests', -enableCodeCoverage, 'NO']");
    let server = world.serve();
    build(&server).passed().has("scheme Shop ").has("via Xcode");
    server.call("test", json!({})).passed().has("scheme ShopKit");
    let total = "ShopTests/CartTests/testTotal()";
    let reply = server.call("test", json!({"tests": [total], "coverage": true, "backend": "cli"}));
    reply.passed().has("1 passed").has("Coverage: ").lacks("ShopKitTests");

    write_defaults(&world, "extraArgs: [-skip-testing, ShopTests/CartTests, A=1]");
    server.call("test", json!({"tests": [total]})).passed().has("with A=1");
    server.call("test", json!({"tests": ["ShopTests"]})).has("with -skip-testing");
}

#[test]
fn the_stronger_of_a_key_and_the_default_extra_args_wins() {
    let args = [
        "-configuration",
        "Debug",
        "-derivedDataPath",
        "Theirs",
        "-destination",
        "platform=macOS",
        "-sdk",
        "macosx",
    ];
    let keys =
        json!({"configuration": "Release", "derivedDataPath": "Mine", "simulatorName": "iPad Air"});
    let world = with_defaults(&format!("extraArgs: {}", json!(args)));
    let server = world.serve();
    set(&server, keys).ok();
    build(&server).passed().has("iPad Air").has("Release").lacks("with -");
    assert!(last_build(&world).contains("Shop/Mine"));

    let beaten = "`-configuration` in the default `extraArgs` beats the default `configuration`";
    set(&server, json!({"extraArgs": args[..2]})).has(beaten);
    build(&server).passed().has("Debug").has(beaten);

    server.call("build", json!({"extraArgs": ["-sdk", "iphoneos"]})).passed();
    assert!(!last_build(&world).contains("-destination"));
}

#[test]
fn a_simulator_id_from_another_mac_gives_way_to_the_name_beside_it() {
    let stale = "BBBBBBBB-0000-0000-0000-000000000009";
    let world = with_defaults(&format!("simulatorId: {stale}\nsimulatorName: iPad Air"));
    let server = world.serve();
    for backend in ["xcode", "cli"] {
        server
            .call("build", json!({"backend": backend}))
            .passed()
            .has("iPad Air")
            .has("not on this Mac");
    }
    server.call("simulator", json!({"action": "boot"})).ok().has("iPad Air");
    server.call("build", json!({"destination": stale})).error().has(stale);
    set(&server, json!({"simulatorId": stale})).ok();
    build(&server).error().has(stale);
}

#[test]
fn use_latest_os_says_that_it_needs_a_name() {
    build(&with_defaults("useLatestOS: true").serve())
        .passed()
        .has("`useLatestOS` was not applied");
}

#[test]
fn a_pass_stays_short_whatever_is_wrong_with_the_file() {
    let long = "x".repeat(300);
    let world = with_defaults(&format!("a{long}: 1\nb{long}: 1\nc: 1\nextraArgs: [A={long}]"));
    let reply = build(&world.serve()).passed().has("config.yaml:2").has("2 more problems");
    assert!(reply.text.len() < 600, "{}", reply.text);
}
