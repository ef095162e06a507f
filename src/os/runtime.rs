//! Runs async work on one thread.

use anyhow::Result;

pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // Dropping the runtime would wait for a blocked read of stdin.
    runtime.shutdown_background();
    result
}

/// For work that both blocks and awaits. It runs to its end even if the caller is dropped.
pub async fn on_own_thread<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(|| block_on(work)).await?
}
