//! An `sshd` on a loopback port, with throwaway keys, and an `ssh` that knows only that one.
//!
//! | Host | Is |
//! |---|---|
//! | `mini` | The Mac |
//! | `relayed` | The Mac, through a [`Relay`] |
//! | `wrong-key` | The Mac, with a key that it does not accept |
//! | `stranger` | The Mac, without its host key |
//! | `closed` | A port that we hold and do not listen on |

#[path = "relay.rs"]
mod relay;

use std::fs;
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use tokio::net::TcpSocket;

use crate::support::*;
use relay::Relay;

pub struct Sshd {
    pub relay: Relay,
    process: Child,
    folder: PathBuf,
    installed: PathBuf,
    _closed: TcpSocket,
}

impl Sshd {
    /// Logins land in `mac`, and `ssh` is put on the `PATH` of `laptop`.
    pub fn start(mac: &World, laptop: &World) -> Self {
        let (sshd, ssh, keygen) = (needs("sshd"), needs("ssh"), needs("ssh-keygen"));
        let folder = mac.root.join("ssh");
        fs::create_dir(&folder).unwrap();
        for key in ["host", "user", "wrong"] {
            let mut keygen = mac.program(&keygen);
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]);
            Output::of(keygen.arg(folder.join(key)), "").exits(0);
        }
        // Debian's build wants this when it runs as root, and only its service creates it.
        let _ = fs::create_dir("/run/sshd");
        // Not on `PATH`, as after `cargo install`.
        let installed = mac.home.join(".cargo/bin/xcproof");
        fs::create_dir_all(installed.parent().unwrap()).unwrap();
        symlink(xcproof(), &installed).unwrap();
        mac.write(mac.home.join(".bashrc"), "printf 'Welcome'\n");

        let at = folder.display();
        let environment = mac.environment().map(|(name, value)| format!("\"{name}={value}\""));
        let settings = format!(
            "ListenAddress 127.0.0.1\nHostKey \"{at}/host\"\nPidFile \"{at}/pid\"\nAuthorizedKeysFile \"{at}/user.pub\"\n\
            StrictModes no\nUsePAM no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nPermitUserRC no\n\
            DisableForwarding yes\nSetEnv {}\n",
            environment.join(" ")
        );
        let settings = mac.write(folder.join("sshd_config"), settings);
        // Another test may take the port between our finding it and sshd's binding it.
        let attempt = |_| {
            let port =
                TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
            let mut command = Command::new(&sshd);
            command.args(["-D", "-p", &port.to_string(), "-f"]).arg(&settings);
            command.arg("-E").arg(folder.join("log"));
            let mut process = command.stdin(Stdio::null()).spawn().unwrap();
            wait_until("sshd starts", || {
                folder.join("pid").exists() || process.try_wait().unwrap().is_some()
            });
            folder.join("pid").exists().then_some((process, port))
        };
        let started = (0..3).find_map(attempt);
        let (process, port) = started.unwrap_or_else(|| panic!("{}", mac.read(folder.join("log"))));

        let closed = TcpSocket::new_v4().unwrap();
        closed.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let relay = Relay::start(port);
        let host_key = mac.read(folder.join("host.pub"));
        mac.write(folder.join("known_hosts"), format!("mac {host_key}"));
        let config = format!(
            "Host closed\nPort {}\nHost relayed\nPort {}\nHost stranger\nHostKeyAlias other\nHost wrong-key\nIdentityFile \"{at}/wrong\"\n\
            Host * !wrong-key\nIdentityFile \"{at}/user\"\n\
            Host *\nHostName 127.0.0.1\nPort {port}\nHostKeyAlias mac\nIdentitiesOnly yes\nIdentityAgent none\n\
            UserKnownHostsFile \"{at}/known_hosts\"\nGlobalKnownHostsFile /dev/null\nRequestTTY force\nRemoteCommand false\n",
            closed.local_addr().unwrap().port(),
            relay.port
        );
        mac.write(folder.join("config"), config);
        // `ssh` finds its configuration through the user database, not through `HOME`.
        let wrapper =
            format!("echo $$ > '{at}/client'\nexec '{}' -F '{at}/config' \"$@\"\n", ssh.display());
        laptop.stand_in("ssh", &wrapper);
        Self { relay, process, folder, installed, _closed: closed }
    }

    /// The process id of the latest `ssh`.
    pub fn last_client(&self) -> u32 {
        let id = fs::read_to_string(self.folder.join("client")).unwrap();
        id.trim().parse().unwrap()
    }

    /// From the next login, a write past `blocks` of 512 bytes fails, as on a full disk.
    pub fn limit_file_size(&self, blocks: u32) {
        self.uninstall();
        let script = format!(
            "#!/bin/sh\ntrap '' XFSZ\nulimit -S -f {blocks}\nexec '{}' \"$@\"\n",
            xcproof().display()
        );
        fs::write(&self.installed, script).unwrap();
        fs::set_permissions(&self.installed, PermissionsExt::from_mode(0o755)).unwrap();
    }

    pub fn uninstall(&self) {
        fs::remove_file(&self.installed).unwrap();
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
