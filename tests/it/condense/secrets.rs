//! Who can read a log, and what a reply quotes of a script's environment.

use std::os::unix::fs::PermissionsExt;

use crate::support::*;

const SCRIPT_LOG: &str = r#"PhaseScriptExecution Upload /B/Script.sh (in target 'Shop' from project 'Shop')
    export API_TOKEN\=from-the-shell
    export CONFIGURATION\=Debug
    export DATABASE_URL\=from-another-process
    export PATH\=/opt/tools/bin
    export SIGNING_PEM\=first-line'
'second-line'
'third-line
    export SWIFT_REGISTRY_PASSWORD\=from-a-setting
    export BUILD_LICENCE\=from-a-namesake
    export SENTRY_AUTH\=from-xcode27\ launcher
    setenv MAPS_ID from-an-old-xcode
    setenv ACTION build
    setenv CERTIFICATE "first-line
second-line
third-line"
    /bin/sh -c /B/Script.sh
error: the login from-xcode27 launcher was refused
2026-01-02T10:00:00.1Z     export REGION\=from-a-stamped-line
+ export MAPS=from-a-trace
+ UPLOAD_TOKEN=from-an-assignment
declare -x SENTRY=from-a-listing
+ curl -H 'Authorization: from-the-shell'
upload was denied
Command PhaseScriptExecution failed with a nonzero exit code
** BUILD FAILED **
"#;

#[test]
fn no_reply_quotes_a_value_from_the_environment() {
    let world =
        World::with(json!({"faults": {"xcodebuild build": {"stdout": SCRIPT_LOG, "exit": 65}}}));
    let command = |args: &[&str]| {
        let mut command = world.command(args);
        command.env("API_TOKEN", "from-the-shell");
        command
    };
    let server = Server::start_from(&mut command(&["--backend", "cli"]));
    server.call("build", json!({})).failed().has("was refused").lacks("from-").lacks("-line");
    server.call("report", json!({"section": "errors"})).has("curl").lacks("from-");
    let log = server.call("report", json!({"section": "log"})).lacks("from-").lacks("-line");
    log.has(r"export API_TOKEN\=<hidden>")
        .has(r"CONFIGURATION\=Debug")
        .has("/opt/tools/bin")
        .has("setenv ACTION build")
        .has("17:     /bin/sh");
    server.call("report", json!({"filter": "from-"})).has(": none");
    for file in walkdir::WalkDir::new(world.home.join("Library/Caches/xcproof")) {
        let stored = std::fs::read_to_string(file.unwrap().path()).unwrap_or_default();
        assert!(!stored.contains("from-") && !stored.contains("-line"), "{stored}");
    }

    // Without the step's heading, the dump is the end of the log.
    let dump = SCRIPT_LOG.split_once('\n').unwrap().1.replace("Command Phase", "");
    let dump = dump.replace("error: ", "");
    for args in [&["condense"][..], &["condense", "--json"]] {
        Output::of(&mut command(args), &dump)
            .has("upload was denied")
            .lacks("from-")
            .lacks("-line");
    }
}

#[test]
fn a_secret_setting_and_a_login_are_hidden_and_an_open_quote_hides_nothing_else() {
    let condense = |log: &str| Output::of(&mut World::new().command(&["condense"]), log).exits(1);
    let settings =
        "    SIGN_PASSWORD = hunter2\n    INFOPLIST_KEY_NAME = Shop\n** BUILD FAILED **\n";
    condense(settings).has("INFOPLIST_KEY_NAME = Shop").lacks("hunter2");
    condense("    export A=\"x\nerror: cannot clone https://me:hunter2@git.example/Kit\n")
        .has("https://<hidden>@git.example/Kit");
}

#[test]
fn a_word_or_a_name_in_a_variable_is_not_hidden_elsewhere() {
    let error = "/NetNewsWire/A.swift:1:1: error: no password in com.example.Shop for production at ssh://git@host/a";
    let log = format!(
        "    export CACHE_KEY\\=com.example.Shop\n    /bin/sh -c x\n{error}\n\
        error: refused OpenSesame, k3y-0f-the-maps and postgres://me:hunter2@db\n** BUILD FAILED **\n"
    );
    let world = World::new();
    let mut command = world.command(&["condense"]);
    command.envs([
        ("KEYCHAIN_PASSWORD", "password"),
        ("SONAR_PROJECT_KEY", "NetNewsWire"),
        ("AUTH_ENV", "production"),
        ("REMOTE", "ssh://git@host/a"),
        ("MATCH_PASSWORD", "OpenSesame"),
        ("MAPS_KEY_PROD", "k3y-0f-the-maps"),
    ]);
    Output::of(&mut command, log)
        .has(error)
        .has("<hidden>, <hidden> and postgres://me:<hidden>@db");
}

#[test]
fn only_the_user_can_read_a_log_in_the_cache_or_in_the_temporary_folder() {
    for has_cache in [true, false] {
        let world = World::with(json!({"faults": {"xcodebuild build": {"exit": 65}}}));
        if !has_cache {
            world.write(world.home.join("Library/Caches/xcproof"), "");
        }
        let server = world.serve_with(&["--backend", "cli"]);
        let reply = server.call("build", json!({})).failed();
        let log = std::path::Path::new(reply.text.rsplit_once("Log: ").unwrap().1.trim());
        assert_eq!(log.starts_with(&world.home), has_cache);
        for path in [log, log.parent().unwrap()] {
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
        }
        let printed = world.run(&["--backend", "cli", "build"]).exits(1).stdout;
        assert_eq!(printed.contains("Log: "), has_cache, "{printed}");
    }
}
