//! The worker of Weft: detects GPUs, claims cells and runs them. It speaks only HTTP to the server.
//!
//! There are three ways in, and all use one executor: [`run`] claims cells until it is stopped, [`run_attempt`] runs
//! the one attempt that a cluster started it for, and [`LocalRun`] runs cells with no server. [`launch`] has a
//! cluster start such attempts.

#![cfg_attr(
    not(target_os = "linux"),
    expect(
        dead_code,
        reason = "only Linux's sandbox and Kubernetes use some of the code"
    )
)]

mod attempt;
mod cluster;
mod config;
mod container;
mod detect;
mod doctor;
mod files;
mod gpu_choice;
mod health;
mod host;
mod job;
mod keeper;
mod local;
mod placed;
mod platform;
#[doc(hidden)]
pub mod report;
mod runner;
pub mod size;
mod stop;
mod tool;
mod trial;

pub use attempt::{AttemptConfig, run_attempt};
pub use cluster::{InvalidPools, LauncherConfig, PoolTrials, Scheduler, launch, try_pools};
pub use config::{
    Config, ContainerChoice, DeclaredGpu, DeclaredToolkit, HostConfig, SandboxChoice,
};
pub use detect::{Capture, InstalledToolkit, Problem, toolkits};
pub use doctor::{Checkup, doctor};
pub use files::download::unpack_download;
pub use local::{Lack, LocalResult, LocalRun, LocalSource};
use platform::{fixed_path, sandbox};
pub use platform::{hide_from_jobs, host_name};
pub use runner::run;
pub use stop::Stop;
pub use trial::{Place, Step, Trial, TrialResult, TrialSettings, try_in_cluster_job};

/// Jobs are started, and their binaries read, by helper processes, which are this same program. Call this first in `main`, before any thread
/// starts: in a helper it does the helper's work and exits, and otherwise it returns at once.
pub fn serve_if_helper() {
    let mut args = std::env::args_os().skip(1);
    let result = match args.next() {
        Some(flag) if flag == keeper::FLAG => keeper::serve(),
        Some(flag) if flag == sandbox::FLAG => {
            sandbox::enter(args.next().unwrap_or_default().as_ref())
        }
        Some(flag) if flag == files::binaries::FLAG => files::binaries::serve(),
        _ => return,
    };
    std::process::exit(result.unwrap_or_else(|error| {
        eprintln!("weft: {error:#}");
        125
    }));
}

/// Does file or driver work off the async threads.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work)
        .await
        .map_err(tokio::task::JoinError::try_into_panic)
    {
        Ok(value) => value,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down, and is about to drop the caller.
        Err(Err(_)) => std::future::pending().await,
    }
}
