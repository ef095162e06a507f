//! `ui` against the simulated Shop app, behind both drivers.

mod app;
mod drivers;
mod false_effects;
mod screens;
mod secrets;
mod steps;

use crate::support::*;

const PASSWORD: &str = "hunter2-Xyzzy";
const DRIVERS: [Driver; 2] = [Driver::Axe, Driver::Xcode];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Driver {
    Axe,
    Xcode,
}

impl Driver {
    /// `ui` is the scenario's section of that name.
    fn world(self, ui: Value) -> World {
        eprintln!("{self:?} with {ui}");
        let world = World::with(json!({"ui": ui}));
        if self == Self::Axe {
            world.install_axe();
        }
        world
    }

    fn dashboard(self) -> World {
        self.world(json!({"page": "dashboard"}))
    }
}

#[track_caller]
fn play(server: &Server, steps: Value) -> Reply {
    server.call("ui", json!({"steps": steps}))
}

fn login(password: &str) -> Value {
    json!([
        {"type": "ann@example.com", "into": "Email"},
        {"type": password, "into": "#password"},
        {"tap": "Sign in"},
    ])
}

/// Kills the app that was launched last.
fn end_app(world: &World) {
    let shop: Value =
        serde_json::from_str(&world.read(world.root.join("xcode/shop.json"))).unwrap();
    let pid = shop["pid"].as_u64().unwrap().try_into().unwrap();
    signal(pid, rustix::process::Signal::KILL);
    wait_until("the app has ended", || !is_alive(pid));
}

/// How many inputs either driver was given.
fn inputs(world: &World) -> usize {
    let commands = world.calls("DeviceInteractionSynthesize");
    let commands = commands.iter().filter(|call| call["interactionCommand"].is_string());
    commands.count() + world.launches("axe").len() - world.launches("axe describe-ui").len()
}

/// The ref on the line that has `text`.
#[track_caller]
fn ref_of(reply: &Reply, text: &str) -> String {
    let line = reply.text.lines().find(|line| line.starts_with('@') && line.contains(text));
    line.unwrap_or_else(|| panic!("no `{text}` in {}", reply.text))
        .split(' ')
        .next()
        .unwrap()
        .to_owned()
}
