//! Keeps checkouts that share a Mac from passing on each other's apps.

pub mod device_lock;
pub mod installs;
pub mod own_simulator;
