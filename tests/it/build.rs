//! `build` through the bridge, and `report` and `status` beside it.

use crate::support::scenarios::*;
use crate::support::*;

#[test]
fn a_pass_is_short_and_names_its_context() {
    let world = World::new();
    let reply = world.call("build", json!({})).passed().shorter_than(600);
    let reply =
        reply.has("Shop.xcodeproj").has("scheme Shop").has("iPhone 17 Pro").has("via Xcode");
    assert_eq!(reply.result["content"].as_array().unwrap().len(), 1);
    assert!(reply.result["structuredContent"].is_null());
    assert_eq!(world.calls("BuildProject").len(), 1);
}

#[test]
fn every_xcode_gives_each_error_once_with_its_source_line() {
    for (xcode, is_text_only) in
        XCODES.into_iter().flat_map(|xcode| [(xcode, false), (xcode, true)])
    {
        let world = World::on(xcode, json!({"bridge": {"noStructuredContent": is_text_only}}));
        let server = world.serve();
        server.call("build", json!({})).passed().has("via Xcode");
        world.set(compile_error());
        let reply = server.call("build", json!({})).failed().has_once("find 'totl' in scope");
        reply.has("Shop/CartView.swift:11").has("Text(cart.total.formatted())");
    }
}

#[test]
fn xcode_26_cannot_name_its_scheme_and_says_so() {
    World::on("26.5", json!({})).call("build", json!({})).passed().has("Xcode's active scheme");
}

#[test]
fn an_error_without_a_place_is_given_none() {
    for xcode in ["26.3", "27.2"] {
        let error = json!({"message": "No profiles for 'com.example.Shop' were found"});
        let world = World::on(xcode, json!({"project": {"diagnostics": [error]}}));
        world.call("build", json!({})).failed().has_once("error: No profiles").lacks(":0");
    }
}

#[test]
fn a_warning_listed_under_errors_does_not_fail_the_build() {
    let world = World::with(json!({"project": {"generatedWarnings": 3}}));
    world.call("build", json!({})).passed().has("3 warnings").shorter_than(600);
}

#[test]
fn errors_come_first_and_warnings_are_counted_past_xcodes_cut() {
    let world = World::with(json!({"project": {"generatedErrors": 2, "generatedWarnings": 500}}));
    let server = world.serve();
    let reply = server.call("build", json!({})).failed().shorter_than(4096);
    reply.has("2 errors").has("'name0'").has("'name1'").has("500 warnings").has("report");
    server
        .call("report", json!({"section": "warnings", "filter": "value501"}))
        .has("'value501'")
        .lacks("'value500'");
}

#[test]
fn errors_past_xcodes_cut_are_counted_and_reachable() {
    for xcode in ["26.3", "27.2"] {
        let world = World::on(xcode, json!({"project": {"generatedErrors": 260}}));
        let server = world.serve();
        server.call("build", json!({})).failed().has("260 errors").shorter_than(10_001);
        let page = server.call("report", json!({"section": "errors", "offset": 250}));
        page.has("'name259'").lacks("'name0'").shorter_than(10_001);
    }
}

#[test]
fn an_error_that_only_the_build_log_has_is_reported() {
    let world = World::with(compile_error());
    world.set(fault("BuildProject", json!({"amend": {"errors": []}})));
    world.call("build", json!({})).failed().has("'totl'");
}

#[test]
fn an_error_that_only_the_issue_navigator_has_is_reported() {
    let world = World::on("26.5", compile_error());
    world.set(fault("BuildProject", json!({"amend": {"errors": [], "fullLogPath": "/gone"}})));
    world.set(fault("GetBuildLog", json!({"error": "No build log."})));
    world.call("build", json!({})).failed().has("'totl'");
}

#[test]
fn an_unreadable_build_log_changes_no_verdict() {
    let world = World::with(fault("GetBuildLog", json!({"error": "No build log."})));
    let server = world.serve();
    server.call("build", json!({})).passed();
    world.set(compile_error());
    server.call("build", json!({})).failed().has("'totl'");
}

#[test]
fn only_xcodes_own_word_of_success_passes() {
    let text = |text: &str| json!({"result": {"content": [{"type": "text", "text": text}]}});
    let world = World::new();
    let server = world.serve();
    for answer in [
        json!({"amend": {"buildResult": "The build was cancelled."}}),
        json!({"amend": {"buildResult": "The project was not built successfully."}}),
        json!({"amend": {"buildResult": null, "elapsedTime": 1}}),
        json!({"result": {"content": []}}),
        text(""),
        text("{}"),
        text(r#"{"data":"Something broke","type":"error"}"#),
    ] {
        eprintln!("{answer}");
        world.replace_fault("BuildProject", answer);
        server.call("build", json!({})).error();
    }
}

#[test]
fn one_huge_hostile_message_stays_within_the_cap() {
    let message = format!("\u{1b}[2Jé{}", "ü".repeat(60_000));
    let error = json!({"file": "Shop/Cart.swift", "line": 9999, "message": message});
    let reply = World::with(json!({"project": {"diagnostics": [error]}})).call("build", json!({}));
    assert!(reply.failed().lacks("\u{1b}").has("Cart.swift:9999").text.chars().count() <= 10_000);
}

#[test]
fn build_for_testing_reaches_xcode() {
    let world = World::new();
    world.call("build", json!({"buildForTesting": true})).passed();
    assert_eq!(world.calls("BuildProject")[0]["buildForTesting"], true);
}

#[test]
fn null_and_empty_arguments_are_absent() {
    let arguments = json!({
        "workspaceIdentifier": "", "schemeName": null, "destination": "", "configuration": "",
        "backend": "", "timeoutSeconds": "", "extraArgs": null, "buildForTesting": "",
    });
    World::new().call("build", arguments).passed().has("via Xcode");
}

#[test]
fn a_bad_argument_is_named_and_nothing_runs() {
    let world = World::new();
    let server = world.serve();
    server
        .call("build", json!({"shcemeName": "ShopKit"}))
        .error()
        .has("shcemeName")
        .has("schemeName");
    server.call("build", json!({"timeoutSeconds": "soon"})).error().has("timeoutSeconds");
    server.call("build", json!({"backend": "make"})).error().has("cli");
    server.call("render_preview", json!({})).error().has("sourceFilePath");
    server.call("report", json!({"section": "eror"})).error().has("errors");
    assert!(
        world.calls("BuildProject").is_empty() && world.launches("xcodebuild build").is_empty()
    );
}

#[test]
fn status_shows_the_context_and_lists_the_choices() {
    let world = World::new();
    let server = world.serve();
    let list = |what: &str| server.call("status", json!({"list": what})).ok();
    list("schemes").has("ShopKit");
    list("plans").has("Unit").has("Full");
    list("destinations").has("iPhone 17 Pro (26.5)").has("My Mac");
    list("tests").has("CartTests").has("testTotal()");
    server.call("status", json!({})).ok().has("Shop.xcodeproj").has("iPhone 17 Pro");
    assert!(world.calls("BuildProject").is_empty());
}

#[test]
fn status_finds_a_test_past_xcodes_cut() {
    let world = World::with(json!({"project": {"generatedTests": 3000}}));
    let server = world.serve();
    server.call("status", json!({"list": "tests"})).ok().shorter_than(10_001);
    server
        .call("status", json!({"list": "tests", "filter": "test2999"}))
        .has("Generated29")
        .lacks("testTotal");
}

#[test]
fn extreme_numbers_get_an_answer() {
    let world = World::new();
    let server = world.serve();
    server.call("build", json!({})).passed();
    for number in [json!(u64::MAX), json!(-1), json!(1e300), json!(0)] {
        server.call("build", json!({"timeoutSeconds": number})).lacks("panic");
        server.call("report", json!({"section": "log", "offset": number})).lacks("panic");
        server.call("wait", json!({"job": number})).error();
    }
    assert_eq!(server.stderr(), "");
}

#[test]
fn errors_past_the_cut_come_from_whichever_log_has_them() {
    let world = World::with(json!({"project": {"generatedErrors": 260}}));
    let brief = world.write("brief.txt", "Build failed");
    world.set(fault("BuildProject", json!({"amend": {"errors": [], "fullLogPath": brief}})));
    world.call("build", json!({})).failed().has("260 errors");
}

#[test]
fn a_failure_that_mentions_progress_is_not_taken_for_a_busy_xcode() {
    let error = json!({"error": "Build failed: 'progress' has already been declared"});
    World::with(fault("BuildProject", error)).call("build", json!({})).failed().has("'progress'");
}
