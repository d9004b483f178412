//! Watches a running job: takes its output, and ends it when its time is up or its GPU is lost.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use weft_model::split::{InvalidList, MAX_LIST_BYTES};
use weft_pipelines::Image;
use weft_protocol::worker::{Outcome, Verdict};

use super::launch::{Phase, Prepared};
use super::steps::Steps;
use super::workspace::Workspace;
use super::{Execution, Fault, Log, Origin, Slot, split};
use crate::keeper::{self, Ending, Event, Keeper};
use crate::report::{self, Excuses};
use crate::{blocking, container};

/// Longer than a keeper ever takes to end a job, unless it waits for a container engine that hangs.
const ENDING: Duration = Duration::from_secs(60);
/// How often the size of what a `split` command has printed is looked at.
const LIST_POLL: Duration = Duration::from_millis(100);
const NEVER: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// Why the worker ended a job.
#[derive(Clone, Copy)]
enum Cut {
    Timeout(Duration),
    Silence(Duration),
    Stop,
    SickGpu,
    LongList,
}

/// What is kept of a job's scripts as they run.
pub(super) struct Record<'a> {
    pub phase: Phase<'a>,
    /// How much of the job's timeout an earlier phase has taken.
    pub spent: Duration,
    pub log: &'a mut Log,
    pub steps: &'a mut Steps,
    pub judged: &'a Arc<report::Job>,
    pub excuses: &'a mut Excuses,
}

impl<O: Origin> Execution<'_, O> {
    pub(super) async fn run_scripts(
        &self,
        workspace: &mut Workspace,
        slot: &mut Slot,
        record: Record<'_>,
    ) -> Result<Outcome, Fault> {
        match &self.job.cell.spec.image {
            Some(image) if image.is_artifact => {
                let engine = self.engine_for(image)?;
                let loaded = self.load_image(engine, image, workspace, slot).await?;
                let ended = self.run_in(Some(&loaded), workspace, slot, record).await;
                engine.remove_image(&loaded.name).await;
                ended
            }
            image => self.run_in(image.as_ref(), workspace, slot, record).await,
        }
    }

    async fn run_in(
        &self,
        image: Option<&Image>,
        workspace: &mut Workspace,
        slot: &mut Slot,
        Record {
            phase,
            spent,
            log,
            steps,
            judged,
            excuses,
        }: Record<'_>,
    ) -> Result<Outcome, Fault> {
        let Prepared {
            launch,
            started,
            mut pauses,
        } = self
            .prepare_launch(workspace, slot, image, steps, phase)
            .await?;
        if !matches!(phase, Phase::Scripts(Some(_))) {
            workspace.note_start().await;
        }
        if self.job.shell.is_some() && matches!(phase, Phase::Scripts(_)) {
            return self.run_shell(&launch, workspace, started).await;
        }
        if Excuses::apply_to(&self.job.cell) {
            let judged = Arc::clone(judged);
            *excuses = blocking(move || Excuses::before_scripts(&judged)).await;
        }
        if self.stop.is_cancelled() {
            return Err(Fault::Stopped);
        }
        let mut keeper = slot.take_keeper(&self.host.config.program)?;
        keeper.start(launch).await?;
        let answering = async {
            if let Some(pauses) = &mut pauses {
                pauses.answer(judged, excuses).await?;
            }
            std::future::pending().await
        };
        let list = matches!(phase, Phase::Listing).then(|| self.list_file(slot));
        let watched = tokio::select! {
            watched = self.watch(&mut keeper, log, steps, spent, list) => watched,
            failed = answering => failed,
        };
        steps.finish(|bytes| log.write(bytes));
        let (ending, cut) = match watched {
            Ok(ended) => ended,
            Err(error) => {
                let folder = workspace.folder.clone();
                blocking(move || keeper::kill_strays(&folder)).await;
                return Err(error.into());
            }
        };
        if matches!(ending, Ending::Stuck) {
            return Err(Fault::Runner(
                "a process of the job cannot be killed; its driver or disk may have hung".into(),
            ));
        }
        slot.keeper = Some(keeper);
        let timed_out = |why| Ok(Outcome::new(Verdict::TimedOut, Some(why)));
        match (ending, cut) {
            (_, Some(Cut::Stop)) => Err(Fault::Stopped),
            (_, Some(Cut::LongList)) => Err(split::refusal(&InvalidList::TooLarge)),
            (Ending::NotStarted(why), _) => {
                Err(Fault::Job(format!("the job could not start: {why}")))
            }
            _ if started.is_some_and(|mark| mark.symlink_metadata().is_err()) => {
                Err(self.why_not_started(log))
            }
            (_, Some(Cut::Timeout(limit))) => timed_out(format!(
                "it ran longer than its timeout of {}",
                words(limit)
            )),
            (_, Some(Cut::Silence(limit))) => {
                timed_out(format!("it printed nothing for {}", words(limit)))
            }
            (Ending::Exited(code), None) => {
                let verdict = if code == 0 {
                    Verdict::Passed
                } else {
                    Verdict::Failed
                };
                let script = match phase {
                    Phase::Listing => "`split` command",
                    Phase::Scripts(_) => "script",
                };
                let why = (code != 0).then(|| format!("its {script} exited with code {code}"));
                Ok(Outcome {
                    exit_code: Some(code),
                    ..Outcome::new(verdict, why)
                })
            }
            _ => Err(Fault::Runner("one of its GPUs was quarantined".into())),
        }
    }

    async fn watch(
        &self,
        keeper: &mut Keeper,
        log: &mut Log,
        steps: &mut Steps,
        spent: Duration,
        list: Option<PathBuf>,
    ) -> std::io::Result<(Ending, Option<Cut>)> {
        let spec = &self.job.cell.spec;
        let limit = |seconds: Option<u64>| seconds.map_or(NEVER, Duration::from_secs).min(NEVER);
        let (timeout, silence) = (limit(Some(spec.timeout_secs)), limit(spec.silence_secs));
        let mut deadline = Instant::now() + timeout.saturating_sub(spent);
        let (mut heard, mut cut) = (Instant::now(), None);
        let mut alarm = pin!(sleep_until(deadline.min(heard + silence)));
        let mut interrupted = pin!(async {
            tokio::select! {
                () = self.stop.cancelled() => Cut::Stop,
                () = self.gpu_falls_sick() => Cut::SickGpu,
                () = grows_too_long(list.as_deref()) => Cut::LongList,
            }
        });
        loop {
            let reason = tokio::select! {
                event = keeper.next() => {
                    match event? {
                        Event::Output(bytes) => steps.pass(bytes, |bytes| log.write(bytes)),
                        Event::Ended(ending) => return Ok((ending, cut)),
                    }
                    heard = Instant::now();
                    continue;
                }
                reason = &mut interrupted, if cut.is_none() => reason,
                () = &mut alarm => match Instant::now() {
                    _ if cut.is_some() => return Ok((Ending::Stuck, cut)),
                    now if now >= deadline => Cut::Timeout(timeout),
                    now if now >= heard + silence => Cut::Silence(silence),
                    _ => {
                        alarm.as_mut().reset(deadline.min(heard + silence));
                        continue;
                    }
                },
            };
            keeper.end().await?;
            (cut, deadline) = (Some(reason), Instant::now() + ENDING);
            alarm.as_mut().reset(deadline);
        }
    }

    async fn gpu_falls_sick(&self) {
        let mut condition = self.host.condition.subscribe();
        while self.host.sick(&self.job.gpus).is_empty() {
            condition.changed().await.ok();
        }
    }

    fn why_not_started(&self, log: &Log) -> Fault {
        let said = log.last_words();
        match &self.job.cell.spec.image {
            Some(image) if container::blames_image(&said) => {
                Fault::Job(format!("the image {} cannot be run: {said}", image.name))
            }
            Some(image) => Fault::Runner(format!(
                "the container of {} did not start: {said}",
                image.name
            )),
            None => Fault::Runner(format!("the sandbox did not start: {said}")),
        }
    }
}

/// Returns once the file of a `split` command is beyond its limit. One that never stops printing would fill the disk.
async fn grows_too_long(list: Option<&Path>) {
    let Some(list) = list else {
        return std::future::pending().await;
    };
    let is_too_long = |file: std::fs::Metadata| file.len() > MAX_LIST_BYTES as u64;
    while !list.symlink_metadata().is_ok_and(is_too_long) {
        tokio::time::sleep(LIST_POLL).await;
    }
}

fn words(time: Duration) -> impl std::fmt::Display {
    humantime::format_duration(time)
}
