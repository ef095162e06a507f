//! The history as a person sees it: a terminal pane, and one line for a status bar.
//!
//! Both only read the history, so they follow jobs of any process and can disturb none.

mod desktop;

mod jobs;
mod pane;
mod rows;
mod scope;
mod statusline;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use ratatui::crossterm::{execute, terminal};
use rustix::io::Errno;
use tokio::signal::unix::{SignalKind, signal};

use crate::history::{self, State};
use crate::os::clock;

use jobs::wants_colour;
use pane::{Pane, PaneAction};
use scope::{JobFeed, WatchScope};
pub use statusline::statusline;

/// How often the history is polled. Polling works on every file system, and costs one folder listing.
const POLL_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Debug, clap::Args)]
pub struct WatchArgs {
    /// Follow the jobs of every project
    #[arg(long)]
    all: bool,
    /// Post a desktop notification when a job ends
    #[arg(long)]
    notify: bool,
}

/// `project` is the value of `--project`.
pub fn watch(project: Option<&Path>, args: WatchArgs) -> Result<()> {
    let scope = if args.all { WatchScope::default() } else { WatchScope::around(project, None)? };
    ensure!(
        io::stdout().is_terminal(),
        "`xcproof watch` needs a terminal. Over SSH, use `ssh -t`; in a script, use `xcproof statusline`"
    );
    let stop = stop_signals()?;
    let mut terminal = ratatui::try_init()
        .inspect_err(|_| exit_if_terminal_closed())
        .context("cannot use this terminal")?;
    // crossterm retries a read from a closed terminal for ever, so another thread has to notice.
    std::thread::Builder::new().spawn(|| {
        loop {
            std::thread::sleep(POLL_INTERVAL);
            exit_if_terminal_closed();
        }
    })?;
    let result = follow(&mut terminal, scope, &args, &stop);
    exit_if_terminal_closed();
    ratatui::restore();
    result
}

/// Exits without restoring the terminal, which would make ratatui panic. SIGHUP is not enough to detect this,
/// since a terminal sends it only to its own session.
fn exit_if_terminal_closed() {
    if matches!(rustix::io::write(io::stdout(), &[]), Err(Errno::IO | Errno::NXIO)) {
        std::process::exit(0);
    }
}

fn follow(
    terminal: &mut DefaultTerminal,
    scope: WatchScope,
    args: &WatchArgs,
    stop: &mpsc::Receiver<()>,
) -> Result<()> {
    let mut pane = Pane::new(scope.title(), wants_colour());
    let mut feed = JobFeed::new(scope);
    let mut is_stale = true;
    let mut is_first = true;
    while stop.try_recv().is_err() {
        if let Some(jobs) = feed.changed() {
            let has_just_ended = |job: &&jobs::Job| !is_first && !pane.has_seen_end_of(job.id());
            let ended = jobs.iter().filter(|job| job.state != State::Running);
            for job in ended.filter(has_just_ended).filter(|_| args.notify) {
                desktop::notify(&job.headline(clock::now()));
            }
            pane.show(jobs, history::report);
            is_stale = true;
        }
        is_first = false;
        if std::mem::take(&mut is_stale) || pane.has_stale_time(clock::now()) {
            terminal.draw(|frame| pane.draw(frame, clock::now()))?;
        }
        if !event::poll(POLL_INTERVAL)? {
            continue;
        }
        is_stale = true;
        let key = match event::read()? {
            Event::Key(key) if key.kind != KeyEventKind::Release => key,
            _ => continue,
        };
        match pane.press(key, history::report) {
            None => {}
            Some(PaneAction::Quit) => break,
            Some(PaneAction::Open(location, opener)) => {
                ratatui::restore();
                let opened = desktop::open(&location, opener);
                terminal::enable_raw_mode()?;
                execute!(io::stdout(), terminal::EnterAlternateScreen)?;
                terminal.resize(terminal.size()?.into())?;
                // Discard any Ctrl-C typed meanwhile, which was meant for the editor.
                stop.try_iter().count();
                pane.notice = opened.err().map(|error| format!("{error:#}"));
            }
        }
    }
    Ok(())
}

/// Receives SIGINT and SIGTERM, after which the terminal must be restored. After SIGHUP the terminal is gone.
fn stop_signals() -> Result<mpsc::Receiver<()>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    let (mut interrupt, mut terminate) = {
        let _context = runtime.enter();
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        runtime.block_on(async {
            loop {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                }
                let _ = sender.send(());
            }
        })
    })?;
    Ok(receiver)
}
