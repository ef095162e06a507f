//! Serves a handler on our own stdin and stdout, for as long as the client is there.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::time::Duration;

use anyhow::Result;
use rmcp::service::ServerInitializeError;
use rmcp::{ServerHandler, ServiceExt};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_getfl, fcntl_setfl};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;
use tokio_util::sync::CancellationToken;

use super::wire::{Input, Output, Wire};
use crate::os::shutdown::{OrphanUnderNohup, shutdown_signal};

/// How long requests already read get to be answered once stdin has closed.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(250);
const STDOUT_POLL: Duration = Duration::from_millis(250);

/// Returns when stdin or stdout closes, a signal comes or our parent dies.
pub async fn serve(handler: impl ServerHandler) -> Result<()> {
    let shutdown = shutdown_signal(OrphanUnderNohup::Stops)?;
    let closed = CancellationToken::new();
    let wire = Wire::new(input()?, output()?, closed.clone());
    let serving = async {
        match handler.serve(wire).await {
            Ok(running) => running.waiting().await.map(drop).map_err(Into::into),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    };
    // rmcp would wait five seconds for running calls, and clients kill a server after two.
    let input_ended = async {
        closed.cancelled().await;
        tokio::time::sleep(SHUTDOWN_GRACE).await;
    };
    tokio::select! {
        served = serving => served,
        () = input_ended => Ok(()),
        () = shutdown => Ok(()),
        () = stdout_closed() => Ok(()),
    }
}

/// Resolves once nobody reads stdout, even while there is nothing to write.
async fn stdout_closed() {
    let stdout = io::stdout();
    loop {
        tokio::time::sleep(STDOUT_POLL).await;
        // macOS reports a hang-up only beside an event that was asked for.
        let mut watched = [PollFd::new(&stdout, PollFlags::OUT)];
        let _ = poll(&mut watched, Some(&Timespec::default()));
        if watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP) {
            return;
        }
    }
}

/// Restores the flags of stdin and stdout when dropped. Serving makes them non-blocking, and the next program
/// to inherit them would fail with EAGAIN. Drop it after the runtime, which a blocking read would hang.
pub struct BlockingModes {
    stdin: OFlags,
    stdout: OFlags,
}

impl BlockingModes {
    pub fn save() -> io::Result<Self> {
        Ok(Self { stdin: fcntl_getfl(io::stdin())?, stdout: fcntl_getfl(io::stdout())? })
    }
}

impl Drop for BlockingModes {
    fn drop(&mut self) {
        let _ = fcntl_setfl(io::stdin(), self.stdin);
        let _ = fcntl_setfl(io::stdout(), self.stdout);
    }
}

/// Pipes and sockets are used directly, which saves each message a trip through another thread.
enum Stream {
    Pipe(OwnedFd),
    Socket(UnixStream),
    Other,
}

fn classify(standard: impl AsFd) -> io::Result<Stream> {
    let file = File::from(standard.as_fd().try_clone_to_owned()?);
    let kind = file.metadata()?.file_type();
    if kind.is_socket() {
        let socket = std::os::unix::net::UnixStream::from(OwnedFd::from(file));
        socket.set_nonblocking(true)?;
        return UnixStream::from_std(socket).map(Stream::Socket);
    }
    Ok(if kind.is_fifo() { Stream::Pipe(file.into()) } else { Stream::Other })
}

fn input() -> io::Result<Input> {
    Ok(match classify(io::stdin())? {
        Stream::Pipe(fd) => Box::new(pipe::Receiver::from_owned_fd(fd)?),
        Stream::Socket(socket) => Box::new(socket),
        Stream::Other => Box::new(tokio::io::stdin()),
    })
}

fn output() -> io::Result<Output> {
    Ok(match classify(io::stdout())? {
        Stream::Pipe(fd) => Box::new(pipe::Sender::from_owned_fd(fd)?),
        Stream::Socket(socket) => Box::new(socket),
        Stream::Other => Box::new(tokio::io::stdout()),
    })
}
