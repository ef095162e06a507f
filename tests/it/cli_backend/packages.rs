//! Packages, against the simulated `swift`. `real_swift` has the real one.

use super::*;

fn package(scenario: Value) -> (World, Server) {
    let world = World::with(scenario);
    let folder = world.copy_fixture("SamplePackage", "Basket");
    let server = world.serve_in(folder, &["--backend", "cli"]);
    (world, server)
}

#[test]
fn a_package_is_built_by_swift() {
    let (world, server) = package(json!({}));
    server
        .call("build", json!({"configuration": "Release", "buildForTesting": true}))
        .passed()
        .has("release · via swift");
    assert_eq!(last(&world, ""), ["swift", "build", "--configuration", "release", "--build-tests"]);
    server.call("build", json!({"configuration": "Beta"})).error().has("Debug or Release");
    server.call("build", json!({"extraArgs": ["--show-bin-path"]})).error().has("would not build");
    server.call("status", json!({"list": "tests"})).ok().has("ShopTests/CartTests/testTotal");
}

#[test]
fn both_frameworks_are_counted_once_and_each_request_is_checked() {
    let (_world, server) = package(json!({}));
    server.call("test", json!({})).passed().has("7 passed");
    let displayed = "ShopTests/DiscountTests/halvesThePrice()";
    server
        .call("test", json!({"tests": [displayed, "ShopTests/CartTests/testTotal"]}))
        .passed()
        .has("2 passed");
    server.call("test", json!({"tests": ["ShopTests/Cart"]})).error().has("`ShopTests/CartTests`");
    server.call("test", json!({"tests": [displayed, "Gone"]})).error().has("Gone");
    server
        .call("test", json!({"extraArgs": ["--filter", "Cart", "--filter", "halves"]}))
        .passed()
        .has("4 passed");
    server
        .call("test", json!({"extraArgs": ["--filter", "Cart", "--filter", "Gone"]}))
        .unverified()
        .has("`Gone`");
}

#[test]
fn a_parallel_run_that_could_hide_a_skip_is_unverified() {
    let (world, server) = package(json!({}));
    let parallel = json!({"extraArgs": ["--parallel"]});
    server.call("test", parallel.clone()).passed();
    world.write(world.root.join("Basket/Tests/Offline.swift"), "throw XCTSkip()");
    server.call("test", json!({})).passed();
    server.call("test", parallel).unverified().has("Offline.swift can skip");
    server.call("test", json!({"extraArgs": ["--parallel"], "allowSkipped": true})).passed();
}

#[test]
fn a_test_with_a_display_name_fails_under_the_name_that_reruns_it() {
    let test = "ShopTests/DiscountTests/halvesThePrice()";
    let (_world, server) = package(json!({"project": {"outcomes": {test: "failed"}}}));
    server
        .call("test", json!({}))
        .failed()
        .has("1 failed, 6 passed")
        .has(format!("{test} failed"))
        .has("DiscountTests.swift:9");
}

#[test]
fn a_device_a_scheme_or_its_own_arguments_take_xcodebuild() {
    let (world, server) = package(
        json!({"project": {"schemes": [{"name": "Basket"}, {"name": "Basket-Package", "targets": ["ShopKitTests"]}]}}),
    );
    server
        .call("test", json!({"destination": "iPhone 17 Pro"}))
        .passed()
        .has("scheme Basket-Package")
        .has("via xcodebuild");
    assert!(world.launches("xcodebuild test")[0].cwd.as_ref().unwrap().ends_with("Basket"));
    server.call("build", json!({"schemeName": "Basket"})).passed().has("scheme Basket ·");
    server
        .call("build", json!({"extraArgs": ["-skipMacroValidation"]}))
        .passed()
        .has("via xcodebuild");
    assert!(world.launches("swift").is_empty());
    server.call("build", json!({"destination": "My Mac"})).passed().has("via swift");
}

#[test]
fn a_default_that_swift_cannot_use_is_named() {
    let (_world, server) = package(json!({}));
    server
        .call(
            "session_set_defaults",
            json!({"derivedDataPath": "/tmp/derived", "extraArgs": ["-skipMacroValidation"]}),
        )
        .ok();
    server.call("build", json!({})).passed().has("no use for: `derivedDataPath`, `extraArgs`");
}
