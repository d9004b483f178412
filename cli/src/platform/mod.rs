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

/// Has glibc reuse and give back a server's memory. Call it before any thread starts.
///
/// By default each thread gets a heap of its own, and blocks of up to 32 MiB come from those heaps and stay there. A
/// server would then keep room for its largest plan several times over.
pub(crate) fn tune_allocator() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        use nix::libc::{M_ARENA_MAX, M_MMAP_THRESHOLD, c_int, mallopt};

        const CORES_PER_HEAP: usize = 4;
        /// A block of this size goes back to the system as soon as it is freed.
        const LARGE_BLOCK: c_int = 256 << 10;

        let set_unless_given = |variable: &str, setting: c_int, value: c_int| {
            if std::env::var_os(variable).is_none() {
                // SAFETY: it takes no pointer, and no other thread is allocating.
                unsafe { mallopt(setting, value) };
            }
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let heaps = cores
            .div_ceil(CORES_PER_HEAP)
            .try_into()
            .unwrap_or(c_int::MAX);
        set_unless_given("MALLOC_ARENA_MAX", M_ARENA_MAX, heaps);
        set_unless_given("MALLOC_MMAP_THRESHOLD_", M_MMAP_THRESHOLD, LARGE_BLOCK);
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn needs_linux(command: &str) -> crate::exit::Failure {
    crate::exit::Failure::usage(format!(
        "`weft {command}` runs only on Linux; start it on a Linux machine, in WSL or in a container. Every other command \
         works here, and `weft login URL` points them at that server"
    ))
}
