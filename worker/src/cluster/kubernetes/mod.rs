//! Kubernetes: one Job for each attempt, in the cell's image.

mod discovery;
mod labels;
mod manifest;
mod placement;
mod status;
mod template;
mod watched;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::{Event, Node, Pod, Secret};
use kube::api::{DeleteParams, ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use weft_protocol::{AttemptId, Engine};

use self::manifest::{ATTEMPT_LABEL, LAUNCHER_LABEL, Launch};
use self::placement::Placement;
use self::watched::{WATCH_SECS, Watched};
use super::pool::{Pool, keep_gpus_for_gpu_cells};
use super::settings::Settings;
use super::{Cluster, Native, Order};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The watched objects are read at most and at least this often. Neither costs a request.
const READ_EVERY: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(5));
/// How long a new Job may take to appear among the watched ones.
const WATCH_LAG: Duration = Duration::from_secs(60);
/// What a container writes here, up to 4 KiB, becomes part of its pod's status.
const TERMINATION_LOG: &str = "/dev/termination-log";

pub(super) struct Kubernetes {
    client: Client,
    launch: Launch,
    pools: Pools,
    jobs: Watched<Job>,
    pods: Watched<Pod>,
    /// Why Jobs could not make their pods, if the launcher's role lets it see that.
    refusals: Option<Watched<Event>>,
    changes: Arc<Notify>,
    /// The Jobs that were made and have not yet been seen, each with when.
    unseen: RefCell<HashMap<AttemptId, Instant>>,
}

enum Pools {
    Declared(Vec<Pool<Placement>>),
    Discovered {
        nodes: Watched<Node>,
        cpu_cells: Option<bool>,
        /// What was last said of the nodes that are left out, so that it is said once.
        remarks: RefCell<BTreeSet<String>>,
    },
}

impl Kubernetes {
    pub(super) async fn connect(
        settings: Settings,
        prefix: String,
        worker_image: &str,
    ) -> anyhow::Result<Self> {
        let declared = settings.pools(Engine::Kubernetes, Placement::declared)?;
        for warning in template::warnings(&settings) {
            tracing::warn!("{warning}");
        }
        let mut access = kube::Config::infer()
            .await
            .context("cannot find the cluster; run in a pod, or set KUBECONFIG")?;
        access.default_namespace = settings.namespace.unwrap_or(access.default_namespace);
        let with_timeout = |limit| {
            let mut access = access.clone();
            access.read_timeout = Some(limit);
            Client::try_from(access)
        };
        let watching = with_timeout(Duration::from_secs(WATCH_SECS.into()) + TIMEOUT)?;
        let changes = Arc::default();
        let ours = ListParams::default().labels(&format!("{LAUNCHER_LABEL}={prefix}"));
        let jobs = Watched::start(
            Api::default_namespaced(watching.clone()),
            ours.clone(),
            &changes,
        )
        .await;
        let jobs = jobs.context("cannot list Jobs")?;
        let pods = Watched::start(Api::default_namespaced(watching.clone()), ours, &changes).await;
        let pods = pods.context("cannot list pods")?;
        let refused = ListParams::default().fields("involvedObject.kind=Job,reason=FailedCreate");
        let refusals =
            Watched::start(Api::default_namespaced(watching.clone()), refused, &changes).await;
        let refusals = refusals.inspect_err(|error| {
            tracing::warn!("cells cannot show why a pod is refused; let the launcher's role list and watch events ({error:#})");
        });
        let pools = if declared.is_empty() {
            let nodes =
                Watched::start(Api::all(watching), ListParams::default(), &Arc::default()).await;
            Pools::Discovered {
                nodes: nodes
                    .context("cannot list the nodes; declare pools with --pools instead")?,
                cpu_cells: settings.cpu_cells,
                remarks: RefCell::default(),
            }
        } else {
            Pools::Declared(declared)
        };
        Ok(Self {
            client: with_timeout(TIMEOUT)?,
            launch: Launch {
                prefix,
                worker_image: worker_image.to_owned(),
                template: settings.template,
            },
            pools,
            jobs,
            pods,
            refusals: refusals.ok(),
            changes,
            unseen: RefCell::default(),
        })
    }

    fn jobs_api(&self) -> Api<Job> {
        Api::default_namespaced(self.client.clone())
    }

    /// The latest reason why each Job, by its uid, could not make its pod.
    fn refusals(&self) -> HashMap<String, String> {
        let by_job = |mut events: Vec<&Event>| {
            events.sort_by_key(|event| &event.last_timestamp);
            let entry =
                |event: &Event| event.involved_object.uid.clone().zip(event.message.clone());
            events.into_iter().filter_map(entry).collect()
        };
        let read = self
            .refusals
            .as_ref()
            .and_then(|events| events.read(by_job).ok());
        read.unwrap_or_default()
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
        match &self.pools {
            Pools::Declared(pools) => Ok(pools.clone()),
            Pools::Discovered {
                nodes,
                cpu_cells,
                remarks,
            } => {
                let template = self.launch.template.as_ref();
                let mut found = nodes.read(|nodes| discovery::discover(&nodes, template))?;
                for remark in found.remarks.difference(&remarks.borrow()) {
                    tracing::warn!("{remark}");
                }
                remarks.replace(found.remarks);
                keep_gpus_for_gpu_cells(&mut found.pools, *cpu_cells);
                Ok(found.pools)
            }
        }
    }

    async fn submit(&self, pool: &Pool<Placement>, order: &Order) -> anyhow::Result<()> {
        anyhow::ensure!(
            !order
                .spec
                .image
                .as_ref()
                .is_some_and(|image| image.is_artifact),
            "a pod cannot run an image that is an artifact; send the job to another runner with `runs_on`"
        );
        let job = self
            .launch
            .job(pool, order)
            .context("the pod template is wrong")?;
        self.unseen.borrow_mut().insert(order.id, Instant::now());
        let job = self
            .jobs_api()
            .create(&PostParams::default(), &job)
            .await
            .map_err(plain)?;
        // Made second, so that it can belong to the Job and go with it.
        if let Some(token) = &order.token {
            let secrets = Api::<Secret>::default_namespaced(self.client.clone());
            let secret = manifest::token(&job, token);
            secrets
                .create(&PostParams::default(), &secret)
                .await
                .map_err(plain)?;
        }
        Ok(())
    }

    async fn jobs(&self) -> anyhow::Result<HashMap<AttemptId, Native>> {
        let refusals = self.refusals();
        let standings = |jobs: Vec<&Job>, pods: Vec<&Pod>| -> HashMap<_, _> {
            let pods = pods
                .into_iter()
                .filter_map(|pod| Some((attempt_of(pod)?, pod)));
            let pods: HashMap<_, _> = pods.collect();
            let standing = |job: &Job| {
                let (attempt, refusal) = (attempt_of(job)?, refusals.get(&job.uid()?));
                Some((
                    attempt,
                    status::of(
                        job,
                        pods.get(&attempt).copied(),
                        refusal.map(String::as_str),
                    ),
                ))
            };
            jobs.into_iter().filter_map(standing).collect()
        };
        let mut jobs = self
            .jobs
            .read(|jobs| self.pods.read(|pods| standings(jobs, pods)))??;
        let mut unseen = self.unseen.borrow_mut();
        unseen.retain(|attempt, made| !jobs.contains_key(attempt) && made.elapsed() < WATCH_LAG);
        jobs.extend(
            unseen
                .keys()
                .map(|attempt| (*attempt, Native::queued(Native::JUST_SUBMITTED))),
        );
        Ok(jobs)
    }

    async fn until_next_listing(&self, _: u32) {
        sleep(READ_EVERY.0).await;
        timeout(READ_EVERY.1, self.changes.notified()).await.ok();
    }

    async fn remove(&self, attempt: AttemptId) -> anyhow::Result<()> {
        self.unseen.borrow_mut().remove(&attempt);
        match self
            .jobs_api()
            .delete(&self.launch.name(attempt), &DeleteParams::background())
            .await
        {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(()),
            deleted => deleted.map(drop).map_err(plain),
        }
    }

    fn report_path(&self, _: &Path, _: AttemptId) -> PathBuf {
        TERMINATION_LOG.into()
    }

    fn report(&self, _: &Path, job: AttemptId) -> Option<String> {
        let last_words = |pods: Vec<&Pod>| {
            let pod = pods.into_iter().find(|pod| attempt_of(*pod) == Some(job))?;
            status::exit_of_job(pod.status.as_ref()?)?.message.clone()
        };
        self.pods.read(last_words).ok()?
    }
}
