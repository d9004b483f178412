//! Loads the image that a need left in the workspace.

use std::fs;
use std::path::Path;
use std::time::Duration;

use weft_pipelines::Image;

use super::workspace::Workspace;
use super::{Execution, Fault, Origin, Slot};
use crate::container::{Engine, archive};
use crate::{blocking, files};

impl<O: Origin> Execution<'_, O> {
    /// Gives the image by its id, which is this job's alone. Remove it afterwards.
    pub(super) async fn load_image(
        &self,
        engine: &Engine,
        image: &Image,
        workspace: &Workspace,
        slot: &Slot,
    ) -> Result<Image, Fault> {
        let about_image = |fault| match fault {
            Fault::Job(why) => Fault::Job(format!("the image archive {} {why}", image.name)),
            other => other,
        };
        let route = files::paths::route(&workspace.folder, Path::new(&image.name));
        let (folder, copy) = (workspace.folder.clone(), slot.folder.join("image.tar"));
        let (to, labels, stop) = (copy.clone(), engine.image_labels(), self.stop.clone());
        let rewritten = blocking(move || {
            let from = route
                .map(|route| route.real)
                .filter(|real| real.starts_with(folder));
            let from = from.ok_or_else(|| Fault::Job("is outside the workspace".to_owned()))?;
            if !from.is_file() {
                let why = "is not a file in the workspace; list it in the `artifacts` of a job that this one needs";
                return Err(Fault::Job(why.to_owned()));
            }
            archive::rewrite(&from, &to, &labels, &stop)
        });
        rewritten.await.map_err(about_image)?;
        let patience = Duration::from_secs(self.job.cell.spec.timeout_secs);
        let loaded = self
            .stop
            .run_until_cancelled(engine.load_image(&copy, patience))
            .await;
        blocking(move || fs::remove_file(copy)).await.ok();
        Ok(Image {
            name: loaded.ok_or(Fault::Stopped)?.map_err(about_image)?,
            options: image.options.clone(),
            is_artifact: false,
        })
    }
}
