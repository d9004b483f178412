//! All that differs between systems in this crate: signals, the allocator, the user's folders, and the commands that need Linux.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use system::{Interrupts, config_folder, data_folder, public_file, with_room_on_stack};

/// Chooses the library that the server's and Kubernetes' clients speak TLS with. Only Linux has those clients.
pub(crate) fn choose_tls_provider() {
    // An error only means that a provider is there already.
    #[cfg(target_os = "linux")]
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
}

/// Has threads share their heaps, one for every four cores. Call it before any thread starts.
///
/// By default glibc gives each thread its own, and what one has freed is of no use to another. A server would then keep
/// room for its largest plan once for each thread that has made one.
pub(crate) fn share_heaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
        use nix::libc;

        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let heaps = cores.div_ceil(4).try_into().unwrap_or(libc::c_int::MAX);
        // SAFETY: it takes no pointer, and no other thread is allocating.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, heaps) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn needs_linux(command: &str) -> crate::exit::Failure {
    crate::exit::Failure::usage(format!(
        "`weft {command}` runs only on Linux; start it on a Linux machine, in WSL or in a container. Every other command \
         works here, and `weft login URL` points them at that server"
    ))
}
