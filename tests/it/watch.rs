//! The status line, and the pane in a real terminal.

use std::path::PathBuf;
use std::process::{Child, Stdio};

use rustix::process::Signal;

use crate::support::scenarios::outcome;
use crate::support::*;

const BUILD: [&str; 3] = ["build", "--backend", "cli"];

fn broken() -> World {
    World::with(json!({"project": {"diagnostics": [
        {"file": "Shop/CartView.swift", "line": 4, "column": 9, "message": "cannot find 'totl' in scope"}]}}))
}

/// A build that runs until `xcodebuild build` is released.
fn held_build(world: &World) -> Child {
    world.hold("xcodebuild build");
    let earlier = world.launches("xcodebuild build").len();
    let build = world.command(&BUILD).stdout(Stdio::null()).spawn().unwrap();
    wait_until("it builds", || world.launches("xcodebuild build").len() > earlier);
    build
}

#[test]
fn the_status_line_follows_this_projects_builds() {
    let world = broken();
    world.run(&["statusline"]).exits(0).has("No builds yet");
    world.run(&BUILD);
    world.run(&["exec", "--", "xcodebuild", "-version"]);
    let line = world.run(&["statusline"]).stdout;
    assert_eq!(line, "✗ FAILED build: 1 error · just now\n");

    let other = world.checkout("Other");
    let statusline = || {
        let mut command = world.command(&["statusline"]);
        command.current_dir(&other);
        command
    };
    Output::of(&mut statusline(), "not JSON").has("No builds yet");
    let session = json!({"workspace": {"current_dir": world.shop.join("Shop")}}).to_string();
    Output::of(&mut statusline(), &session).has("\x1b[31m✗ FAILED");
    let plain = Output::of(statusline().env("NO_COLOR", "1").env("COLUMNS", "12"), &session);
    assert_eq!(plain.stdout, "✗ FAILED bu…\n");
}

#[test]
fn a_red_test_stays_on_the_status_line_until_it_passes_or_is_deleted() {
    let world = World::with(outcome("failed"));
    let status = || world.run(&["statusline"]);
    for mend in [
        outcome("passed"),
        json!({"project": {"tests": [{"id": "ShopTests/CartTests/testRemove()"}]}}),
    ] {
        world.set(outcome("failed"));
        world.run(&["test"]).exits(1);
        status().has("✗ FAILED test: 1 failed").lacks("still");
        for passing in
            [&BUILD[..], &["test", "ShopTests/DiscountTests"], &["test", "--scheme", "ShopKit"]]
        {
            world.run(passing).exits(0);
            status().has("✗ 1 test still failing: testTotal() · PASSED");
        }
        world.set(json!({"project": {"outcomes": null}}));
        world.set(mend);
        world.run(&["test"]).exits(0);
        status().has("✓ PASSED test");
    }
}

#[test]
fn a_job_whose_process_died_is_interrupted() {
    let world = World::new();
    let mut build = held_build(&world);
    world.run(&["statusline"]).has("● RUNNING build 0:");
    build.kill().unwrap();
    build.wait().unwrap();
    world.release("xcodebuild build");
    world.run(&["statusline"]).has("? INTERRUPTED build");
}

#[test]
fn the_status_line_does_not_wait_for_a_silent_stdin() {
    let world = World::new();
    let mut command = world.command(&["statusline"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    wait_until("it ends", || child.try_wait().unwrap().is_some());
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_pane_says_when_it_has_no_terminal() {
    let output = World::new().run(&["watch"]).exits(2);
    assert!(output.stderr.contains("ssh -t"), "{output:?}");
}

/// A tmux server of our own, whose one window runs the pane and then says how the terminal was left.
struct Terminal<'a> {
    world: &'a World,
    tmux: PathBuf,
}

impl<'a> Terminal<'a> {
    fn open(world: &'a World) -> Self {
        let terminal = Self { world, tmux: needs("tmux") };
        for name in ["xed", "my editor", "osascript"] {
            world.stand_in(name, &format!(r#"echo {name} "$@" >> "$HOME/opened""#));
        }
        world.write(world.home.join("opened"), "");
        let script = r#"before=$(stty -g)
            EDITOR="'my editor' -w" sh -c 'echo $$ > "$HOME/pid"; exec "$0" watch --notify' "$0"
            [ "$before" = "$(stty -g)" ] && echo restored
            read line"#;
        let binary = xcproof();
        let size = ["new-session", "-d", "-x", "80", "-y", "20"];
        terminal.tmux(&[&size[..], &["sh", "-c", script, binary.to_str().unwrap()]].concat());
        terminal.shows("No builds yet");
        terminal
    }

    fn tmux(&self, args: &[&str]) -> String {
        let mut command = self.world.program(&self.tmux);
        command.args(["-u", "-f", "/dev/null", "-S"]).arg(self.world.root.join("tmux"));
        Output::of(command.args(args), "").stdout
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        wait_until(text, || self.tmux(&["capture-pane", "-p"]).contains(text));
    }

    #[track_caller]
    fn has_run(&self, text: &str) {
        wait_until(text, || self.world.read(self.world.home.join("opened")).contains(text));
    }

    #[track_caller]
    fn is_restored(&self) {
        self.shows("restored");
        let modes = self.tmux(&["display-message", "-p", "#{alternate_on} #{cursor_flag}"]);
        assert_eq!(modes, "0 1\n");
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_pane_follows_a_failing_a_running_and_a_passing_build() {
    let world = broken();
    let terminal = Terminal::open(&world);
    world.run(&BUILD);
    terminal.shows("❯ 4:9 cannot find 'totl' in scope");
    terminal.has_run("-- FAILED build: 1 error");
    let file = world.shop.join("Shop/CartView.swift").display().to_string();
    terminal.tmux(&["send-keys", "Enter"]);
    terminal.has_run(&format!("xed -l 4 {file}"));
    terminal.shows("FAILED build");
    terminal.tmux(&["send-keys", "e"]);
    terminal.has_run(&format!("my editor -w +4 {file}"));

    world.set(json!({"project": {"diagnostics": []}}));
    let mut build = held_build(&world);
    terminal.shows("● RUNNING build");
    world.release("xcodebuild build");
    build.wait().unwrap();
    terminal.shows("✓ PASSED build");
    terminal.tmux(&["send-keys", "Left"]);
    terminal.shows("[✗ 1] ✓ 2");
    terminal.tmux(&["send-keys", "q"]);
    terminal.is_restored();
}

#[test]
#[ignore = "needs tmux"]
fn the_pane_keeps_a_hooks_job_that_never_ended() {
    let world = World::new();
    let terminal = Terminal::open(&world);
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "cwd": world.shop,
        "tool_input": {"command": "swift build", "timeout": 1}});
    Output::of(&mut world.command(&["hook"]), event.to_string()).exits(0);
    terminal.shows("INTERRUPTED build: it was refused, or stopped");
}

#[test]
#[ignore = "needs tmux"]
fn the_terminal_is_restored_after_sigterm() {
    let world = World::new();
    let terminal = Terminal::open(&world);
    signal(world.read(world.home.join("pid")).trim().parse().unwrap(), Signal::TERM);
    terminal.is_restored();
}
