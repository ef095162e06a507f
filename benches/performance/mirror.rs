//! Our own time in a build of a mirrored checkout, through a real `sshd` on loopback.

#[path = "../../tests/it/remote/sshd.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod sshd;

use std::fs;

use walkdir::WalkDir;

use crate::support::{Output, World, json};
use crate::table::{self, ms, ratio, size};
use crate::{measure, workload};
use sshd::Sshd;

const FILES: usize = 20_000;
const EDITED: &str = "Modules/Module0/Sources/Part0/edited.bin";
const EDITED_BYTES: usize = 50_000;
const RUNS: usize = 15;

struct Costs {
    first_copy: f64,
    no_edit: f64,
    one_edit: f64,
    /// Sent for one edit, beyond the file's own size.
    extra_bytes: usize,
    fetch: f64,
}

pub fn costs() {
    let [small, large] = [FILES / 10, FILES].map(measure_with);
    table::header(&["A build with `--host`", "2,000 files", "20,000 files", "Ratio"]);
    let row = |name: &str, time: fn(&Costs) -> f64| {
        let (small, large) = (time(&small), time(&large));
        table::row(&[&name, &ms(small), &ms(large), &ratio(large, small)]);
    };
    row("With the first copy", |costs| costs.first_copy);
    row("After no edit", |costs| costs.no_edit);
    row("After editing one file", |costs| costs.one_edit);
    let sent = [&small, &large].map(|costs| size(costs.extra_bytes));
    table::row(&[&"It sends, beyond its own size", &sent[0], &sent[1], &""]);
    row("`xcproof fetch` of that file takes", |costs| costs.fetch);
}

fn measure_with(files: usize) -> Costs {
    let (mac, laptop) = (World::new(), World::new());
    let top = laptop.shop.join("Modules");
    workload::source_tree(&top, files, "swift");
    // Git would store equal files once.
    for file in WalkDir::new(&top).into_iter().flatten().filter(|it| it.file_type().is_file()) {
        laptop.write(file.path(), format!("// {:?}\n", file.file_name()));
    }
    let mut add = laptop.program("git");
    Output::of(add.args(["add", "."]), "").exits(0);
    let sshd = Sshd::start(&mac, &laptop);
    let server = laptop.serve_with(&["--host", "relayed", "--reply-within", "0"]);
    let build = || {
        measure::own_time(&mac, || {
            let (reply, time) = measure::call(&server, "build", &json!({}));
            reply.passed();
            time
        })
    };
    let first_copy = build();
    let no_edit = measure::typical(RUNS, build);
    let (mut random, mut extra_bytes) = (fastrand::Rng::with_seed(1), 0);
    let one_edit = measure::typical(RUNS, || {
        // Random bytes cannot be compressed, or sent as a difference.
        let bytes = Vec::from_iter((0..EDITED_BYTES).map(|_| random.u8(..)));
        laptop.write(EDITED, bytes);
        let before = sshd.relay.sent();
        let time = build();
        extra_bytes = extra_bytes.max(sshd.relay.sent() - before - EDITED_BYTES);
        time
    });
    let copy = laptop.root.join("fetched.bin");
    let fetch = measure::typical(3, || {
        let mut fetch = laptop.command(&["fetch", "--host", "relayed", EDITED]);
        let (output, time) = measure::command(fetch.arg(&copy), "");
        output.exits(0);
        assert!(fs::read(&copy).unwrap() == fs::read(laptop.shop.join(EDITED)).unwrap());
        fs::remove_file(&copy).unwrap();
        time
    });
    Costs { first_copy, no_edit, one_edit, extra_bytes, fetch }
}
