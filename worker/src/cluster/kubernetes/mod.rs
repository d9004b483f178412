//! Kubernetes: one Job for each attempt, in the cell's image.

mod manifest;
mod nodes;
mod status;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Context;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Node, Pod, Secret};
use kube::api::{DeleteParams, ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use weft_protocol::worker::Assignment;
use weft_protocol::{AttemptId, Engine};

use self::manifest::{ATTEMPT_LABEL, LAUNCHER_LABEL, Launch};
use self::nodes::Placement;
use super::pool::Pool;
use super::settings::Settings;
use super::{Cluster, LauncherConfig, Native};

const TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Kubernetes {
    client: Client,
    launch: Launch,
    /// If there are none, pools are discovered.
    declared: Vec<Pool<Placement>>,
}

impl Kubernetes {
    pub(super) async fn connect(
        config: &LauncherConfig,
        worker_image: &str,
    ) -> anyhow::Result<Self> {
        let settings = Settings::read(config.pools.as_deref(), Engine::Kubernetes)?;
        let declared = settings.pools(Engine::Kubernetes, Placement::declared)?;
        let mut access = kube::Config::infer()
            .await
            .context("cannot find the cluster; run in a pod, or set KUBECONFIG")?;
        access.read_timeout = Some(TIMEOUT);
        access.default_namespace = settings.namespace.unwrap_or(access.default_namespace);
        let launch = Launch {
            prefix: config.job_prefix(),
            url: settings.url.unwrap_or_else(|| config.url.clone()),
            worker_image: worker_image.to_owned(),
            template: settings.template,
        };
        Ok(Self {
            client: access.try_into()?,
            launch,
            declared,
        })
    }

    fn jobs_api(&self) -> Api<Job> {
        Api::default_namespaced(self.client.clone())
    }
}

fn attempt_of(resource: &impl ResourceExt) -> Option<AttemptId> {
    resource.labels().get(ATTEMPT_LABEL)?.parse().ok()
}

/// The API server's own sentence, without the structure around it.
fn plain(error: kube::Error) -> anyhow::Error {
    match error {
        kube::Error::Api(status) => anyhow::anyhow!("{}", status.message),
        other => other.into(),
    }
}

impl Cluster for Kubernetes {
    type Placement = Placement;

    async fn pools(&self) -> anyhow::Result<Vec<Pool<Placement>>> {
        if !self.declared.is_empty() {
            return Ok(self.declared.clone());
        }
        let nodes = Api::<Node>::all(self.client.clone())
            .list(&ListParams::default())
            .await;
        Ok(nodes::pools(
            &nodes
                .map_err(plain)
                .context("cannot list the nodes; declare pools with --pools instead")?
                .items,
        ))
    }

    async fn submit(&self, pool: &Pool<Placement>, assignment: &Assignment) -> anyhow::Result<()> {
        let image = assignment.cell.spec.image.as_ref();
        anyhow::ensure!(
            !image.is_some_and(|image| image.is_artifact),
            "a pod cannot run an image that is an artifact; send the job to another runner with `runs_on`"
        );
        let job = self
            .launch
            .job(pool, assignment)
            .context("the pod template is wrong")?;
        let job = self
            .jobs_api()
            .create(&PostParams::default(), &job)
            .await
            .map_err(plain)?;
        // Made second, so that it can belong to the Job and go with it.
        let secrets = Api::<Secret>::default_namespaced(self.client.clone());
        secrets
            .create(
                &PostParams::default(),
                &manifest::token(&job, &assignment.attempt),
            )
            .await
            .map_err(plain)?;
        Ok(())
    }

    async fn jobs(&self) -> anyhow::Result<HashMap<AttemptId, Native>> {
        let ours =
            ListParams::default().labels(&format!("{LAUNCHER_LABEL}={}", self.launch.prefix));
        let jobs = self
            .jobs_api()
            .list(&ours)
            .await
            .map_err(plain)
            .context("cannot list Jobs")?;
        let pods = Api::<Pod>::default_namespaced(self.client.clone())
            .list(&ours)
            .await;
        let pods = pods.map_err(plain).context("cannot list pods")?;
        let pods: HashMap<_, _> = pods
            .iter()
            .filter_map(|pod| Some((attempt_of(pod)?, pod)))
            .collect();
        let standing = |job| {
            attempt_of(job).map(|attempt| (attempt, status::of(job, pods.get(&attempt).copied())))
        };
        Ok(jobs.iter().filter_map(standing).collect())
    }

    async fn remove(&self, attempt: AttemptId) -> anyhow::Result<()> {
        match self
            .jobs_api()
            .delete(&self.launch.name(attempt), &DeleteParams::background())
            .await
        {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            deleted => deleted.map(drop).map_err(plain),
        }
    }
}
