//! The support that a release has gained and lost, by architecture and toolkit.

use itertools::Itertools;
use weft_pipelines::Version;
use weft_protocol::{ArchSupport, Readiness, SupportChange};

/// How one architecture stands with one toolkit.
struct Target<'a> {
    arch: &'a ArchSupport,
    toolkit: Option<&'a Version>,
    state: Readiness,
    reason: &'a str,
    /// The jobs and tests that rules take from it, each with its reason.
    gaps: Vec<&'a str>,
}

impl Target<'_> {
    fn is(&self, other: &Target) -> bool {
        let key = |it: &Target| (it.arch.vendor, it.arch.heading(), it.toolkit.cloned());
        key(self) == key(other)
    }

    /// How far it is shown to work.
    fn level(&self) -> u8 {
        match self.state {
            Readiness::Tested => 2,
            Readiness::BuiltOnly => 1,
            _ => 0,
        }
    }

    fn words(&self) -> String {
        let state = match self.state {
            Readiness::Tested => "tested".to_owned(),
            Readiness::BuiltOnly => "built, not run".to_owned(),
            Readiness::Failing => "failing".to_owned(),
            Readiness::Waived => "waived".to_owned(),
            Readiness::NeverRun | Readiness::Stale => "not tested".to_owned(),
            Readiness::Unsupported => format!("unsupported: {}", self.reason),
        };
        match self.gaps.is_empty() {
            true => state,
            false => format!("{state}, except {}", self.gaps.join("; ")),
        }
    }
}

fn targets(arch: &ArchSupport) -> Vec<Target<'_>> {
    let target = |toolkit, state, reason| {
        // A gap that names no toolkit, as a quarantine's, is about all of them.
        let gaps = arch.gaps().filter(|gap| match toolkit {
            Some(toolkit) => gap.toolkits.is_empty() || gap.toolkits.contains(toolkit),
            None => gap.toolkits.is_empty(),
        });
        Target {
            arch,
            toolkit,
            state,
            reason,
            gaps: gaps.map(|gap| gap.why.as_str()).collect(),
        }
    };
    let tested = arch.toolkits.iter();
    let mut targets = tested
        .map(|it| target(Some(it), Readiness::Tested, ""))
        .collect_vec();
    for exclusion in &arch.exclusions {
        if let Some(state) = exclusion.state {
            let toolkits = exclusion.toolkits.iter();
            targets.extend(toolkits.map(|it| target(Some(it), state, &exclusion.reason)));
        }
    }
    if targets.is_empty() {
        targets.push(target(None, arch.state, &arch.why));
    }
    targets.sort_by_key(|target| target.toolkit);
    targets
}

/// Whether support was gained, and whether it was lost. Nothing is gained over a release that simply never ran.
fn direction(old: Option<&Target>, new: Option<&Target>) -> (bool, bool) {
    let level = |target: Option<&Target>| target.map_or(0, Target::level);
    let is_offered = |it: Option<&Target>| it.is_some_and(|it| it.state != Readiness::Unsupported);
    let is_unknown = old.is_some_and(|old| old.state.lacks_result());
    let has_gap_beyond = |one: Option<&Target>, other: Option<&Target>| {
        let pair = one.zip(other);
        pair.is_some_and(|(one, other)| one.gaps.iter().any(|gap| !other.gaps.contains(gap)))
    };
    let is_comparable = level(old) == level(new) || is_unknown;
    let has_new_gap = is_comparable && is_offered(old) && has_gap_beyond(new, old);
    let has_closed_gap = is_comparable && level(new) > 0 && has_gap_beyond(old, new);
    (
        (level(new) > level(old) && !is_unknown) || (has_closed_gap && !has_new_gap),
        level(new) < level(old) || (is_offered(old) && !is_offered(new)) || has_new_gap,
    )
}

/// What was gained, and what was lost.
pub(super) fn between(
    before: &[ArchSupport],
    after: &[ArchSupport],
) -> (Vec<SupportChange>, Vec<SupportChange>) {
    let [before, after] = [before, after].map(|archs| archs.iter().flat_map(targets).collect_vec());
    let dropped = before
        .iter()
        .filter(|old| !after.iter().any(|new| new.is(old)));
    let (mut gained, mut lost) = (Vec::new(), Vec::new());
    for target in after.iter().chain(dropped) {
        let [old, new] = [&before, &after].map(|all| all.iter().find(|it| it.is(target)));
        let words = |it: Option<&Target>| it.map_or("not in the matrix".to_owned(), Target::words);
        let change = SupportChange {
            vendor: target.arch.vendor,
            arch: target.arch.arch.clone(),
            os: target.arch.os.clone(),
            toolkits: target.toolkit.into_iter().cloned().collect(),
            before: words(old),
            after: words(new),
        };
        match direction(old, new) {
            (_, true) => add(&mut lost, change),
            (true, false) => add(&mut gained, change),
            (false, false) => {}
        }
    }
    (gained, lost)
}

/// Gathers the toolkits with which an architecture changed in the same way.
fn add(changes: &mut Vec<SupportChange>, change: SupportChange) {
    let same = changes.iter_mut().find(|known| {
        (&known.arch, &known.os, &known.before, &known.after)
            == (&change.arch, &change.os, &change.before, &change.after)
    });
    match same {
        Some(known) => known.toolkits.extend(change.toolkits),
        None => changes.push(change),
    }
}
