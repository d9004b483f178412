//! Stands in for `cluster::kubernetes` on macOS and Windows, whose builds leave its large client library out.

use super::settings::Settings;
use super::slurm::Slurm;

pub(super) struct Kubernetes;

impl Kubernetes {
    /// It never returns a cluster, so any cluster's type will do.
    pub(super) async fn connect(_: Settings, _: String, _: &str) -> anyhow::Result<Slurm> {
        anyhow::bail!("--engine kubernetes works only on Linux; run this command there")
    }
}
