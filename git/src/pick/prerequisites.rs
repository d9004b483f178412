//! Finds the fewest earlier commits that remove a conflict.
//!
//! The lines of the conflicting commit suggest whom to add; replaying the batch with them decides. First come the
//! commits that the pick itself rests on, then whatever those need in other files. Each one that can go is dropped.

use std::collections::HashMap;
use std::time::Instant;

use itertools::Itertools;

use super::choose::Unit;
use super::diagnose::Tried;
use super::hunks::{self, Edit};
use super::{CommitRef, PickStatus, Picker, Result};
use crate::Sha;

const MAX_PREREQUISITES: usize = 30;
/// How many more commits are worth suggesting for the sake of files that the pick does not touch.
const MAX_INDIRECT: usize = 10;
const MAX_FILES: usize = 20;
/// Commits that only edit the same file, tried when no line points anywhere.
const MAX_GUESSES: usize = 5;
const MAX_MERGES: usize = 1000;

pub(super) struct Advice {
    pub(super) commits: Vec<CommitRef>,
    pub(super) why: String,
}

struct Search<'a> {
    picker: &'a Picker<'a>,
    base: &'a Sha,
    earlier: &'a [Tried],
    pick: &'a Unit,
    histories: HashMap<String, Vec<Edit>>,
    deadline: Instant,
    last_merge: usize,
    /// A limit ended the search, so that finding nothing proves nothing.
    was_cut_short: bool,
}

/// The first conflict of a replay.
struct Obstacle {
    unit: Unit,
    files: Vec<String>,
}

/// The files in which an added commit may not conflict; `None` means all.
type Scope<'a> = Option<&'a [String]>;

impl Picker<'_> {
    pub(super) fn prerequisites(
        &self,
        base: &Sha,
        earlier: &[Tried],
        one: &Tried,
        deadline: Instant,
    ) -> Result<Advice> {
        let (pick, last_merge) = (&one.unit, self.applier.merges() + MAX_MERGES);
        let histories = HashMap::new();
        let mut search = Search {
            picker: self,
            base,
            earlier,
            pick,
            histories,
            deadline,
            last_merge,
            was_cut_short: false,
        };
        let files = [self.files_of(pick)?, one.pick.conflicts.clone()].concat();
        let Some(direct) = search.grow(Vec::new(), Some(&files), MAX_PREREQUISITES)? else {
            return Ok(Advice {
                commits: Vec::new(),
                why: self.why_none(one, earlier, search.was_cut_short)?,
            });
        };
        let (found, obstacle) =
            match search.grow(direct.clone(), None, direct.len() + MAX_INDIRECT)? {
                Some(whole) => (whole, None),
                None => (direct.clone(), search.replay(&direct, None)?),
            };
        let (listed, lacking): (Vec<_>, Vec<_>) = found
            .into_iter()
            .partition(|unit| search.listed(&unit.last.id).is_some());
        let names = |units: &[Unit]| units.iter().map(|unit| unit.source.to_string()).join(", ");
        let mut why = match (lacking.is_empty(), listed.is_empty()) {
            (true, _) => format!("it applies once {} does", names(&listed)),
            (false, true) => format!("it applies after {}", names(&lacking)),
            (false, false) => format!(
                "it applies after {}, together with {}",
                names(&lacking),
                names(&listed)
            ),
        };
        if let Some(Obstacle { unit, files }) = obstacle {
            why += &format!(
                "; first resolve {}, which has a conflict of its own in {}",
                unit.source,
                files.first().map_or("a folder", String::as_str)
            );
        }
        Ok(Advice {
            commits: lacking.into_iter().map(|unit| unit.source).collect(),
            why,
        })
    }

    pub(super) fn files_of(&self, unit: &Unit) -> Result<Vec<String>> {
        Ok(match unit.first().parents.first() {
            Some(parent) => self.repository.differing_files(parent, &unit.last.id)?,
            None => self
                .repository
                .files(&unit.last.id)?
                .into_iter()
                .map(|file| file.path)
                .collect(),
        })
    }

    fn why_none(&self, one: &Tried, earlier: &[Tried], was_cut_short: bool) -> Result<String> {
        if was_cut_short {
            return Ok(
                "the search for earlier commits that remove the conflict reached its limit"
                    .to_owned(),
            );
        }
        let shares_a_file =
            |files: Vec<String>| files.iter().any(|file| one.pick.conflicts.contains(file));
        for tried in earlier
            .iter()
            .rev()
            .filter(|tried| tried.pick.status == PickStatus::Conflict)
        {
            if shares_a_file(self.files_of(&tried.unit)?) {
                return Ok(format!(
                    "no earlier commit removes the conflict; {} conflicts there too",
                    tried.unit.source
                ));
            }
        }
        let (onto, from) = (&self.route.onto, &self.route.from);
        let edits = self.repository.git("rev-list").args([
            "-1",
            onto.commit.as_str(),
            &format!("^{}", from.commit),
            "--",
        ]);
        let edit = edits
            .args(one.pick.conflicts.iter().take(MAX_FILES))
            .text()?
            .parse()
            .ok();
        Ok(match edit.and_then(|id| self.branch.log().get(&id)) {
            Some(edit) => format!(
                "no earlier commit removes the conflict; {} has its own change there, {} ({})",
                onto.name,
                edit.id.short(),
                edit.message.subject
            ),
            None => "no earlier commit removes the conflict".to_owned(),
        })
    }
}

impl Search<'_> {
    /// Adds to `added` until the pick applies, then drops what is not needed.
    fn grow(
        &mut self,
        mut added: Vec<Unit>,
        scope: Scope,
        most: usize,
    ) -> Result<Option<Vec<Unit>>> {
        let mut useless: Vec<Sha> = Vec::new();
        while let Some(obstacle) = self.replay(&added, scope)? {
            if added.len() >= most || self.is_spent() {
                self.was_cut_short = true;
                return Ok(None);
            }
            if let Some(suspect) = self.suspect(&obstacle, &added, &useless, scope)? {
                added.push(suspect);
                continue;
            }
            // Nothing helps this commit, or the one that it upset. The pick may yet do without it.
            let stuck = added
                .iter()
                .position(|unit| unit.last.id == obstacle.unit.last.id);
            let upsetting = added
                .len()
                .checked_sub(1)
                .filter(|_| obstacle.unit.last.id != self.pick.last.id);
            let Some(at) = stuck.or(upsetting) else {
                return Ok(None);
            };
            useless.push(added.remove(at).last.id);
        }
        self.prune(added, scope).map(Some)
    }

    fn prune(&mut self, mut added: Vec<Unit>, scope: Scope) -> Result<Vec<Unit>> {
        loop {
            let before = added.len();
            for at in (0..before).rev() {
                let unit = added.remove(at);
                if self.is_spent() || self.replay(&added, scope)?.is_some() {
                    added.insert(at, unit);
                }
            }
            if added.len() == before {
                return Ok(added);
            }
        }
    }

    fn is_spent(&self) -> bool {
        self.picker.applier.merges() >= self.last_merge || Instant::now() >= self.deadline
    }

    /// Applies the batch as far as the pick, with `added` in their places.
    fn replay(&self, added: &[Unit], scope: Scope) -> Result<Option<Obstacle>> {
        let applied = self
            .earlier
            .iter()
            .filter(|tried| tried.pick.status == PickStatus::Applied);
        let mut units: Vec<&Unit> = applied.map(|tried| &tried.unit).chain(added).collect();
        units.sort_by_key(|unit| self.picker.source.position(&unit.last.id));
        let mut tree = self.base.clone();
        for unit in units.into_iter().chain([self.pick]) {
            let applied = self.picker.applier.apply(&tree, unit)?;
            if let Some(mut files) = applied.conflicts {
                let scope = scope.filter(|_| unit.last.id != self.pick.last.id);
                files.retain(|file| scope.is_none_or(|scope| scope.contains(file)));
                if scope.is_none() || !files.is_empty() {
                    return Ok(Some(Obstacle {
                        unit: unit.clone(),
                        files,
                    }));
                }
            }
            tree = applied.tree;
        }
        Ok(None)
    }

    fn listed(&self, id: &Sha) -> Option<&Tried> {
        self.earlier
            .iter()
            .find(|tried| tried.pick.commits.contains(id))
    }

    /// The commit that is likeliest to remove `obstacle`.
    fn suspect(
        &mut self,
        obstacle: &Obstacle,
        added: &[Unit],
        useless: &[Sha],
        scope: Scope,
    ) -> Result<Option<Unit>> {
        let (by_line, by_file) = self.editors(obstacle)?;
        let is_new = |unit: &Unit| {
            !useless.contains(&unit.last.id)
                && !added.iter().any(|known| known.last.id == unit.last.id)
        };
        let unpicked = |ids: Vec<Sha>| {
            ids.into_iter()
                .filter_map(|id| self.unpicked(&id))
                .filter(is_new)
        };
        if let Some(unit) = unpicked(by_line).next() {
            return Ok(Some(unit));
        }
        for guess in unpicked(by_file)
            .take(MAX_GUESSES)
            .take_while(|_| !self.is_spent())
        {
            let left = self.replay(&[added, std::slice::from_ref(&guess)].concat(), scope)?;
            let place = |unit: &Unit| self.picker.source.position(&unit.last.id);
            let helps = |left: Obstacle| {
                (place(&left.unit), obstacle.files.len())
                    > (place(&obstacle.unit), left.files.len())
            };
            if left.is_none_or(helps) {
                return Ok(Some(guess));
            }
        }
        Ok(None)
    }

    fn unpicked(&self, id: &Sha) -> Option<Unit> {
        match self.listed(id) {
            Some(tried) => (tried.pick.status == PickStatus::Conflict).then(|| tried.unit.clone()),
            None => self
                .picker
                .source
                .get(id)
                .map(Unit::of)
                .filter(|unit| !self.picker.has(unit)),
        }
    }

    /// The earlier commits that edit the obstacle's lines, and those that edit its files; both newest first.
    fn editors(&mut self, obstacle: &Obstacle) -> Result<(Vec<Sha>, Vec<Sha>)> {
        let Picker {
            repository,
            route,
            source,
            ..
        } = self.picker;
        let own = self.picker.files_of(&obstacle.unit)?;
        let mut paths = obstacle.files.clone();
        // A file that conflicts under another name was renamed on the way, and has a history under each name.
        if paths.is_empty() || paths.iter().any(|path| !own.contains(path)) {
            paths.extend(own);
        }
        let (mut by_line, mut by_file) = (Vec::new(), Vec::new());
        let start = source.position(&obstacle.unit.first().id);
        for path in paths.into_iter().take(MAX_FILES) {
            if !self.histories.contains_key(&path) {
                let history =
                    hunks::history(repository, &self.pick.last.id, &route.onto.commit, &path)?;
                self.histories.insert(path.clone(), history);
            }
            let history = &self.histories[&path];
            let is_own = |id: &Sha| obstacle.unit.commits().any(|commit| commit.id == *id);
            by_line.extend(hunks::foundations(history, is_own).into_iter().cloned());
            by_file.extend(
                history
                    .iter()
                    .map(|edit| edit.commit.clone())
                    .filter(|id| source.position(id) < start),
            );
        }
        for ids in [&mut by_line, &mut by_file] {
            ids.sort_by_key(|id| std::cmp::Reverse(source.position(id)));
            ids.dedup();
        }
        Ok((by_line, by_file))
    }
}
