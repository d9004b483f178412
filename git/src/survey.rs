//! Reads the files from which a first pipeline is drafted.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use weft_pipelines::init::Survey;

use crate::{Error, Repository, Result};

impl Repository {
    /// Surveys the working tree, less what git ignores, or `HEAD` if the repository is bare; and the names of the refs.
    pub fn survey(&self) -> Result<Survey> {
        let mut survey = match self.work_tree() {
            Some(top) => self.survey_work_tree(top)?,
            None => self.survey_head()?,
        };
        let folders = ["refs/heads/", "refs/remotes/", "refs/tags/"];
        let refs = self
            .git("for-each-ref")
            .arg("--format=%(refname:strip=1)")
            .args(folders)
            .run()?;
        for name in String::from_utf8_lossy(&refs).lines() {
            match name.split_once('/') {
                Some(("tags", tag)) => survey.add_tag(tag),
                Some(("heads", branch)) => survey.add_branch(branch),
                Some((_, remote)) => {
                    survey.add_branch(remote.split_once('/').map_or(remote, |it| it.1))
                }
                None => {}
            }
        }
        Ok(survey)
    }

    fn survey_work_tree(&self, top: &Path) -> Result<Survey> {
        let list = |options: &[&str]| self.git("ls-files").arg("-z").args(options).run();
        let listing = list(&[
            "--cached",
            "--others",
            "--exclude-standard",
            "--deduplicate",
        ])?;
        let tagged = list(&["-t"])?;
        // A sparse checkout leaves these off the disk, yet they are part of the project.
        let sparse: HashSet<&[u8]> = tagged
            .split(|byte| *byte == 0)
            .filter_map(|entry| entry.strip_prefix(b"S "))
            .collect();
        let (mut survey, mut objects) = (Survey::default(), self.objects()?);
        for bytes in listing
            .split(|byte| *byte == 0)
            .filter(|name| !name.is_empty())
        {
            let (path, name) = (
                top.join(crate::platform::path_from(bytes)),
                String::from_utf8_lossy(bytes),
            );
            let mut content = Vec::new();
            if Survey::reads(&name) && path.is_file() {
                File::open(&path)?
                    .take(Survey::READ_LIMIT as u64)
                    .read_to_end(&mut content)?;
            } else if Survey::reads(&name) && sparse.contains(bytes) {
                // A partial clone may be unable to fetch it, and a draft can do without.
                let object = objects.read(&format!("HEAD:{name}"), Survey::READ_LIMIT);
                content = object.ok().flatten().map(|it| it.bytes).unwrap_or_default();
            }
            survey.add(&name, &content);
        }
        Ok(survey)
    }

    fn survey_head(&self) -> Result<Survey> {
        let head = self
            .resolve("HEAD")?
            .ok_or_else(|| Error::Missing("the commit HEAD".to_owned()))?;
        let (mut survey, mut objects) = (Survey::default(), self.objects()?);
        for file in self.files(&head)? {
            let content = match file.blob.filter(|_| Survey::reads(&file.path)) {
                Some(blob) => objects.read(&blob, Survey::READ_LIMIT)?,
                None => None,
            };
            survey.add(
                &file.path,
                &content.map(|object| object.bytes).unwrap_or_default(),
            );
        }
        Ok(survey)
    }
}
