//! The product with too little of something, by means that work for root and on a Mac alike.

use std::process::Command;

use crate::support::*;

impl World {
    /// The product can make folders and files, but a write past `blocks` of 512 bytes fails, as on
    /// a full disk. Xcode's tools are spared, since the simulation keeps its state in files.
    pub fn command_on_full_disk(&self, blocks: u32, args: &[&str]) -> Command {
        let spared = self.root.join("spared");
        for tool in ["xcrun", "xcodebuild", "swift"] {
            let script =
                format!("ulimit -S -f unlimited\nexec \"$SIMULATED_XCODE/../bin/{tool}\" \"$@\"\n");
            if !spared.join(tool).exists() {
                self.write_script(spared.join(tool), &script);
            }
        }
        let mut command = self.command_after(&format!("trap '' XFSZ; ulimit -S -f {blocks}"), args);
        command.env("PATH", format!("{}:/usr/bin:/bin", spared.display()));
        command
    }

    /// The product dies if it needs more memory than this, on a system that enforces the limit.
    pub fn command_within(&self, megabytes: u32, args: &[&str]) -> Command {
        self.command_after(&format!("ulimit -d {} 2>/dev/null", megabytes << 10), args)
    }

    fn command_after(&self, script: &str, args: &[&str]) -> Command {
        let mut command = self.program("/bin/sh");
        command.args(["-c", &format!("{script}; exec \"$0\" \"$@\"")]);
        command.arg(xcproof()).args(args);
        command
    }
}

#[test]
fn a_job_needs_well_under_the_usual_stack_of_8_mb() {
    let world = World::new();
    for operation in ["test", "run"] {
        Output::of(&mut world.command_after("ulimit -s 3072", &[operation]), "").exits(0);
    }
}
