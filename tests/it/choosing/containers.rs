//! Which workspace, project or package is built.

use super::*;

#[test]
fn a_library_is_built_and_not_its_example() {
    let repository = Repository::new();
    repository.package("Library", "Kit", "", &["ShopTests"]);
    repository.project("Samples/Gallery.xcodeproj", &["Gallery:app"], &["../Library"]);
    repository.runs("build", "Library · swift · macOS").has("the others are examples");
}

#[test]
fn a_package_gives_way_to_the_app_that_uses_it_and_keeps_its_tests() {
    let repository = Repository::new();
    repository.package(".", "Core", "", &["ShopTests"]).made_up(&["Notes"]);
    repository.project("Example/Gallery.xcodeproj", &["Gallery:app"], &[".."]);
    repository.project("Other/Other.xcodeproj", &["Other:app"], &[]);
    repository.runs("build", ". · swift · macOS");
    repository.project("App/Notes.xcodeproj", &["Notes:app"], &[".."]);
    repository.runs("build", "App/Notes.xcodeproj · Notes · iOS").has("uses the package above it");
    repository.runs("test", ". · swift · macOS").has("scheme Notes has no tests");
    repository
        .call("build", json!({"workspaceIdentifier": "Package.swift"}))
        .passed()
        .has("via swift");
}

#[test]
fn a_package_of_tools_is_not_taken_for_the_apps_below_it() {
    let repository = Repository::new();
    repository.package(".", "Danger", "", &[]);
    repository.project("browser/Client.xcodeproj", &["Client:app"], &[]);
    repository.project("focus/Focus.xcodeproj", &["Focus:app"], &[]);
    repository.refuses("build").has("browser/Client.xcodeproj").has("focus/Focus.xcodeproj");
}

#[test]
fn a_project_without_its_file_is_no_project() {
    let repository = Repository::new();
    repository.workspace("Kit.xcodeproj/project.xcworkspace", &[]);
    repository.refuses("build").has("Kit.xcodeproj has no project.pbxproj");
    repository.package(".", "Kit", "", &[]).runs("build", ". · swift · macOS");
}

#[test]
fn a_pod_is_built_in_its_example_and_not_through_its_link_to_pods() {
    let repository = Repository::new();
    repository.project("Example/Pods/Pods.xcodeproj", &["Kit:framework"], &[]);
    std::os::unix::fs::symlink(
        "Example/Pods/Pods.xcodeproj",
        repository.root.join("_Pods.xcodeproj"),
    )
    .unwrap();
    repository.project("Example/Kit.xcodeproj", &["Kit_Example:app", "Kit_Tests:tests"], &[]);
    repository.scheme("Example/Kit.xcodeproj", "Kit-Example", &["Kit_Example"], &["Kit_Tests"]);
    repository.workspace("Example/Kit.xcworkspace", &["Kit.xcodeproj", "Pods/Pods.xcodeproj"]);
    repository.runs("test", "Example/Kit.xcworkspace · Kit-Example · iOS");
}

#[test]
fn a_workspace_beats_the_projects_that_it_holds_in_other_folders() {
    let repository = Repository::new();
    repository.project("ios/Notes.xcodeproj", &["Notes:app"], &[]).made_up(&["Notes"]);
    repository.project("shared/Sync.xcodeproj", &["Sync:framework"], &[]);
    repository.workspace("ios/Notes.xcworkspace", &["Notes.xcodeproj", "../shared/Sync.xcodeproj"]);
    repository.runs("build", "ios/Notes.xcworkspace · Notes · iOS");
}

#[test]
fn a_package_for_ios_alone_goes_to_a_simulator_unless_there_is_no_xcodebuild() {
    let repository = Repository::new();
    repository.package(".", "Kit", ".iOS(.v17)", &["ShopTests"]).made_up(&["Other-Package", "Kit"]);
    repository.runs("test", ". · Kit · iOS").has("is for iOS and not macOS");
    repository.call("build", json!({"destination": "My Mac"})).passed().has("via swift");
    repository.call("test", json!({"extraArgs": ["--filter", "Cart"]})).passed().has("via swift");
    let tools_only = ["--backend", "cli", "--developer-dir", "/Library/Developer/CommandLineTools"];
    repository.serve(&tools_only).call("build", json!({})).passed().has("via swift");

    let stub =
        json!({"stderr": "xcode-select: error: tool 'xcodebuild' requires Xcode", "exit": 1});
    repository.world.set(json!({"faults": {"xcodebuild": stub}}));
    repository.package(".", "Renamed", ".iOS(.v17)", &[]).runs("build", ". · swift · macOS");
}

#[test]
fn a_package_that_the_mac_cannot_compile_goes_to_a_simulator_whatever_it_declares() {
    for (platforms, source, expected) in [
        ("", "import Foundation\r\n@_exported import UIKit", ". · Kit · iOS"),
        (
            ".iOS(.v17), .macOS(.v14)",
            "#if DEBUG\n#endif\nimport class UIKit.UIView",
            ". · Kit · iOS",
        ),
        ("", "#if os(iOS)\n#if DEBUG\n#endif\nimport UIKit\n#endif", ". · swift · macOS"),
        ("", "/*\nimport UIKit\n*/ import UIKitNavigation", ". · swift · macOS"),
        (".macCatalyst(.v17)", "", ". · Kit · macOS"),
    ] {
        let repository = Repository::new();
        repository.write("Sources/Kit/View.swift", source);
        for uncompiled in
            ["Example/Demo.swift", "Sources/Kit/Kit.docc/Step.swift", "Sources/Kit/.old/A.swift"]
        {
            repository.write(uncompiled, "import UIKit");
        }
        repository.write("Sources/Kit/Kit.h", "#import <UIKit/UIKit.h>");
        repository.package(".", "Kit", platforms, &[]).made_up(&["Kit"]);
        if platforms.contains("Catalyst") {
            let mac = json!({"name": "My Mac", "platform": "macOS", "variant": "Mac Catalyst", "udid": "M"});
            repository.world.set(json!({"project": {"destinations": [mac]}}));
        }
        let reply = repository.runs("build", expected);
        assert_eq!(reply.text.contains("(Mac Catalyst)"), platforms.contains("Catalyst"));
    }
}

#[test]
fn xcodebuild_is_told_to_take_the_package_and_not_the_demo_beside_it() {
    let repository = Repository::new();
    repository.package(".", "Kit", ".iOS(.v17)", &[]).made_up(&["Kit"]);
    repository
        .project("KitDemo.xcodeproj", &["KitDemo:app"], &["."])
        .runs("build", ". · Kit · iOS");
    assert_eq!(repository.world.launches("xcodebuild build -workspace .").len(), 1);
}

#[test]
fn a_flutter_plugin_is_built_through_its_example() {
    let repository = Repository::new();
    repository.write("pubspec.yaml", "name: tasks").package(
        "ios/tasks",
        "tasks",
        ".iOS(.v14)",
        &[],
    );
    repository.project("example/ios/Runner.xcodeproj", &["Runner:app"], &[]).made_up(&["Runner"]);
    repository.runs("build", "example/ios/Runner.xcodeproj · Runner · iOS");
}

#[test]
fn a_workspace_of_a_package_and_its_examples_builds_the_product_and_tests_the_package() {
    let repository = Repository::new();
    repository.package(".", "Flow", ".iOS(.v17), .macOS(.v14)", &["FlowTests", "ShopTests"]);
    repository.project(
        "Examples/Todos/Todos.xcodeproj",
        &["Todos:app", "TodosTests:tests"],
        &["../.."],
    );
    repository.scheme("Examples/Todos/Todos.xcodeproj", "Todos", &["Todos"], &["TodosTests"]);
    repository
        .workspace("Flow.xcworkspace", &["", "Examples/Todos/Todos.xcodeproj"])
        .made_up(&["Flow", "FlowTests"]);
    repository.runs("build", "Flow.xcworkspace · Flow · iOS");
    repository.runs("test", ". · swift · macOS");
}

#[test]
fn a_capacitor_app_in_a_monorepo_beats_a_package_nearer_the_top() {
    let repository = Repository::new();
    repository.package("packages/kit", "Kit", "", &[]).made_up(&["App"]);
    repository.project("apps/mobile/ios/App/App.xcodeproj", &["App:app"], &[]);
    repository.runs("build", "apps/mobile/ios/App/App.xcodeproj · App · iOS");
}

#[test]
fn a_workspace_of_hollow_projects_gives_way_to_the_package() {
    let repository = Repository::new();
    repository.package(".", "Kit", "", &[]).write("Kit.xcodeproj/xcuserdata/a", "");
    repository.workspace("Kit.xcworkspace", &["Kit.xcodeproj"]);
    repository.runs("build", ". · swift · macOS");
}
