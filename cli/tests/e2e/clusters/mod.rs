//! Cells handed to a real Kubernetes control plane and a real Slurm. Their GPUs are made up.

mod control_plane;
mod deployment;
mod kubelet;
mod kubernetes;
mod slurm;
mod slurm_daemons;

use std::net::TcpListener;

fn free_ports<const N: usize>() -> [u16; N] {
    [(); N]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|listener| listener.local_addr().unwrap().port())
}
