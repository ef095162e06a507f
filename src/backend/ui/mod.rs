//! Reads and drives an app's screen.

mod call;
mod conclusion;
mod connect;
mod driver;
mod fingerprint;
mod first_screen;
pub mod interaction;
mod memory;
mod play;
mod recording;
mod screen;
mod secrets;
pub mod step;
mod watched_app;

pub use call::{UiCall, UiOptions};
pub use driver::{Axe, INSTALL_AXE, SYNTHESIZE};
pub use first_screen::FirstScreen;
pub use memory::UiMemory;
