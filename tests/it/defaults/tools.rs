//! The four tools, and which layer wins.

use super::*;

#[test]
fn the_session_beats_the_file_which_beats_the_environment() {
    let world =
        with_defaults("scheme: FromFile\nconfiguration: FromFile\nprojectPath: Shop.xcodeproj");
    let mut command = world.command(&[]);
    command.envs([
        ("XCODEBUILDMCP_CONFIGURATION", "FromOldest"),
        ("XCODEBUILDMCP_BUNDLE_ID", "oldest"),
        ("MOBILEBUILDMCP_BUNDLE_ID", "newer"),
        ("MOBILEBUILDMCP_PLATFORM", "tvOS"),
        ("XCPROOF_PLATFORM", "iOS"),
        ("XCODEBUILDMCP_SUPPRESS_WARNINGS", "On"),
        ("XCODEBUILDMCP_WORKSPACE_PATH", "Other.xcworkspace"),
        ("XCPROOF_USE_LATEST_OS", "perhaps"),
    ]);
    let server = Server::start_from(&mut command);
    set(&server, json!({"scheme": "Shop", "env": [{"key": "A", "value": "1"}]})).ok();
    show(&server)
        .ok()
        .has("scheme: Shop (session)")
        .has(r#"env: {"A":"1"} (session)"#)
        .has("configuration: FromFile (.xcproof/config.yaml:3)")
        .has("bundleId: newer (MOBILEBUILDMCP_BUNDLE_ID)")
        .has("platform: iOS (XCPROOF_PLATFORM)")
        .has("suppressWarnings: true (XCODEBUILDMCP_SUPPRESS_WARNINGS)")
        .has("(XCODEBUILDMCP_WORKSPACE_PATH), not used: `projectPath` wins")
        .has("XCPROOF_USE_LATEST_OS is not used");
    assert!(world.launches("").is_empty());
}

#[test]
fn a_refused_call_changes_nothing() {
    let world = World::new();
    let server = world.serve();
    set(&server, json!({"scheme": "A", "arch": "ppc"})).error().has("arm64");
    set(&server, json!({"scheme": "A", "shceme": "B"})).error().has("shceme");
    set(&server, json!({"scheme": "A", "profile": "new"})).error().has("createIfNotExists");
    server.call("session_clear_defaults", json!({"keys": ["shceme"]})).error().has("`scheme`");
    server.call("session_clear_defaults", json!({"all": true, "keys": ["scheme"]})).error();
    server
        .call("session_use_defaults_profile", json!({"profile": "new"}))
        .error()
        .has("Unknown profile");
    server.call("session_use_defaults_profile", json!({"profile": "new", "global": true})).error();
    show(&server).has("the global profile: no defaults");
}

#[test]
fn a_named_profile_inherits_nothing() {
    let world = with_defaults("configuration: Release");
    let server = world.serve();
    set(&server, json!({"profile": " kit ", "createIfNotExists": true, "scheme": "ShopKit"}))
        .ok()
        .has("Active, profile kit")
        .lacks("Release");
    build(&server).passed().has("ShopKit").lacks("Release");
    server.call("session_use_defaults_profile", json!({})).has("Active, profile kit");
    server
        .call("session_use_defaults_profile", json!({"global": true}))
        .has("Release")
        .lacks("ShopKit");
    show(&server).has("Inactive, profile kit:\n  scheme: ShopKit");
}

#[test]
fn the_flag_chooses_a_profile_over_the_files_choice() {
    let world = World::new();
    world.write(CONFIG, "activeSessionDefaultsProfile: app\nsessionDefaultsProfiles:\n  app: {scheme: Shop}\n  kit: {scheme: ShopKit}\n");
    world.run(&["build"]).exits(0).lacks("ShopKit");
    world.run(&["build", "--profile", "kit"]).exits(0).has("scheme ShopKit");
    world.run(&["build", "--profile", "kti"]).exits(2).has("`--profile`").has("`kit`");
}

#[test]
fn clearing_reaches_every_layer_and_spares_the_file() {
    let world = World::new();
    let config = "sessionDefaults: {scheme: Shop, bundleId: a.b}\nsessionDefaultsProfiles:\n  one: {scheme: One, arch: arm64}\n  two: {scheme: Two}\n";
    world.write(CONFIG, config);
    let server = Server::start_from(world.command(&[]).env("XCPROOF_SCHEME", "FromVariable"));
    let clear = |arguments| server.call("session_clear_defaults", arguments).ok();
    clear(json!({"keys": []})).has("scheme: Shop");
    clear(json!({"keys": ["scheme"]})).lacks("scheme").has("bundleId");
    clear(json!({"profile": "one", "keys": ["arch"]}));
    show(&server).has("One").lacks("arch");
    server.call("session_use_defaults_profile", json!({"profile": "one"})).ok();
    clear(json!({})).has("the global profile").has("bundleId");
    show(&server).lacks("One").has("Two");
    clear(json!({"all": true}));
    show(&server).lacks("Two").lacks("bundleId");
    assert_eq!(world.read(CONFIG), config);

    write_defaults(&world, "scheme: ShopKit");
    show(&server).has("scheme: ShopKit");
}

#[test]
fn setting_one_of_a_pair_replaces_the_other() {
    let world = World::new();
    let server = world.serve();
    set(&server, json!({"simulatorId": IPAD, "simulatorName": "iPhone 17 Pro"}))
        .has("iPhone 17 Pro (session), not used: `simulatorId` wins");
    set(&server, json!({"simulatorName": "iPad Air"})).lacks("simulatorId");
    set(&server, json!({"deviceId": "phone"})).has("iPad Air (session), not used: `deviceId` wins");
}

#[test]
fn disabled_defaults_are_stored_and_not_applied() {
    let world = World::new();
    world.write(CONFIG, "disableSessionDefaults: true\nsessionDefaults: {scheme: ShopKit, projectPath: Gone.xcodeproj}\n");
    let server = world.serve();
    set(&server, json!({"configuration": "Release"})).ok().has("No default is applied");
    build(&server).passed().lacks("ShopKit").lacks("Release");

    write_defaults(&world, "scheme: ShopKit");
    Output::of(world.command(&["build"]).env("XCODEBUILDMCP_DISABLE_SESSION_DEFAULTS", "1"), "")
        .exits(0)
        .lacks("ShopKit");
}

#[test]
fn a_client_that_starts_outside_any_project_can_set_one() {
    let world = World::new();
    world.write(CONFIG, "activeSessionDefaultsProfile: kit\nsessionDefaultsProfiles:\n  kit: {scheme: ShopKit}\n  app: {scheme: Shop}\n");
    let server = world.serve_in(&world.home, &[]);
    set(&server, json!({"scheme": "Shop", "persist": true})).error().has("projectPath");
    set(&server, json!({"projectPath": world.project(), "simulatorName": "iPad Air"})).ok();
    build(&server).passed().has("scheme ShopKit").has("iPad Air");
    server.call("session_use_defaults_profile", json!({"profile": "app"})).ok();
    build(&server).passed().has("scheme Shop ");

    Output::of(
        world.command(&["build"]).current_dir(&world.home).env("XCODEBUILDMCP_CWD", &world.shop),
        "",
    )
    .exits(0)
    .has("ShopKit");
}

#[test]
fn the_four_schemas_are_small() {
    let tools = World::new().serve_with(&["--native", "on-demand"]).tools();
    let ours = tools.iter().filter(|tool| tool["name"].as_str().unwrap().starts_with("session_"));
    let sizes: Vec<usize> = ours.map(|tool| tool["inputSchema"].to_string().len()).collect();
    assert!(sizes.len() == 4 && sizes.iter().sum::<usize>() <= 2_400, "{sizes:?}");
}
