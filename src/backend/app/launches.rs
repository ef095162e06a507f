//! The apps that this process launched.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use parking_lot::Mutex;

use super::xcode_launch::Handle;
use crate::apple::simctl::Simulator;
use crate::backend::sharing::device_lock;
use crate::backend::{route, simulator};
use crate::bridge::Wait;
use crate::job::Job;
use crate::os::process::Child;
use crate::request::Request;
use crate::session::Session;

#[derive(Default)]
pub struct Launches {
    by_job: Mutex<BTreeMap<u64, Launch>>,
    /// The child processes of [`Launch::Child`], by description.
    children: Mutex<BTreeMap<String, Child>>,
    latest_checkout: Mutex<Option<PathBuf>>,
}

#[derive(Clone)]
pub enum Launch {
    Simulator {
        simulator: Box<Simulator>,
        bundle_id: String,
    },
    /// A Mac app, or the `devicectl` of an app on a device. Either way the app ends with xcproof.
    Child {
        /// Tells the app from any other, in words for a reply.
        description: String,
    },
    /// It keeps the request, because a workspace id changes when Xcode restarts.
    Xcode {
        request: Box<Request>,
        handle: Handle,
    },
}

impl Launches {
    pub fn add(&self, job: &Job, launch: Launch) {
        self.by_job.lock().insert(job.id, launch);
        *self.latest_checkout.lock() = Some(device_lock::checkout_of_job(job));
    }

    pub fn add_child(&self, job: &Job, description: String, child: Child) {
        self.children.lock().insert(description.clone(), child);
        self.add(job, Launch::Child { description });
    }

    pub fn get(&self, job: u64) -> Option<Launch> {
        self.by_job.lock().get(&job).cloned()
    }

    pub async fn end_child(&self, description: &str) {
        let child = self.children.lock().remove(description);
        if let Some(child) = child {
            child.end().await;
        }
    }

    /// The checkout whose app this process launched last.
    pub fn latest_checkout(&self) -> Option<PathBuf> {
        self.latest_checkout.lock().clone()
    }

    pub fn latest(&self) -> Option<Launch> {
        self.by_job.lock().values().next_back().cloned()
    }
}

impl Launch {
    /// Ends the app, and returns the sentence for the reply.
    pub async fn stop(self, session: &Session, launches: &Launches) -> Result<String> {
        match self {
            Self::Simulator { simulator, bundle_id } => {
                simulator::terminate(&simulator, &bundle_id).await
            }
            Self::Child { description } => {
                launches.end_child(&description).await;
                Ok(format!("Stopped {description}."))
            }
            Self::Xcode { request, handle } => {
                handle
                    .stop(&route::workspace(session, &request, Wait::QuickUnlessBusy).await?)
                    .await
            }
        }
    }
}
