//! All that differs between systems in this crate: signals, the user's folders, and the commands that need Linux.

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

#[cfg(not(target_os = "linux"))]
pub(crate) fn needs_linux(command: &str) -> crate::exit::Failure {
    crate::exit::Failure::usage(format!(
        "`weft {command}` runs only on Linux; start it on a Linux machine, in WSL or in a container. Every other command \
         works here, and `weft login URL` points them at that server"
    ))
}
