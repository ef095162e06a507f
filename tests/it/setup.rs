//! `install`, `doctor` and `completions`. Every client here is a stand-in on the world's own `PATH`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::support::*;

const RECORDER: &str = r#"printf '%s\n' "${0##*/} $*" >> "$HOME/ran""#;

fn with_clients() -> World {
    let world = World::new();
    for name in ["claude", "codex", "gemini", "code", "opencode", "pi"] {
        world.stand_in(name, RECORDER);
    }
    world
}

/// The client commands that were run, with the binary's path as `BIN`.
fn ran(world: &World) -> String {
    fs::read_to_string(world.home.join("ran")).unwrap_or_default().replace(&binary(), "BIN")
}

fn binary() -> String {
    xcproof().canonicalize().unwrap().display().to_string()
}

fn settings_file(world: &World) -> PathBuf {
    world.home.join(".claude/settings.json")
}

fn read_json(world: &World, path: impl AsRef<Path>) -> Value {
    serde_json::from_str(world.read(path).trim_start_matches('\u{feff}')).unwrap()
}

#[test]
fn a_client_with_a_command_is_registered_through_it() {
    for (args, expected) in [
        (
            "claude-code",
            "claude mcp add --transport stdio --scope user xcproof -- BIN --reply-within=1500",
        ),
        (
            "claude-code --scope project --reply-within=50",
            "claude mcp add --transport stdio --scope project xcproof -- BIN --reply-within=50",
        ),
        ("codex --backend cli", "codex mcp add xcproof -- BIN --reply-within=240 --backend=cli"),
        ("gemini", "gemini mcp add --scope user xcproof BIN --reply-within=540 --native=on-demand"),
        (
            "opencode --reply-within 40",
            "opencode mcp add xcproof -- BIN --native=on-demand --reply-within=40",
        ),
        (
            "pi --scope project --host mini --project ~/Shop",
            "pi mcp add -l xcproof -- BIN --host=mini --project=~/Shop",
        ),
        (
            "vscode",
            r#"code --add-mcp {"type":"stdio","command":"BIN","args":["--reply-within=1500","--native=on-demand"],"name":"xcproof"}"#,
        ),
    ] {
        let world = with_clients();
        let args: Vec<&str> = ["install"].into_iter().chain(args.split(' ')).collect();
        world.run(&args).exits(0).has("Registered with");
        assert_eq!(ran(&world).lines().last(), Some(expected));
    }
}

#[test]
fn any_other_client_gets_a_snippet_whose_command_starts_the_server() {
    let world = with_clients();
    for (client, scope, file, section) in [
        (
            "claude-desktop",
            "user",
            "home/Library/Application Support/Claude/claude_desktop_config.json",
            "mcpServers",
        ),
        ("cursor", "user", "home/.cursor/mcp.json", "mcpServers"),
        ("zed", "project", "Shop/.zed/settings.json", "context_servers"),
        ("vscode", "project", "Shop/.vscode/mcp.json", "servers"),
    ] {
        let args = ["install", client, "--scope", scope];
        let output = world.run(&args).exits(0).has(file);
        let text = &output.stdout;
        let snippet = &text[text.find('{').unwrap()..=text.rfind('}').unwrap()];
        let entry = &serde_json::from_str::<Value>(snippet).unwrap()[section]["xcproof"];
        let mut command = world.program(entry["command"].as_str().unwrap());
        command.args(entry["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
        assert!(
            Server::start_from(&mut command).tools().iter().any(|tool| tool["name"] == "build")
        );

        assert!(!world.root.join(file).exists());
        world.write(world.root.join(file), format!("// mine\n{snippet}"));
        world.run(&args).exits(0).has("Already registered");
    }
    world
        .run(&["install", "codex", "--scope", "project"])
        .exits(0)
        .has(format!("[mcp_servers.xcproof]\ncommand = \"{}\"", binary()));
    world
        .run(&["install", "claude-desktop", "--scope", "project"])
        .exits(2)
        .has("no project scope");
    assert_eq!(ran(&world), "");
}

#[test]
fn every_global_flag_is_passed_on() {
    let world = with_clients();
    let help = world.run(&["install", "--help"]).stdout;
    let (_, global) = help.split_once("Print help").unwrap();
    let flags: Vec<&str> = global
        .lines()
        .filter_map(|line| line.split_whitespace().next().filter(|word| word.starts_with("--")))
        .collect();
    assert!(flags.len() >= 10, "{help}");
    world.run(&["--own-simulator", "install", "pi", "--dry-run"]).exits(0).has("--own-simulator");
    for flag in flags.into_iter().filter(|flag| !flag.starts_with("--own-simulator")) {
        let (typed, passed) = match flag {
            "--native" => ("all", "all"),
            "--backend" => ("cli", "cli"),
            "--project" | "--developer-dir" | "--trace" => {
                ("ios", &*format!("{}/ios", world.shop.display()))
            }
            _ => ("7", "7"),
        };
        world
            .run(&[flag, typed, "install", "pi", "--dry-run"])
            .exits(0)
            .has(format!("{flag}={passed}"));
    }
}

#[test]
fn a_dry_run_runs_and_writes_nothing() {
    let world = with_clients();
    world
        .run(&["install", "claude-code", "--hook", "--dry-run"])
        .exits(0)
        .has("Would run: claude mcp add")
        .has("PostToolUseFailure");
    assert_eq!(fs::read_dir(&world.home).unwrap().count(), 0);
}

#[test]
fn an_existing_entry_is_replaced_only_on_request() {
    let world = with_clients();
    let register = |command: &str| {
        let entry =
            json!({"command": command, "args": ["--reply-within", "1500"], "env": {"A": "1"}});
        world.write(
            world.home.join(".claude.json"),
            json!({"mcpServers": {"xcproof": entry}}).to_string(),
        );
    };
    register(&binary());
    world.run(&["install", "claude-code"]).exits(0).has("Already registered").lacks("--force");
    register("/old/xcproof");
    world.run(&["install", "claude-code"]).exits(2).has("/old/xcproof").has("--force");
    assert_eq!(ran(&world), "");
}

#[test]
fn an_entry_with_other_flags_is_shown() {
    let world = with_clients();
    let args = json!(["--reply-within", "240", "--host", "mini"]);
    let (command, file) = (json!(binary()), world.home.join(".codex/config.toml"));
    world.write(file, format!("[mcp_servers.xcproof]\ncommand = {command}\nargs = {args:#}\n"));
    world.run(&["install", "codex"]).exits(0).has("240 --host mini").has("--force");
    world.run(&["install", "codex", "--bridge-timeout", "240"]).exits(2).has("--host mini");
    let entry = json!({"command": command, "args": ["--reply-within", "1500", "--host", "mini"]});
    let settings = json!({"mcpServers": {"xcproof": entry}});
    world.write(world.home.join(".claude.json"), settings.to_string());
    world.run(&["install", "claude-code"]).exits(0).has("1500 --host mini").has("--force");
    assert_eq!(ran(&world), "");
}

#[test]
fn an_entry_is_found_however_it_is_written() {
    let (codex, gemini) = (".codex/config.toml", ".gemini/settings.json");
    for (client, file, text) in [
        ("codex", codex, "[mcp_servers.\"xcproof\"]\ncommand = '/old'"),
        ("codex", codex, "\u{feff}[mcp_servers]\r\nxcproof = { command = \"/old\" }\r\n"),
        ("codex", codex, "since = 2026-01-01\nmcp_servers.xcproof.command = \"/old\""),
        (
            "gemini",
            gemini,
            "\u{feff}// mine\n{\"mcpServers\": {\"xcproof\" : {\"command\": \"/old\"},}}",
        ),
    ] {
        let world = with_clients();
        world.write(world.home.join(file), text);
        world.run(&["install", client]).exits(2).has("It runs: /old");
        world.write(world.home.join(file), format!("{text}\n]"));
        world.run(&["install", client]).exits(2).has(file).has("Fix the file");
        assert_eq!(ran(&world), "");
        world.run(&["install", client, "--force"]).exits(0).has("Registered with");
    }
}

#[test]
fn an_entry_in_a_comment_or_another_section_is_not_ours() {
    for (client, file, text) in [
        ("codex", ".codex/config.toml", "# [mcp_servers.xcproof]\n# command = \"/old\""),
        ("gemini", ".gemini/settings.json", "{\"mcpServers\": {\n// \"xcproof\": {}\n}}"),
        ("gemini", ".gemini/settings.json", "// mine\n{\"themes\": {\"xcproof\": {}}}"),
    ] {
        let world = with_clients();
        world.write(world.home.join(file), text);
        world.run(&["install", client]).exits(0).has("Registered with");
    }
}

#[test]
fn opencode_is_registered_for_the_user_and_both_its_files_are_read() {
    let world = World::new();
    world.stand_in("opencode", &format!("{RECORDER}; echo '  --global  Add for all projects'"));
    world.run(&["install", "opencode"]).exits(0);
    assert!(ran(&world).contains("opencode mcp add --global xcproof -- BIN"));

    let folder = world.home.join(".config/opencode");
    world.write(folder.join("opencode.json"), "{}");
    world.write(folder.join("opencode.jsonc"), r#"{"mcp": {"xcproof": {"command": ["/old"]}}}"#);
    world.run(&["install", "opencode"]).exits(2).has("opencode.jsonc").has("It runs: /old");
}

#[test]
fn a_replacement_that_fails_loses_no_entry() {
    let taken = r#"grep -q xcproof "$file" && echo 'already exists' >&2 && exit 1"#;
    let restore = r#"echo "{\"mcpServers\":{\"xcproof\":$6}}" > "$file""#;
    let old = json!({"mcpServers": {"xcproof": {"command": "/old", "env": {"A": "1"}}}});
    for (add, add_json, status, said, is_kept) in [
        (format!("{taken}; true"), "false", 0, "Registered with", false),
        ("false".to_owned(), "false", 2, "by hand", true),
        (format!("{taken}; false"), restore, 2, "was put back", true),
        (
            format!("{taken}; false"),
            "false",
            2,
            r#"It was: {"command":"/old","env":{"A":"1"}}"#,
            false,
        ),
    ] {
        let world = World::new();
        let file = world.write(world.home.join(".claude.json"), old.to_string());
        let script = format!(
            r#"file="$HOME/.claude.json"
            case $2 in add) {add};; add-json) {add_json};; remove) echo {{}} > "$file";; esac"#
        );
        world.stand_in("claude", &script);
        world.run(&["install", "claude-code", "--force"]).exits(status).has(said);
        assert_eq!(read_json(&world, file) == old, is_kept);
    }
}

#[test]
fn a_clients_refusal_is_passed_on_unless_it_means_done() {
    let world = with_clients();
    world.stand_in("claude", "echo 'MCP server xcproof already exists in user config' >&2; exit 1");
    world.run(&["install", "claude-code"]).exits(0).has("Already registered");
    world.stand_in("gemini", "echo 'untrusted folder' >&2; exit 1");
    world.run(&["install", "gemini"]).exits(2).has("untrusted folder").has("\"mcpServers\"");
}

#[test]
fn the_chosen_xcode_reaches_a_client_that_drops_variables() {
    let world = with_clients();
    Output::of(world.command(&["install", "codex"]).env("DEVELOPER_DIR", "/Xcode Beta.app"), "")
        .exits(0)
        .has("=/Xcode Beta.app'");
    assert!(ran(&world).ends_with("--developer-dir=/Xcode Beta.app\n"));
}

#[test]
fn the_hook_and_the_status_line_are_added_once() {
    let world = with_clients();
    world.run(&["install", "claude-code", "--hook"]).exits(0);
    let settings = read_json(&world, settings_file(&world));
    for (event, timeout) in [("PreToolUse", 10), ("PostToolUse", 60), ("PostToolUseFailure", 60)] {
        let handler =
            json!({"type": "command", "command": binary(), "args": ["hook"], "timeout": timeout});
        assert_eq!(settings["hooks"][event], json!([{"matcher": "Bash", "hooks": [handler]}]));
    }
    let line = settings["statusLine"]["command"].as_str().unwrap();
    assert_eq!(shlex::split(line).unwrap(), [binary(), "statusline".to_owned()]);

    let once = world.read(settings_file(&world));
    world.run(&["install", "claude-code", "--hook"]).exits(0).has("already");
    assert_eq!(world.read(settings_file(&world)), once);
    world.run(&["install", "codex", "--hook"]).exits(2).has("claude-code");
}

#[test]
fn the_hook_loses_nothing_in_the_settings() {
    let world = with_clients();
    let head = "\u{feff}{\r\n\t\"é\": [1.50,  123456789012345678901234567890],\r\n\t\"hooks\": ";
    let tail = ",\r\n\t\"statusLine\": {\"type\":\"command\",\"command\":\"mine\"}\r\n}\r\n";
    let theirs = json!({"matcher": "Edit", "hooks": [{"type": "command", "command": "fmt"}]});
    let moved = json!({"matcher": "Bash", "hooks": [{"command": "/old/xcproof", "args": ["hook", "--no-bundle"]}]});
    let hooks = json!({"Stop": [theirs], "PostToolUse": [theirs], "PreToolUse": [moved]});
    let real = world.write(world.home.join("dotfiles/claude.json"), format!("{head}{hooks}{tail}"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    fs::create_dir(world.home.join(".claude")).unwrap();
    symlink(&real, settings_file(&world)).unwrap();

    world.run(&["install", "claude-code", "--hook"]).exits(0).has("Your status line was kept");

    let text = world.read(&real);
    assert!(text.starts_with(head) && text.ends_with(tail), "{text}");
    assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
    let hooks = &read_json(&world, &real)["hooks"];
    assert_eq!((&hooks["Stop"][0], &hooks["PostToolUse"][0]), (&theirs, &theirs));
    assert_eq!(hooks["PostToolUse"][1]["matcher"], "Bash");
    assert_eq!(
        hooks["PreToolUse"],
        json!([{"matcher": "Bash", "hooks": [{"command": binary(), "args": ["hook", "--no-bundle"]}]}])
    );
    assert!(settings_file(&world).is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    // A project's status line would hide the user's.
    world.run(&["install", "claude-code", "--hook", "--scope", "project"]).exits(0);
    assert!(read_json(&world, ".claude/settings.local.json")["statusLine"].is_null());

    world.run(&["install", "claude-code", "--hook", "--replace-status-line"]).exits(0).has("mine");
    assert!(!world.read(&real).contains("mine"));
}

#[test]
fn settings_that_cannot_be_understood_stop_the_install() {
    for text in ["{\"a\": 1,}", "[]", "{\"hooks\": {\"PreToolUse\": \"x\"}}"] {
        let world = with_clients();
        world.write(settings_file(&world), text);
        world.run(&["install", "claude-code", "--hook"]).exits(2).has("settings.json");
        assert_eq!((world.read(settings_file(&world)).as_str(), ran(&world).as_str()), (text, ""));
    }
}

#[test]
fn doctor_passes_a_healthy_set_up_and_opens_nothing() {
    for xcode in XCODES {
        let world = World::with(json!({"xcode": xcode}));
        world
            .run(&["doctor"])
            .exits(0)
            .has("0 problems, 0 warnings")
            .has("Shop.xcodeproj")
            .has("Approval");
        assert!(world.calls("XcodeOpenWorkspace").is_empty());
        assert_eq!(world.launches("mcpbridge").len(), 1);
    }
}

#[test]
fn doctor_prints_the_fix_for_each_broken_tool() {
    let fails = |stderr: &str| json!({"stderr": stderr, "exit": 1});
    for (scenario, status, fix) in [
        (
            json!({"faults": {"xcodebuild -version": fails("requires Xcode")}}),
            2,
            "$ sudo xcode-select --switch /Applications/Xcode",
        ),
        (
            json!({"faults": {"xcodebuild -version": fails("You have not agreed to the Xcode license")}}),
            2,
            "$ sudo xcodebuild -license",
        ),
        (
            json!({"faults": {"xcodebuild -version": {"stdout": "Xcode 16.4\n", "exit": 0}}}),
            0,
            "16.4 has no bridge",
        ),
        (
            json!({"faults": {"xcresulttool": fails("gone")}}),
            2,
            "$ sudo xcodebuild -runFirstLaunch",
        ),
        (
            json!({"faults": {"simctl list": {"stdout": "{\"devices\":{}}", "exit": 0}}}),
            0,
            "$ xcodebuild -downloadPlatform iOS",
        ),
        (json!({"faults": {"mcpbridge": fails("no running Xcode")}}), 0, "$ open -a Xcode"),
        (json!({"xcode": "26.5", "bridge": {"noTools": true}}), 0, "let external agents use"),
        (json!({"xcode": "26.5", "bridge": {"windows": []}}), 0, "the project is not open"),
        (
            json!({"faults": {"mcp-server status": {"stdout": "{\"permission\":{\"enabled\":false}}", "exit": 0}}}),
            0,
            "$ sudo xcrun mcp-server enable",
        ),
    ] {
        let world = World::with(scenario);
        world.stand_in("sudo", RECORDER);
        world.run(&["doctor"]).exits(status).has(fix);
        assert_eq!(ran(&world), "");
    }
    World::new().run(&["doctor", "--developer-dir", "/none"]).exits(2).has("/none does not exist");
    let silent = World::with(json!({"faults": {"tools/list": {"stall": true}}}));
    silent.run(&["doctor", "--bridge-timeout", "0.3"]).exits(2).has("approval dialog");
}

#[test]
fn doctor_explains_approval() {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64() - 978_307_200.0;
    let status = |hours: f64| {
        let agent =
            json!({"trust": {"unsigned": {"path": binary(), "expiration": now + hours * 3600.0}}});
        let status =
            json!({"running": true, "permission": {"enabled": true, "permittedAgents": [agent]}});
        json!({"mcp-server status json": {"stdout": format!("warning: odd\n{status}"), "exit": 1}})
    };
    let world = World::with(json!({"faults": status(3.0)}));
    let folder = format!("$ sudo xcrun mcp-server allow-folder {}", world.shop.display());
    world.run(&["doctor"]).exits(0).has("3.0 more hours").has("24 hours").has(folder);

    world.set(json!({"faults": status(-1.0), "bridge": {"approval": "pending"}}));
    world.run(&["doctor"]).exits(2).has("Approval: expired").has("24 hours");

    let (other, ours) =
        ("11111111-1111-1111-1111-111111111111", "22222222-2222-2222-2222-222222222222");
    let pending = format!(
        "Pending approvals:\n  {other}: unsigned /other fe5e\n  {ours}: unsigned {} ab12\nmcp-server: running\n",
        binary()
    );
    world.set(json!({"faults": {"mcp-server status text": {"stdout": pending, "exit": 0}}}));
    world
        .run(&["doctor"])
        .exits(2)
        .has(format!("$ sudo xcrun mcp-server approve {ours} --for-24-hours"))
        .lacks(other);
    assert!(world.calls("XcodeOpenWorkspace").is_empty());
}

#[test]
fn doctor_checks_the_config() {
    let world = World::new();
    for (config, status, said) in [
        ("sessionDefaults:\n  shceme: Shop\n", 0, "config.yaml:2: Unknown key `shceme`"),
        ("sessionDefaults:\n  scheme: Shpo\n", 0, "$ xcodebuild -list -project"),
        ("sessionDefaults:\n  scheme: [Shop]\n", 2, "Shop/.xcproof/config.yaml\n"),
        (
            "sessionDefaults:\n  simulatorName: iPhone 3\n",
            2,
            "`simulatorName` (.xcproof/config.yaml:2)",
        ),
        (
            "sessionDefaults:\n  projectPath: Gone.xcodeproj\n",
            2,
            "`projectPath` (.xcproof/config.yaml:2)",
        ),
        ("activeSessionDefaultsProfile: mac\n", 2, "config.yaml:1: Unknown profile `mac`"),
    ] {
        world.write(".xcproof/config.yaml", config);
        world.run(&["doctor"]).exits(status).has(said).has("$ ");
    }
    Output::of(world.command(&["doctor"]).env("XCPROOF_ARCH", "ppc"), "")
        .has("$ unset XCPROOF_ARCH");
}

#[test]
#[ignore = "needs bash and zsh"]
fn completions_work_in_their_shells() {
    let world = World::new();
    world.run(&["completions", "fish"]).exits(0).has("complete -c xcproof").has("doctor");
    let script = |shell: &str| world.run(&["completions", shell]).exits(0).stdout;
    let bash = needs("bash");
    let typed = "COMP_WORDS=(xcproof install claude-c); COMP_CWORD=2; _xcproof xcproof claude-c install; echo \"${COMPREPLY[@]}\"";
    assert_eq!(
        Output::of(&mut world.program(bash), script("bash") + typed).exits(0).stdout,
        "claude-code\n"
    );
    let zsh = needs("zsh");
    Output::of(world.program(zsh).arg("-n"), script("zsh")).exits(0);
}
