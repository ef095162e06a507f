//! Which project a call is about, and which of Xcode's entries serves it.

use std::fs;
use std::path::Path;

use crate::support::*;

/// Builds from a folder, and returns the one path that Xcode was asked to open.
#[track_caller]
fn opened_from(world: &World, folder: &Path, flags: &[&str], arguments: Value) -> Value {
    world.serve_in(folder, flags).call("build", arguments).passed();
    world.calls("XcodeOpenWorkspace").pop().unwrap()["path"].take()
}

#[test]
fn the_project_is_found_above_or_below_the_working_directory() {
    let world = World::new();
    assert_eq!(
        opened_from(&world, &world.shop.join("Shop/Views"), &[], json!({})),
        json!(world.project())
    );

    let app = world.copy_fixture("Shop", "My Répo, 2/apps/ios");
    let repository = world.root.join("My Répo, 2");
    fs::create_dir(repository.join(".git")).unwrap();
    for decoy in ["node_modules/kit", "Pods", "build"] {
        world.write(repository.join(decoy).join("Decoy.xcodeproj/project.pbxproj"), "");
    }
    world.checkout("My Répo, 2/vendored");
    assert_eq!(opened_from(&world, &repository, &[], json!({})), json!(app.join("Shop.xcodeproj")));
}

#[test]
fn a_workspace_beats_a_project_which_beats_a_package() {
    let world = World::new();
    world.write("Package.swift", "");
    assert_eq!(opened_from(&world, &world.shop, &[], json!({})), json!(world.project()));
    world.write("Shop.xcworkspace/contents.xcworkspacedata", "<Workspace/>");
    assert_eq!(
        opened_from(&world, &world.shop, &[], json!({})),
        json!(world.shop.join("Shop.xcworkspace"))
    );
}

#[test]
fn a_package_opens_by_its_folder() {
    let world = World::new();
    let manifest = world.write(world.root.join("Kit/Package.swift"), "");
    let opened = opened_from(&world, &world.shop, &[], json!({"workspaceIdentifier": manifest}));
    assert_eq!(opened, json!(world.root.join("Kit")));
}

#[test]
fn several_candidates_are_listed_and_none_is_built() {
    let world = World::new();
    world.write("Admin.xcodeproj/project.pbxproj", "");
    world.call("build", json!({})).error().has("Admin.xcodeproj").has("Shop.xcodeproj");
    assert!(world.calls("BuildProject").is_empty());
}

#[test]
fn no_project_is_an_error_even_when_xcode_has_one_open() {
    let world = World::new();
    let unrelated = world.checkout("home/Unrelated").join("Shop.xcodeproj");
    world.set(json!({"bridge": {"headless": [unrelated]}}));
    let server = world.serve_in(&world.home, &[]);
    server.call("build", json!({})).error().has("workspaceIdentifier");
    server.call("BuildProject", json!({})).error();
    server
        .call("build", json!({"workspaceIdentifier": "/no/Such.xcodeproj"}))
        .error()
        .has("Such.xcodeproj");
    assert!(world.calls("BuildProject").is_empty());
}

#[test]
fn the_call_beats_the_flag_which_beats_the_working_directory() {
    let world = World::new();
    let [flagged, named] =
        ["Flagged", "Named"].map(|name| world.checkout(name).join("Shop.xcodeproj"));
    let flags = ["--project", flagged.to_str().unwrap()];
    assert_eq!(opened_from(&world, &world.shop, &flags, json!({})), json!(flagged));
    for key in ["workspaceIdentifier", "projectPath"] {
        assert_eq!(opened_from(&world, &world.shop, &flags, json!({key: named})), json!(named));
    }
}

#[test]
fn the_calls_project_beats_a_session_default() {
    let world = World::new();
    let worktree = world.checkout("Worktree").join("Shop.xcodeproj");
    let server = world.serve();
    server.call("session_set_defaults", json!({"projectPath": world.project()})).ok();
    server.call("test", json!({"projectPath": worktree})).passed().has("Worktree");
    assert_eq!(world.calls("XcodeOpenWorkspace"), [json!({"path": worktree})]);
}

#[test]
fn the_clients_roots_beat_the_working_directory() {
    let world = World::new();
    world.checkout("My App");
    let server =
        Server::spawn(&mut world.command(&[])).initialize("2025-06-18", json!({"roots": {}}));
    let build = server.start("build", json!({}));
    let roots = json!({"roots": [{"uri": format!("file://{}/My%20App", world.root.display())}]});
    let id = &server.notification("roots/list")["id"];
    server.send(&json!({"jsonrpc": "2.0", "id": id, "result": roots}));
    server.finish(build).passed().has("My App");
}

#[test]
fn a_client_that_never_gives_its_roots_is_served_anyway() {
    let world = World::new();
    let server =
        Server::spawn(&mut world.command(&[])).initialize("2025-06-18", json!({"roots": {}}));
    server.call("build", json!({})).passed();
}

#[test]
fn an_inferred_checkout_with_linked_worktrees_says_how_to_name_another() {
    let world = World::new();
    let link = world.write(
        world.root.join("Feature/.git"),
        format!("gitdir: {}/.git/worktrees/Feature\n", world.shop.display()),
    );
    world.write(".git/worktrees/Feature/gitdir", format!("{}\n", link.display()));
    let server = world.serve();
    server.call("build", json!({})).passed().has("worktree").has("workspaceIdentifier");
    server
        .call("build", json!({"workspaceIdentifier": world.project()}))
        .passed()
        .lacks("worktree");
}

#[test]
fn an_open_window_is_reused_even_under_another_path() {
    for xcode in ["26.5", "27.2"] {
        let world = World::on(xcode, json!({}));
        let (other, link) = (world.checkout("Other"), world.root.join("link, too"));
        std::os::unix::fs::symlink(&world.shop, &link).unwrap();
        world.set(json!({"bridge": {"windows": [other.join("Shop.xcodeproj"), link.join("Shop.xcodeproj")]}}));
        world.call("build", json!({})).passed().has("via Xcode");
        assert!(world.calls("XcodeOpenWorkspace").is_empty());
        assert!(identifier(&world.calls("BuildProject")[0]).ends_with('2'));
    }
}

#[test]
fn a_project_listed_twice_is_served_headless_unless_the_window_is_named() {
    let world = World::new();
    world.set(json!({"bridge": {"windows": [world.project()], "headless": [world.project()]}}));
    let server = world.serve();
    server.call("build", json!({})).passed();
    server
        .call("build", json!({"workspaceIdentifier": "windowtab-12ta0uNPy1"}))
        .passed()
        .has("Shop.xcodeproj");
    let builds = world.calls("BuildProject");
    assert!(identifier(&builds[0]).starts_with("workspace-"));
    assert_eq!(identifier(&builds[1]), "windowtab-12ta0uNPy1");
}

#[test]
fn an_unknown_identifier_builds_nothing() {
    let world = World::new();
    world
        .call("build", json!({"workspaceIdentifier": "workspace-gone"}))
        .error()
        .has("workspace-gone");
    assert!(
        world.calls("BuildProject").is_empty() && world.launches("xcodebuild -scheme").is_empty()
    );
}

#[test]
fn an_identifier_that_passes_to_another_project_is_not_followed() {
    let world = World::on("26.5", json!({}));
    let server = world.serve();
    server.call("build", json!({})).passed();
    let other = world.checkout("Other").join("Shop.xcodeproj");
    world.set(json!({"bridge": {"windows": [other, world.project()]}}));
    server.call("XcodeGlob", json!({})).ok();
    server.call("build", json!({})).passed();
    assert_eq!(identifier(&world.calls("XcodeGlob")[0]), "windowtab2");
    assert_eq!(identifier(&world.calls("BuildProject")[1]), "windowtab2");
}

#[test]
fn a_project_that_was_reopened_is_found_again() {
    let world = World::new();
    let server = world.serve();
    server.call("build", json!({})).passed();
    world.set(json!({"bridge": {"restarts": 1}}));
    server.call("XcodeGlob", json!({})).ok();
    world.set(json!({"bridge": {"restarts": 2}}));
    server.call("build", json!({})).passed().has("via Xcode");
}

fn identifier(arguments: &Value) -> &str {
    let tab = arguments["tabIdentifier"].as_str();
    tab.or(arguments["workspaceIdentifier"].as_str()).unwrap()
}
