//! Reads strings that may hold `${{ ... }}`: scripts, variables, images and paths.

use super::Reader;
use crate::pipeline::{Env, ImageTemplate, Placeholder, Template};
use crate::text::{nearest, quoted, suggest};
use crate::yaml::Node;

pub(super) const IMAGE_KEYS: [&str; 3] = ["name", "artifact", "options"];
const MAX_OUTPUT_KEY_BYTES: usize = 100;
const OWN_VARIABLES: [&str; 13] = [
    "JOB",
    "CELL",
    "VENDOR",
    "ARCH",
    "TOOLKIT",
    "SHARD",
    "SHARDS",
    "EVENT",
    "BRANCH",
    "COMMIT",
    "PR",
    "PR_TITLE",
    "WORKSPACE",
];

/// Reads a string, with the placeholders that its place allows.
pub(super) type ReadTemplate = fn(&mut Reader, &Node) -> Option<Template>;

impl Reader {
    pub(super) fn template(&mut self, node: &Node) -> Option<Template> {
        self.template_with(node, Self::placeholder)
    }

    /// Also allows `${{ needs.JOB.KEY }}`.
    pub(super) fn template_with_outputs(&mut self, node: &Node) -> Option<Template> {
        self.template_with(node, |reader, name| match name.strip_prefix("needs.") {
            Some(output) => reader.output(output),
            None => reader.placeholder(name),
        })
    }

    /// Reads `JOB.KEY`. A job's name may hold dots, and a key may not.
    fn output(&self, name: &str) -> Result<Placeholder, String> {
        let is_key = |key: &str| {
            (1..=MAX_OUTPUT_KEY_BYTES).contains(&key.len())
                && key
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        };
        let Some((job, key)) = name.rsplit_once('.').filter(|(_, key)| is_key(key)) else {
            return Err(format!(
                "write `needs.JOB.KEY`, with a key of up to {MAX_OUTPUT_KEY_BYTES} letters, digits, `_` and `-`"
            ));
        };
        let jobs = &self.vocabulary.jobs;
        match job.strip_suffix(".outputs") {
            _ if jobs.contains(job) => Ok(Placeholder::Output {
                job: job.to_owned(),
                key: key.to_owned(),
                shown: format!("${{{{ needs.{name} }}}}"),
            }),
            Some(job) => Err(format!(
                "did you mean {}?",
                quoted(&format!("needs.{job}.{key}"))
            )),
            None => Err(format!(
                "there is no such job; {}",
                suggest(job, jobs.iter().map(String::as_str))
            )),
        }
    }

    pub(super) fn templates(&mut self, node: &Node) -> Vec<Template> {
        node.items()
            .iter()
            .filter_map(|item| self.template(item))
            .collect()
    }

    /// `resolve` gives a name's placeholder, or else a suggestion.
    pub(super) fn template_with(
        &mut self,
        node: &Node,
        resolve: impl Fn(&Self, &str) -> Result<Placeholder, String>,
    ) -> Option<Template> {
        let mut rest = self.text(node)?;
        let mut holes = Vec::new();
        while let Some((before, opened)) = rest.split_once("${{").filter(|_| !self.report.is_full())
        {
            let Some((name, after)) = opened.split_once("}}") else {
                return self.refuse(
                    node.at,
                    "`${{` is never closed",
                    "end the placeholder with `}}`",
                );
            };
            match resolve(self, name.trim()) {
                Ok(placeholder) => holes.push((before.to_owned(), placeholder)),
                Err(help) => self.error(
                    node.at,
                    format!("unknown placeholder {}", quoted(name.trim())),
                    help,
                ),
            }
            rest = after;
        }
        Some(Template {
            at: node.at,
            holes,
            tail: rest.to_owned(),
        })
    }

    fn placeholder(&self, name: &str) -> Result<Placeholder, String> {
        match (name, name.strip_prefix("matrix.")) {
            ("vendor", _) => Ok(Placeholder::Vendor),
            ("arch", _) => Ok(Placeholder::Arch),
            ("toolkit", _) => Ok(Placeholder::Toolkit),
            ("commit", _) => Ok(Placeholder::Commit),
            (_, Some(axis)) if self.axes.contains(axis) => Ok(Placeholder::Axis(axis.to_owned())),
            _ if name.starts_with("needs.") => Err(
                "a need's output can stand only in a job's `env` and its image's name; set a variable in the job's `env`, and use that"
                    .to_owned(),
            ),
            _ if name.starts_with("inputs.") => Err("an input reaches a job as the variable $WEFT_INPUT_NAME".to_owned()),
            (_, axis) => {
                let axes: Vec<String> = self
                    .axes
                    .iter()
                    .map(|axis| format!("matrix.{axis}"))
                    .collect();
                let own = ["vendor", "arch", "toolkit", "commit"];
                let meant = nearest(name, own.into_iter().chain(axes.iter().map(String::as_str)));
                Err(match meant.or_else(|| nearest(axis?, own)) {
                    Some(meant) => format!("did you mean `{meant}`?"),
                    None if axis.is_some() => "add that axis to the job's `matrix`".to_owned(),
                    None => "use `vendor`, `arch`, `toolkit`, `commit` or `matrix.AXIS`; secrets and a pull request's \
                             text reach a job as variables, such as $WEFT_PR_TITLE"
                        .to_owned(),
                })
            }
        }
    }

    pub(super) fn env(&mut self, node: Option<&Node>) -> Env {
        self.env_with(node, Self::template)
    }

    pub(super) fn env_with(&mut self, node: Option<&Node>, read: ReadTemplate) -> Env {
        let mut env = Env::new();
        for entry in self.named(node, "`env`", "env: {NAME: VALUE}") {
            let name = &*entry.key;
            if !is_variable_name(name) {
                let help = "use letters, digits and `_`, and do not start with a digit";
                self.error(
                    entry.at,
                    format!("{} is not a variable's name", quoted(name)),
                    help,
                );
            } else if name
                .strip_prefix("WEFT_")
                .is_some_and(|name| OWN_VARIABLES.contains(&name))
            {
                self.report.warn(
                    entry.at,
                    format!("Weft sets `{name}` itself, so this is ignored"),
                    "rename it",
                );
            } else if let Some(value) = read(self, &entry.value) {
                env.push((name.to_owned(), value));
            }
        }
        env
    }

    pub(super) fn secrets(&mut self, node: &Node) -> Vec<Template> {
        let secrets = self.templates(node);
        for secret in &secrets {
            let name = secret.render(|_| "X");
            if !is_variable_name(&name) {
                let help = "list only names, of letters, digits and `_`; `weft secret set NAME` gives the value";
                self.error(
                    secret.at,
                    format!("{} is not a secret's name", quoted(&name)),
                    help,
                );
            }
        }
        secrets
    }

    pub(super) fn image(&mut self, node: &Node, read_name: ReadTemplate) -> Option<ImageTemplate> {
        if node.text().is_some() {
            return Some(ImageTemplate {
                name: read_name(self, node)?,
                is_artifact: false,
                options: Vec::new(),
            });
        }
        self.map(node, "`image`", &IMAGE_KEYS).then_some(())?;
        let options = node
            .get("options")
            .map(|options| self.templates(options))
            .unwrap_or_default();
        if let Some(path) = node.get("artifact") {
            if let Some(name) = node.get("name") {
                self.error(
                    name.at,
                    "an image has a `name` or an `artifact`, not both",
                    "remove one of the two",
                );
            }
            self.text(path)?;
            return Some(ImageTemplate {
                name: self.workspace_paths(path).pop()?,
                is_artifact: true,
                options,
            });
        }
        let name = self.required(
            node,
            "`image`",
            "name",
            "nvidia/cuda:12.8.0-devel-ubuntu24.04",
        )?;
        Some(ImageTemplate {
            name: read_name(self, name)?,
            is_artifact: false,
            options,
        })
    }

    pub(super) fn workspace_paths(&mut self, node: &Node) -> Vec<Template> {
        let paths = self.templates(node);
        for template in &paths {
            let path = template.render(|_| "X");
            if path.is_empty()
                || path.starts_with(['/', '~'])
                || matches!(path.as_bytes(), [_drive, b':', b'/' | b'\\', ..])
                || path.split(['/', '\\']).any(|part| part == "..")
            {
                let help = "give a path from the repository's root, with no `..`; point the tool at it if need be";
                self.error(
                    template.at,
                    format!("{} is outside the workspace", quoted(&path)),
                    help,
                );
            }
        }
        paths
    }
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
