//! The process groups that we started, and how they are ended.

use std::process::Stdio;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::process::{
    Pid, Signal, WaitOptions, kill_process_group, test_kill_process_group, waitpgid,
};
use tokio::process::{Child, Command};

/// How long a group gets to act on one signal before the next.
const GRACE: Duration = Duration::from_millis(300);

/// Only the watchdog passes this flag, so it is no part of the command line's help.
const END_GROUP_FLAG: &str = "--watchdog-end-group";

static LIVE: Mutex<Vec<Group>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    pub(super) id: Pid,
    reach: Reach,
}

/// Which processes are ended along with a child.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    OwnGroup,
    /// Also the groups that it started: SwiftPM gives each compiler its own.
    Descendants,
}

impl Group {
    pub fn register(id: Pid, reach: Reach) -> Self {
        let group = Self { id, reach };
        LIVE.lock().push(group);
        group
    }

    /// Starts a shell that ends the group if xcproof dies without doing so, as after SIGKILL.
    /// Dropping the returned child kills the shell instead.
    ///
    /// To end descendant groups too, the shell runs this binary again. If the binary has been deleted, or
    /// only the group itself is to end, the shell sends the signals.
    pub fn watchdog(self) -> std::io::Result<Child> {
        const SCRIPT: &str = r#"read -r line; "$2" "$3" "$1" ||
            { kill -s INT -- "-$1" && /bin/sleep 1 && kill -s KILL -- "-$1"; }"#;
        let binary = std::env::current_exe().ok().filter(|_| self.reach == Reach::Descendants);
        let mut shell = watchdog_shell(SCRIPT, self.id.as_raw_nonzero());
        shell.arg(binary.unwrap_or_else(|| "false".into())).arg(END_GROUP_FLAG);
        shell.kill_on_drop(true).spawn()
    }

    /// Blocks until the group is gone.
    pub fn end(self) {
        end(&[self]);
    }

    pub fn end_in_background(self) {
        if LIVE.lock().contains(&self) && test_kill_process_group(self.id).is_ok() {
            // A thread, because a task would not run once the runtime has stopped.
            let _ = std::thread::Builder::new().spawn(move || self.end());
        } else {
            LIVE.lock().retain(|&other| other != self);
        }
    }
}

/// A shell that runs `script` with `group` as `$1`. Its stdin closes when xcproof exits for any reason.
pub(super) fn watchdog_shell(script: &str, group: impl ToString) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script, "xcproof-watchdog", &group.to_string()]).env_clear();
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    shell
}

/// Ends every child that is still there. Called once, as we exit.
pub fn end_all() {
    let all = LIVE.lock().clone();
    end(&all);
}

/// If a watchdog started this process, ends the group that it names and returns true.
pub fn end_group_for_watchdog() -> bool {
    let mut args = std::env::args_os().skip(1);
    let id = args.next().filter(|flag| flag == END_GROUP_FLAG).and(args.next());
    // To `kill`, group 1 means every process.
    let id = id.and_then(|id| id.to_str()?.parse().ok()).filter(|&id| id > 1);
    id.and_then(Pid::from_raw).map(|id| Group { id, reach: Reach::Descendants }.end()).is_some()
}

/// SIGINT comes first because it lets `xcodebuild` and SwiftPM stop in good order.
fn end(ending: &[Group]) {
    let with = |reach| -> Vec<Pid> {
        ending.iter().filter(|group| group.reach == reach).map(|group| group.id).collect()
    };
    let (mut alone, mut families) = (with(Reach::OwnGroup), with(Reach::Descendants));
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        suspend_with_descendants(&mut families);
        for &id in alone.iter().chain(&families) {
            // Descendants get SIGTERM at once: a compiler driver survives SIGINT long enough to start another
            // compiler.
            let is_descendant = signal == Signal::INT && ending.iter().all(|group| group.id != id);
            let _ = kill_process_group(id, if is_descendant { Signal::TERM } else { signal });
            let _ = kill_process_group(id, Signal::CONT);
        }
        let sent = Instant::now();
        while alone.len() + families.len() > 0 && sent.elapsed() < GRACE {
            std::thread::sleep(Duration::from_millis(1));
            alone.retain(is_alive);
            families.retain(is_alive);
        }
    }
    LIVE.lock().retain(|group| !ending.contains(group));
}

fn is_alive(&group: &Pid) -> bool {
    // An unreaped child still counts as a member of its group.
    let _ = waitpgid(group, WaitOptions::NOHANG);
    test_kill_process_group(group).is_ok()
}

/// Stops `groups`, and adds those that their members started.
/// A stopped process can neither start another nor die and hide its children from us.
fn suspend_with_descendants(groups: &mut Vec<Pid>) {
    groups.retain(|&group| kill_process_group(group, Signal::STOP).is_ok());
    let mut searched = 0;
    while searched < groups.len() {
        searched = groups.len();
        for group in groups_of_children(groups) {
            if !groups.contains(&group) && kill_process_group(group, Signal::STOP).is_ok() {
                groups.push(group);
            }
        }
    }
}

/// The groups that are led by a child of a member of `groups`.
fn groups_of_children(groups: &[Pid]) -> Vec<Pid> {
    let listed = std::process::Command::new("/bin/ps")
        .args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid="])
        .output();
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    let row = |line: &str| {
        let mut ids = line.split_whitespace().map(|id| Pid::from_raw(id.parse().ok()?));
        Some([ids.next()??, ids.next()??, ids.next()??])
    };
    let rows: Vec<[Pid; 3]> = String::from_utf8_lossy(&listed).lines().filter_map(row).collect();
    let members = rows.iter().filter(|[.., group]| groups.contains(group));
    let members: Vec<Pid> = members.map(|&[id, ..]| id).collect();
    rows.iter()
        .filter(|[id, parent, group]| id == group && members.contains(parent))
        .map(|&[id, ..]| id)
        .collect()
}
