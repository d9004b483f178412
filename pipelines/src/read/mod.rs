//! Reads the file into a definition. Reading goes on after an error, so that one pass finds them all.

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

use reader::Reader;
pub(crate) use reader::{Scope, WrittenSelector};

use crate::diagnostic::Mark;
use crate::pipeline::Definition;
use crate::yaml::{self, Node};
use crate::{Diagnostics, Event, Pipeline, expand, lint};

const KEYS: [&str; 12] = [
    "version",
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

/// As much of the file as could be read, with its problems in `report`; an error if that is nothing.
pub(crate) fn definition(name: &str, bytes: &[u8]) -> Result<Definition, Diagnostics> {
    if bytes.len() > Pipeline::MAX_BYTES {
        let mut report = Diagnostics::new(name, "".into());
        report.error(
            Mark::START,
            "the file is larger than the limit of 1 MiB",
            "move long scripts into files",
        );
        return Err(report);
    }
    let text = yaml::decode(bytes);
    let mut report = Diagnostics::new(name, text.clone());
    let Some(root) = yaml::load(&text, &mut report) else {
        return Err(report);
    };
    let mut reader = Reader::new(report);
    if !reader.map(&root, "a pipeline", &KEYS) {
        return Err(reader.report);
    }
    if let Some(version) = root
        .get("version")
        .filter(|version| version.text() != Some("1"))
    {
        reader.error(
            version.at,
            "unknown version of the pipeline format",
            "write `version: 1`, or upgrade Weft",
        );
    }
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
