//! Reads the files from which a first pipeline is drafted.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use weft_pipelines::init::Survey;

use crate::{Error, Repository, Result};

impl Repository {
    /// Surveys the working tree, less what git ignores, or `HEAD` if the repository is bare.
    pub fn survey(&self) -> Result<Survey> {
        match self.work_tree() {
            Some(top) => self.survey_work_tree(top),
            None => self.survey_head(),
        }
    }

    fn survey_work_tree(&self, top: &Path) -> Result<Survey> {
        let options = [
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
            "--deduplicate",
        ];
        let listing = self.git("ls-files").args(options).run()?;
        let mut survey = Survey::default();
        for name in listing
            .split(|byte| *byte == 0)
            .filter(|name| !name.is_empty())
        {
            let (path, name, mut content) = (
                top.join(OsStr::from_bytes(name)),
                String::from_utf8_lossy(name),
                Vec::new(),
            );
            if Survey::reads(&name) && path.is_file() {
                File::open(&path)?
                    .take(Survey::READ_LIMIT as u64)
                    .read_to_end(&mut content)?;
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
