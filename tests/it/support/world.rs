//! A scratch Mac: a home folder, the stand-ins on `PATH`, and a checkout of `fixtures/Shop`.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Output, Reply, Server, wait_until};

#[path = "../../xcode/merge.rs"]
mod merge;

pub struct World {
    /// Holds `home`, `tmp`, `bin`, `xcode` (the simulation's state) and `Shop`.
    pub root: PathBuf,
    pub home: PathBuf,
    /// The checkout, and the working directory of every command.
    pub shop: PathBuf,
    _folder: TempDir,
}

/// One launch of `xcrun`, `xcodebuild` or `swift`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Launch {
    pub argv: Vec<String>,
    pub cwd: Option<PathBuf>,
    pub pid: u32,
    pub developer_dir: Option<String>,
    /// Those whose names start with `TEST_`.
    pub test_variables: Value,
}

impl World {
    /// A healthy project on the newest Xcode.
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("xcproof-").tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["home", "tmp", "bin", "xcode/gates"] {
            fs::create_dir_all(root.join(name)).unwrap();
        }
        for tool in ["xcrun", "xcodebuild", "swift"] {
            symlink(super::simulated_xcode(), root.join("bin").join(tool)).unwrap();
        }
        let (home, shop) = (root.join("home"), root.join("Shop"));
        let world = Self { root, home, shop, _folder: folder };
        world.checkout("Shop");
        world.set(json!({"project": {"path": world.project()}}));
        world
    }

    pub fn with(scenario: Value) -> Self {
        let world = Self::new();
        world.set(scenario);
        world
    }

    pub fn on(xcode: &str, scenario: Value) -> Self {
        // Shown only if the test fails, where it tells which turn of a loop did.
        eprintln!("Xcode {xcode} with {scenario}");
        let world = Self::with(json!({"xcode": xcode}));
        world.set(scenario);
        world
    }

    /// Changes the scenario by a JSON merge patch: objects merge, and `null` removes a key.
    pub fn set(&self, patch: Value) {
        self.update("scenario.json", |scenario| merge::merge(scenario, &patch));
    }

    /// Unlike [`Self::set`], keeps nothing of the call's earlier fault, and keeps this one's nulls.
    pub fn replace_fault(&self, call: &str, fault: Value) {
        self.update("scenario.json", |scenario| scenario["faults"][call] = fault);
    }

    pub fn install_axe(&self) {
        symlink(super::simulated_xcode(), self.root.join("bin/axe")).unwrap();
    }

    pub fn project(&self) -> PathBuf {
        self.shop.join("Shop.xcodeproj")
    }

    /// Copies `fixtures/Shop` to a folder under the root, as an empty git repository.
    pub fn checkout(&self, relative: &str) -> PathBuf {
        let folder = self.copy_fixture("Shop", relative);
        fs::create_dir_all(folder.join(".git/objects")).unwrap();
        fs::create_dir_all(folder.join(".git/refs")).unwrap();
        self.write(folder.join(".git/HEAD"), "ref: refs/heads/main\n");
        folder
    }

    pub fn copy_fixture(&self, name: &str, relative: &str) -> PathBuf {
        let (from, to) =
            (super::repository().join("fixtures").join(name), self.root.join(relative));
        for entry in WalkDir::new(&from).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                let path = to.join(entry.path().strip_prefix(&from).unwrap());
                self.write(path, fs::read(entry.path()).unwrap());
            }
        }
        to
    }

    /// Writes a file and the folders above it. A relative path is in the checkout.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.shop.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Replaces a file or link with an executable script for `sh`.
    pub fn write_script(&self, path: impl AsRef<Path>, script: &str) {
        let _ = fs::remove_file(self.shop.join(&path));
        let path = self.write(path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
    }

    /// Puts a script on `PATH` as the program `name`.
    pub fn stand_in(&self, name: &str, script: &str) {
        self.write_script(self.root.join("bin").join(name), script);
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.shop.join(path)).unwrap()
    }

    /// The whole environment of a command.
    pub fn environment(&self) -> [(&'static str, String); 5] {
        let path = |name: &str| self.root.join(name).display().to_string();
        [
            ("HOME", path("home")),
            ("TMPDIR", path("tmp")),
            ("PATH", path("bin") + ":/usr/bin:/bin"),
            // Keeps a real AXe, in one of Homebrew's usual folders, out of the tests.
            ("HOMEBREW_PREFIX", path("homebrew")),
            ("SIMULATED_XCODE", path("xcode")),
        ]
    }

    /// Any program, set to run in this world.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(self.environment()).current_dir(&self.shop);
        command
    }

    /// The product, for [`Server::start_from`] or [`Output::of`] after changing its folder or variables.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(super::xcproof());
        command.args(args);
        command
    }

    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    pub fn serve_in(&self, folder: impl AsRef<Path>, flags: &[&str]) -> Server {
        Server::start_from(self.command(flags).current_dir(folder))
    }

    pub fn serve_with(&self, flags: &[&str]) -> Server {
        Server::start_from(&mut self.command(flags))
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Output {
        Output::of(&mut self.command(args), "")
    }

    /// Holds every such call until [`Self::release`]. It is named as in `tests/xcode/faults.rs`.
    pub fn hold(&self, call: &str) {
        let _ = fs::remove_file(self.root.join("xcode/gates").join(gate(call)));
        self.set(json!({"faults": {call: {"gate": gate(call)}}}));
    }

    /// Opens the gate of a held call, or any gate that the scenario names.
    pub fn release(&self, call: &str) {
        self.write(self.root.join("xcode/gates").join(gate(call)), "");
    }

    /// Calls a tool on a server of its own.
    #[track_caller]
    pub fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.serve().call(tool, arguments)
    }

    /// The launches whose argv has all these words, such as `"simctl boot"`; with `""`, all.
    pub fn launches(&self, words: &str) -> Vec<Launch> {
        let launches = self.records("launches.jsonl").into_iter();
        let launches = launches.map(|launch| serde_json::from_value::<Launch>(launch).unwrap());
        let has_words = |launch: &Launch| {
            words.split_whitespace().all(|word| launch.argv.iter().any(|arg| arg == word))
        };
        launches.filter(has_words).collect()
    }

    /// Every message that a bridge received.
    pub fn requests(&self) -> Vec<Value> {
        self.records("requests.jsonl")
    }

    /// The arguments of each call to one of Xcode's tools, or the parameters of a method's.
    pub fn calls(&self, name: &str) -> Vec<Value> {
        let pick = |request: Value| match &request["params"] {
            params if params["name"] == name => Some(params["arguments"].clone()),
            params => (request["method"] == name).then(|| params.clone()),
        };
        self.requests().into_iter().filter_map(pick).collect()
    }

    #[track_caller]
    pub fn await_calls(&self, name: &str, count: usize) {
        wait_until(&format!("Xcode has {count} of {name}"), || self.calls(name).len() >= count);
    }

    /// Waits until a held test run is under way in Xcode, where `StopProject` can end it.
    #[track_caller]
    pub fn await_test_run(&self) {
        wait_until("a test run begins", || {
            let workspaces = fs::read_to_string(self.root.join("xcode/workspaces.json"));
            workspaces.is_ok_and(|json| json.contains(r#""testGate":""#))
        });
    }

    /// Waits for the first such launch.
    #[track_caller]
    pub fn await_launch(&self, words: &str) -> Launch {
        wait_until(&format!("`{words}` starts"), || !self.launches(words).is_empty());
        self.launches(words).remove(0)
    }

    /// The `scheme`, `plan` and `destination` now selected in Xcode's only workspace.
    #[track_caller]
    pub fn selected(&self) -> Value {
        let workspaces: Value =
            serde_json::from_str(&self.read(self.root.join("xcode/workspaces.json"))).unwrap();
        let [workspace] = Vec::from_iter(workspaces.as_object().unwrap().values())[..] else {
            panic!("not one workspace: {workspaces}");
        };
        json!({"scheme": workspace["scheme"], "plan": workspace["plan"], "destination": workspace["destination"]})
    }

    /// Selects as a person would in Xcode's toolbar, in each workspace that a call has used.
    pub fn select(&self, patch: Value) {
        self.update("workspaces.json", |workspaces| {
            let workspaces = workspaces.as_object_mut().unwrap().values_mut();
            workspaces.for_each(|workspace| merge::merge(workspace, &patch));
        });
    }

    fn update(&self, name: &str, change: impl FnOnce(&mut Value)) {
        let path = self.root.join("xcode").join(name);
        let lock = File::create(path.with_extension("json.lock")).unwrap();
        lock.lock().unwrap();
        let mut value =
            fs::read(&path).map_or(json!({}), |bytes| serde_json::from_slice(&bytes).unwrap());
        change(&mut value);
        fs::rename(self.write(path.with_extension("new"), value.to_string()), path).unwrap();
    }

    fn records(&self, name: &str) -> Vec<Value> {
        let bytes = fs::read(self.root.join("xcode").join(name)).unwrap_or_default();
        // The last line may be half written.
        let records = serde_json::Deserializer::from_slice(&bytes).into_iter();
        records.map_while(Result::ok).collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if let Ok(panics) = fs::read_to_string(self.root.join("xcode/panics.txt")) {
            eprintln!("{panics}");
            assert!(std::thread::panicking(), "the simulated Xcode panicked");
        }
    }
}

fn gate(call: &str) -> String {
    call.replace('/', "-")
}
