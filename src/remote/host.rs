//! Starts a program on one host, and explains why that failed.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::process::Command;

use crate::apple::Toolchain;
use crate::mcp_client::link::Link;
use crate::mcp_client::trace::Trace;
use crate::os::{find_program, process};
use crate::text;

/// Covers the login, the shell's start-up files and the handshake.
const START_DEADLINE: Duration = Duration::from_secs(15);

/// Keys and host checking are left to the user's own SSH configuration.
const SSH_OPTIONS: [&str; 7] = [
    "BatchMode=yes",
    "ConnectTimeout=6",
    // A Mac that falls asleep does not close the connection, so probe it.
    "ServerAliveInterval=5",
    "ServerAliveCountMax=4",
    // A configuration may set these three for interactive logins. They would break ours.
    "RequestTTY=no",
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
];

/// A script for `sh`. It extends the bare `PATH` of an SSH command, and its `echo` ends any line
/// that the shell's start-up files left unfinished.
const LAUNCHER: &str = "PATH=$PATH:$HOME/.cargo/bin:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin; \
    unset XCPROOF_HOST; echo; exec xcproof \"$@\"";

/// A line that parts a command's own output from what the shell's start-up files print.
pub const MARK: &str = "xcproof-output";

/// What `ssh` or the shell prints, and our explanation. `HOST` stands for the host's name.
const CAUSES: [(&str, &str); 10] = [
    ("exit status: 127", NOT_INSTALLED),
    ("exit status: 126", NOT_INSTALLED),
    (
        "HOST IDENTIFICATION HAS CHANGED",
        "its host key has changed. Find out why before you trust it with `ssh HOST`",
    ),
    (
        "Host key verification failed",
        "its host key is unknown or has changed. Check it by running `ssh HOST` in a terminal",
    ),
    ("Permission denied (", KEY_REFUSED),
    ("Too many authentication failures", KEY_REFUSED),
    ("Could not resolve hostname", "the name is unknown. Check it against your SSH configuration"),
    ("unexpected argument", OTHER_VERSION),
    ("unrecognized subcommand", OTHER_VERSION),
    ("exit status: 255", "it is unreachable. Check that it is awake and that Remote Login is on"),
];
const NOT_INSTALLED: &str = "xcproof is not installed there, or cannot run. Install it so that `ssh HOST xcproof --version` works";
const OTHER_VERSION: &str = "its xcproof is another version. Install the same one on both machines";
const KEY_REFUSED: &str = "it refused the key. Add yours with `ssh-copy-id HOST`, and to `ssh-agent` if it has a passphrase";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Host {
    Local,
    Ssh(String),
}

impl Host {
    pub fn parse(name: &str) -> Result<Self> {
        let name = name.trim();
        // An SSH configuration can put the name into a `ProxyCommand`, where a shell reads it.
        let is_plain = |c: char| c.is_alphanumeric() || "._-@:%[]/+".contains(c);
        let is_option = name.split(['@', '/']).any(|part| part.starts_with('-'));
        ensure!(
            !name.is_empty() && !is_option && name.chars().all(is_plain),
            "`{}` is no host name. Give `--host` a name such as `mini`, `dev@mini.local` or `local`, and put options in your SSH configuration",
            text::shorten(name, 200)
        );
        Ok(match name {
            "local" => Self::Local,
            _ => Self::Ssh(name.to_owned()),
        })
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Local => "local",
            Self::Ssh(name) => name,
        }
    }

    /// Starts the MCP server. `variables` are `NAME=value`, which SSH would not pass on by itself.
    pub async fn serve(&self, variables: &[String], flags: &[OsString]) -> Result<Link> {
        let opening = Link::open(self.xcproof(variables, flags)?, Trace::default());
        within_start_deadline(opening).await?.map_err(|ended| anyhow!(self.explain(ended.cause())))
    }

    pub fn xcproof(&self, variables: &[String], args: &[OsString]) -> Result<Command> {
        if *self == Self::Local {
            let mut command = Command::new(std::env::current_exe()?);
            command.args(args).env_remove("XCPROOF_HOST");
            return Ok(command);
        }
        let args = args.iter().map(|arg| arg.to_str());
        let args: Vec<&str> = args.collect::<Option<_>>().context("an argument is not UTF-8")?;
        self.script(variables, LAUNCHER, &args)
    }

    /// Runs `script`, whose own output follows [`MARK`].
    pub fn marked_script(&self, script: &str, args: &[&str]) -> Result<Command> {
        self.script(&[], &format!("echo; echo {MARK}; {script}"), args)
    }

    /// `exit` is the exit status and last output of the `ssh`. The sentence has no full stop.
    pub fn lost_connection(&self, exit: &str) -> String {
        format!(
            "The connection to {} was lost ({}), so there is no verdict. Nothing was rerun",
            self.name(),
            one_line(exit)
        )
    }

    /// Runs `script` with `sh`, whatever the login shell is. It gets `args` as `$1` and so on.
    fn script(&self, variables: &[String], script: &str, args: &[&str]) -> Result<Command> {
        let words =
            ["exec", "/usr/bin/env"].into_iter().chain(variables.iter().map(String::as_str));
        let words = words.chain(["/bin/sh", "-c", script, "sh"]).chain(args.iter().copied());
        let mut command = Command::new(find_program("ssh").context("`ssh` is not installed here")?);
        command.args(SSH_OPTIONS.into_iter().flat_map(|option| ["-o", option]));
        command.args(["--", self.name(), &shlex::try_join(words)?]);
        Ok(command)
    }

    /// `exit` is the exit status and last output of an `ssh` that ended before xcproof answered.
    pub fn explain(&self, exit: &str) -> String {
        let said = one_line(exit);
        match CAUSES.iter().find(|(sign, _)| exit.contains(sign)) {
            Some((_, cause)) => format!("{} ({said})", cause.replace("HOST", self.name())),
            None => format!("xcproof did not start there ({said})"),
        }
    }
}

/// Tries each host in turn. `toolchain` is this machine's, for `local`.
pub async fn first_usable<'a, T, Opened: Future<Output = Result<T>>>(
    hosts: &'a [Host],
    toolchain: &Toolchain,
    open: impl Fn(&'a Host) -> Opened,
) -> Result<T> {
    let mut causes = String::new();
    for host in hosts {
        let opened = match host {
            Host::Local if !has_xcode(toolchain).await => Err(anyhow!("this machine has no Xcode")),
            _ => open(host).await,
        };
        match opened {
            Ok(opened) => return Ok(opened),
            Err(cause) => causes += &format!("\n{}: {cause:#}", host.name()),
        }
    }
    bail!("No host could be used. The next call tries again.{causes}")
}

pub async fn within_start_deadline<T>(start: impl Future<Output = T>) -> Result<T> {
    let started = tokio::time::timeout(START_DEADLINE, start).await.ok();
    started.with_context(|| format!("it did not answer within {} s", START_DEADLINE.as_secs()))
}

/// What a command printed after [`MARK`].
pub fn after_mark(printed: &str) -> &str {
    printed.split_once(&format!("\n{MARK}\n")).map_or("", |(_, own)| own)
}

/// A program's output, made fit to quote inside a sentence.
pub fn one_line(output: &str) -> String {
    let output = text::printable(output);
    text::shorten(&Vec::from_iter(output.split_whitespace()).join(" "), 500).into_owned()
}

/// Every Mac has an `xcodebuild`, which fails unless Xcode is installed.
async fn has_xcode(toolchain: &Toolchain) -> bool {
    let Ok(mut version) = toolchain.command("xcodebuild") else {
        return false;
    };
    version.arg("-version");
    process::stdout_of(version, START_DEADLINE).await.is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_an_option_or_a_command() {
        for name in ["mini", "dev@mini.local", "ssh://dev@[::1]:2222", " mini"] {
            assert_eq!(Host::parse(name).unwrap().name(), name.trim());
        }
        for name in ["", "-v", "dev@-v", "ssh://-v", "a b", "a;b", "$(a)", "a\nb"] {
            assert!(Host::parse(name).is_err(), "{name}");
        }
    }
}
