//! Turns the kernel's notices into a set of allocations that need a look.

use std::{
    collections::BTreeSet,
    io, mem,
    os::fd::OwnedFd,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use drover_jobspec::runtime::AllocId;
use tokio::{
    io::{Interest, unix::AsyncFd},
    runtime::Handle,
    sync::Notify,
    task::JoinHandle,
};
use tokio_util::task::AbortOnDropHandle;

pub(super) type Watch = AbortOnDropHandle<()>;

pub(crate) struct Changes {
    runtime: Handle,
    ids: Mutex<BTreeSet<AllocId>>,
    bell: Notify,
}

impl Changes {
    pub(super) fn new(runtime: Handle) -> Arc<Self> {
        Arc::new(Self { runtime, ids: Mutex::default(), bell: Notify::new() })
    }

    pub(crate) async fn any(&self) {
        self.bell.notified().await;
    }

    pub(crate) fn take(&self) -> BTreeSet<AllocId> {
        mem::take(&mut self.ids.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(super) fn block_until_any(&self, limit: Duration) {
        self.runtime.block_on(async { drop(tokio::time::timeout(limit, self.any()).await) });
    }

    pub(crate) fn note(&self, id: AllocId) {
        self.ids.lock().unwrap_or_else(PoisonError::into_inner).insert(id);
        self.bell.notify_one();
    }

    /// Notes `id` once `file` is ready. Should the watch fail, the slow tick still comes.
    pub(super) fn watch(self: &Arc<Self>, id: AllocId, file: Arc<OwnedFd>, interest: Interest) -> Watch {
        let changes = Arc::clone(self);
        AbortOnDropHandle::new(self.runtime.spawn(async move {
            if let Ok(file) = register(file, interest)
                && file.ready(interest).await.is_ok()
            {
                changes.note(id);
            }
        }))
    }

    /// Runs jobs that block, a few at a time.
    pub(super) fn in_background(&self, job: impl FnOnce() + Send + 'static) -> JoinHandle<()> {
        static TURNS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(2);
        self.runtime.spawn(async {
            let _turn = TURNS.acquire().await;
            let _ = tokio::task::spawn_blocking(job).await;
        })
    }
}

/// Has the runtime watch `file`.
#[allow(unsafe_code)]
pub(crate) fn register(file: Arc<OwnedFd>, interest: Interest) -> io::Result<AsyncFd<Arc<OwnedFd>>> {
    // SAFETY: the result holds a share of the descriptor, which keeps it open and unchanged.
    Ok(unsafe { AsyncFd::register_with_interest(file, interest) }?)
}
