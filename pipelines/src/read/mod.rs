//! Reads the file into a definition. Reading goes on after an error, so that one pass finds them all.

mod backends;
mod extends;
mod include;
mod inputs;
mod jobs;
mod matrix;
mod needs;
mod order;
mod reader;
mod rules;
mod schema;
mod settings;
mod strings;
mod targets;
mod triggers;

use std::sync::Arc;

use reader::Reader;
pub(crate) use reader::{Scope, WrittenSelector};

use crate::diagnostic::Mark;
use crate::glob::Globs;
use crate::pipeline::Definition;
use crate::yaml::{self, Documents, Node};
use crate::{Diagnostics, Event, IncludedFile, Pipeline, expand, lint};

const KEYS: [&str; 14] = [
    "version",
    "include",
    "templates",
    "targets",
    "jobs",
    "env",
    "ignore",
    "code",
    "triggers",
    "releases",
    "features",
    "unsupported",
    "workarounds",
    "guards",
];

impl Reader {
    /// A reader of the pipeline's own file, and that file's tree if it has one.
    fn open(name: &str, bytes: &[u8], documents: &mut Documents) -> (Self, Option<Node>) {
        let text = text_of(bytes);
        let mut reader = Self::new(Diagnostics::new(name, text.clone().unwrap_or_default()));
        let root = reader.load(0, text.as_deref(), documents);
        (reader, root)
    }

    /// The tree of an included file.
    fn document(&mut self, name: &str, bytes: &[u8], documents: &mut Documents) -> Option<Node> {
        let text = text_of(bytes);
        let file = self.report.add_file(name, text.clone().unwrap_or_default());
        self.load(file, text.as_deref(), documents)
    }

    fn load(&mut self, file: usize, text: Option<&str>, documents: &mut Documents) -> Option<Node> {
        let Some(text) = text else {
            return self.refuse(
                Mark::start_of(file),
                "the file is larger than the limit of 1 MiB",
                "move long scripts into files",
            );
        };
        let root = documents.load(file, text, &mut self.report)?;
        self.map(&root, "a pipeline", &KEYS).then_some(())?;
        if let Some(version) = root
            .get("version")
            .filter(|version| version.text() != Some("1"))
        {
            self.error(
                version.at,
                "unknown version of the pipeline format",
                "write `version: 1`, or upgrade Weft",
            );
        }
        Some(root)
    }
}

/// None for a file that is too large.
fn text_of(bytes: &[u8]) -> Option<Arc<str>> {
    (bytes.len() <= Pipeline::MAX_BYTES).then(|| yaml::decode(bytes))
}

/// The globs of a pipeline's `include`, if it has one that can be read.
pub(crate) fn include_globs(bytes: &[u8]) -> Option<Globs> {
    let (mut reader, root) = Reader::open("", bytes, &mut Documents::default());
    let root = root?;
    let include = root.get("include")?;
    let (globs, failed) = reader.doubting(|reader| reader.include_globs(include));
    (!failed).then_some(globs)
}

/// The problems of a pipeline's own file that show without the files that it includes.
pub(crate) fn outline(name: &str, bytes: &[u8]) -> Diagnostics {
    Reader::open(name, bytes, &mut Documents::default())
        .0
        .report
}

/// As much of the pipeline as could be read, with its problems in `report`; an error if that is nothing.
pub(crate) fn definition(
    name: &str,
    bytes: &[u8],
    included: &[IncludedFile],
) -> Result<Definition, Diagnostics> {
    let mut documents = Documents::default();
    let (mut reader, root) = Reader::open(name, bytes, &mut documents);
    let root = root
        .and_then(|root| reader.join_included(root, included, &mut documents))
        .and_then(|root| reader.apply_templates(root));
    let Some(root) = root else {
        return Err(reader.report);
    };
    learn_names(&mut reader, &root);

    let (vendors, targets_in_doubt) = reader.doubting(|reader| reader.targets(root.get("targets")));
    let (jobs, jobs_in_doubt) = reader.jobs(&root, vendors.is_empty(), targets_in_doubt);
    let in_doubt = targets_in_doubt || jobs_in_doubt || jobs.iter().any(|job| job.in_doubt);
    let mut definition = Definition {
        vendors,
        jobs,
        env: reader.env(root.get("env")),
        ignore: root
            .get("ignore")
            .map(|node| reader.path_globs(node))
            .unwrap_or_default(),
        code: reader.code(root.get("code")),
        triggers: reader.triggers(root.get("triggers")),
        releases: reader.releases(root.get("releases")),
        features: reader.features(root.get("features")),
        unsupported: reader.unsupported(root.get("unsupported")),
        workarounds: reader.workarounds(root.get("workarounds")),
        guards: reader.guards(root.get("guards")),
        whens: reader.whens,
        vocabulary: reader.vocabulary,
        path_patterns: reader.path_patterns,
        targets: Vec::new(),
        units: Vec::new(),
        report: reader.report.clone(),
        source: root,
    };
    let mut report = reader.report;
    lint::targets(&definition, &mut report);
    if expand::expand(&mut definition, reader.terms, &mut report).is_some() && !in_doubt {
        lint::selectors(&definition, &reader.selectors, &mut report);
        lint::split_benchmarks(&definition, &mut report);
    }
    Ok(Definition {
        report,
        ..definition
    })
}

/// Collects the names that one part of the file gives and another may use, wherever they stand.
fn learn_names(reader: &mut Reader, root: &Node) {
    for job in root.get("jobs").into_iter().flat_map(Node::entries) {
        reader.vocabulary.jobs.insert(job.key.to_string());
        reader
            .vocabulary
            .axes
            .extend(matrix::axis_names(&job.value));
    }
    reader.axes = reader.vocabulary.axes.clone();
    reader.learn_backends(root.get("targets"));
    let inputs = root
        .get("triggers")
        .and_then(|triggers| triggers.get("manual")?.get("inputs"));
    reader.manual_inputs = reader.inputs(inputs);
    let schedules = root
        .get("triggers")
        .and_then(|triggers| triggers.get("schedule"))
        .map_or(&[][..], Node::items);
    let names = schedules
        .iter()
        .filter_map(|schedule| schedule.get("name")?.text());
    reader.events = Event::ALL
        .iter()
        .map(Event::trigger)
        .map(str::to_owned)
        .chain(names.map(str::to_owned))
        .collect();
}
