//! The spellings of a test's name, through the bridge and through `xcodebuild`.

use crate::support::scenarios::*;
use crate::support::*;

const BACKENDS: [&str; 2] = ["xcode", "cli"];
const HALVES: &str = "ShopTests/DiscountTests/halvesThePrice()";

/// The full names of the tests that a call runs, all of which pass.
#[track_caller]
fn passed(world: &World, backend: &str, name: &str) -> Vec<String> {
    let output = world.run(&["test", "--json", "--backend", backend, name]).exits(0);
    let report: Value = serde_json::from_str(&output.stdout).unwrap();
    let tests = report["tests"]["passedTests"].as_array().unwrap().iter();
    tests.map(|test| test["identifier"].as_str().unwrap().to_owned()).collect()
}

fn has_run_tests(world: &World) -> bool {
    let runs = world.launches("xcodebuild test -resultBundlePath").len();
    runs + world.calls("RunSomeTests").len() + world.calls("RunAllTests").len() > 0
}

#[test]
fn every_spelling_runs_exactly_its_test() {
    let world = World::new();
    let absolute = format!("{}:12:9", world.shop.join("ShopTests/CartTests.swift").display());
    for backend in BACKENDS {
        for name in [
            "testTotal",
            "CartTests.testTotal()",
            "ShopTests.CartTests/testTotal",
            "-[ShopTests.CartTests testTotal]",
            "CartTests.swift:10",
            &absolute,
        ] {
            assert_eq!(passed(&world, backend, name), [TEST_TOTAL], "{backend} {name}");
        }
        for name in [
            "Half price",
            "\"Half price\"",
            "DiscountTests/halvesThePrice",
            "DiscountTests.swift:7",
        ] {
            assert_eq!(passed(&world, backend, name), [HALVES], "{backend} {name}");
        }
        for (name, count) in
            [("CartTests", 3), ("ShopTests/DiscountTests.swift", 2), ("ShopTests", 5)]
        {
            assert_eq!(passed(&world, backend, name).len(), count, "{backend} {name}");
        }
    }
    assert!(world.launches("-enumerate-tests").is_empty());
}

#[test]
fn a_name_in_several_places_runs_those_of_the_scheme_and_says_so() {
    let ids = [TEST_TOTAL, "ShopTests/TaxTests/testTotal()", "ShopKitTests/SumTests/testTotal()"];
    let world = World::with(json!({"project": {"tests": ids.map(|id| json!({"id": id}))}}));
    let class = |name: &str| format!("class {name}: XCTestCase {{ func testTotal() {{}} }}\n");
    world.write(
        "ShopTests/Tax.swift",
        class("TaxTests") + "#if os(tvOS)\n" + &class("TvTests") + "#endif",
    );
    world.write("ShopKitTests/Sum.swift", class("SumTests"));
    for backend in BACKENDS {
        let reply =
            world.call("test", json!({"tests": ["testTotal"], "backend": backend})).passed();
        assert!(reply.text.len() < 600, "{}", reply.text);
        reply.has("2 passed").has("`testTotal` matches in").has(format!("so not run: {}", ids[2]));
    }
}

#[test]
fn an_unknown_name_runs_nothing_and_a_compile_error_comes_first() {
    for backend in BACKENDS {
        let world = World::new();
        let arguments = json!({"tests": ["CartTests", "CartTests/testTotl"], "backend": backend});
        world.call("test", arguments.clone()).error().has(format!("Nearest first: `{TEST_TOTAL}`"));
        world.set(json!({"project": {"generatedErrors": 1}}));
        world.call("test", arguments).failed().has("find 'name0'").lacks("Unknown");
        assert!(!has_run_tests(&world));
    }
}

#[test]
fn a_test_that_no_swift_file_declares_is_found_in_the_backends_list() {
    let id = "ShopTests/Legacy/testInObjC";
    let world = World::with(json!({"project": {"tests": [{"id": id}, {"id": TEST_TOTAL}]}}));
    for backend in BACKENDS {
        assert_eq!(passed(&world, backend, "testInObjC"), [id]);
    }
}

#[test]
fn a_test_that_xcode_has_not_indexed_runs_through_xcodebuild() {
    let world = World::with(json!({"project": {"tests": [{"id": TEST_TOTAL}]}}));
    world.hold("xcodebuild");
    let server = world.serve_with(&["--reply-within", "1"]);
    server.start("test", json!({"tests": ["testRemove"]}));
    world.await_launch("xcodebuild");
    let remove = "ShopTests/CartTests/testRemove()";
    world.set(json!({"project": {"tests": [{"id": TEST_TOTAL}, {"id": remove}]}}));
    world.release("xcodebuild");
    let mut reply = server.call("wait", json!({}));
    while reply.verdict() == Some("RUNNING") {
        reply = server.call("wait", json!({}));
    }
    reply.passed().has(format!("via xcodebuild (Xcode does not list `{remove}` yet)"));
    assert!(world.calls("RunSomeTests").is_empty());
}

#[test]
fn tests_in_no_target_are_named_and_asking_for_them_is_unverified() {
    let world = World::new();
    world.write("CacheTests/New.swift", "final class NewTests: XCTestCase { func testNew() {} }");
    world.write("Example/Example.xcodeproj/project.pbxproj", "");
    world.write("Example/Tests/Own.swift", "@Test func own() {}");
    for backend in BACKENDS {
        let test = |tests: &[&str]| world.call("test", json!({"tests": tests, "backend": backend}));
        test(&[]).passed().has("The tests in CacheTests are in no target");
        test(&["New.swift"])
            .unverified()
            .has("CacheTests/New.swift is in no target")
            .lacks("passed");
        test(&["testNew", "testTotal"]).unverified().has("is in no target").has("1 passed");
    }
}

#[test]
fn an_objective_c_test_is_named_by_its_line_without_a_listing() {
    let ids = ["ShopTests/Legacy/testOne", "ShopTests/Legacy/testTwo"];
    let world = World::with(json!({"project": {"tests": ids.map(|id| json!({"id": id}))}}));
    let source = "@interface Legacy : XCTestCase\n@end\n@implementation Legacy\n- (void)testOne {\n}\n- (void)testTwo\n{\n}\n@end\n";
    world.write("ShopTests/Legacy.m", source);
    for backend in BACKENDS {
        assert_eq!(passed(&world, backend, "Legacy.m:7"), [ids[1]]);
    }
    assert!(world.launches("-enumerate-tests").is_empty());
}

#[test]
fn a_files_target_comes_from_build_phases_and_exceptions_too() {
    let ids = ["ShopTests/Listed/testA()", "ShopTests/Shared/testB()"];
    let world = World::with(json!({"project": {"tests": ids.map(|id| json!({"id": id}))}}));
    let objects = "objects = {
        F1 = {isa = PBXFileReference; path = Checks/Listed.swift; sourceTree = SOURCE_ROOT; };
        F2 = {isa = PBXBuildFile; fileRef = F1; };
        F3 = {isa = PBXSourcesBuildPhase; files = (F2,); };
        F4 = {membershipExceptions = (Shared.swift,); target = 5A0B00000000000000000301; };";
    let file = "Shop.xcodeproj/project.pbxproj";
    let project = world.read(file).replacen("objects = {", objects, 1);
    let project = project.replace("path = ShopKit;", "path = ShopKit; exceptions = (F4,);");
    let project = project.replacen("children = (", "children = (F1, ", 1);
    world.write(file, project.replace("(5A0B00000000000000000304,)", "(F3,)"));
    world.write("Checks/Listed.swift", "class Listed: XCTestCase { func testA() {} }");
    world.write("Checks/Unlisted.swift", "@Test func forgotten() {}");
    world.write("ShopKit/Shared.swift", "class Shared: XCTestCase { func testB() {} }");
    let server = world.serve_with(&["--backend", "cli"]);
    server.call("test", json!({"tests": ["Listed.swift", "testB"]})).passed().has("2 passed");
    assert!(world.launches("-enumerate-tests").is_empty());
    server.call("test", json!({})).passed().has("The tests in Checks/Unlisted.swift are");
}

#[test]
fn tens_of_thousands_of_names_are_looked_up_in_thousands_of_files() {
    let world = World::new();
    for file in 0..2_000 {
        world.write(format!("Loose/File{file}.swift"), "");
    }
    // Without a project file, any source file may hold tests.
    world.write("Shop.xcodeproj/project.pbxproj", "");
    let names =
        |stem: &str| Vec::from_iter((0..10_000).map(|number| format!("{stem}{number}.swift")));
    let arguments = json!({"tests": names("Wanted"), "skip": names("Skipped"), "backend": "cli"});
    world.call("test", arguments).error().has("Unknown test `Wanted0.swift`");
}
