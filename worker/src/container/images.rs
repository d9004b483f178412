//! The images that are in an engine for the length of one job.

use std::path::Path;
use std::time::Duration;

use super::{Engine, LABEL};
use crate::job::Fault;
use crate::{files, tool};

/// Differs at each load. An image's id covers its labels, so no other job or tag shares it, and removing it is safe.
const LOAD_LABEL: &str = "weft.load";
const ID_DIGITS: usize = 64;
/// Removing many gigabytes takes longer than a question does.
const REMOVAL: Duration = Duration::from_secs(5 * 60);

impl Engine {
    /// The labels for an image that is about to be loaded.
    pub(crate) fn image_labels(&self) -> [(&'static str, String); 2] {
        let (_, data_dir) = self.label.split_once('=').unwrap_or_default();
        [
            (LABEL, data_dir.to_owned()),
            (LOAD_LABEL, format!("{:032x}", fastrand::u128(..))),
        ]
    }

    /// Gives the image's id. A fault of the job completes "the image archive".
    pub(crate) async fn load_image(
        &self,
        archive: &Path,
        patience: Duration,
    ) -> Result<String, Fault> {
        let arguments = ["load", "--quiet", "--input", &files::text(archive)];
        let answer = tool::ask_within(patience, self.program, &arguments).await;
        let answer = answer.ok_or_else(|| Fault::Runner(format!("{} is gone", self.program)))?;
        let mut words = answer.stdout.split(|c: char| !c.is_ascii_hexdigit());
        if let Some(id) = words
            .rfind(|word| word.len() == ID_DIGITS)
            .filter(|_| answer.ok)
        {
            return Ok(format!("sha256:{id}"));
        }
        let said = answer.last_words();
        let listing = tool::ask(self.program, &["ps", "--quiet"]).await;
        let engine_works = listing.is_some_and(|listing| listing.ok);
        Err(match engine_works && !answer.mentions("no space left") {
            true => Fault::Job(format!("cannot be loaded: {said}")),
            false => Fault::Runner(format!("{} cannot load images: {said}", self.program)),
        })
    }

    /// The engine keeps the layers that other images have too.
    pub(crate) async fn remove_image(&self, id: &str) {
        // An untagged image that this one was built on may be another job's.
        let answer = tool::ask_within(REMOVAL, self.program, &["rmi", "--no-prune", id]).await;
        if let Some(answer) = answer.filter(|answer| !answer.ok) {
            tracing::warn!("cannot remove the image {id}: {}", answer.complaint());
        }
    }

    /// Removes those that an earlier worker loaded and did not live to remove.
    pub(super) async fn remove_left_images(&self) {
        let own = format!("--filter=label={}", self.label);
        let arguments = ["images", "--all", "--quiet", "--filter=dangling=true", &own];
        if let Some(left) = tool::ask(self.program, &arguments)
            .await
            .filter(|left| left.ok)
        {
            for id in left.stdout.split_whitespace() {
                self.remove_image(id).await;
            }
        }
    }
}
