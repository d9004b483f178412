//! Reads `triggers` and `releases`.

use chrono::{DateTime, Utc};
use croner::parser::{CronParser, Seconds, Year};

use super::{Reader, Scope};
use crate::Event;
use crate::glob::Globs;
use crate::pipeline::{Cover, Placeholder, Releases, Schedule, Trigger, Triggers};
use crate::text::quoted;
use crate::yaml::Node;

pub(super) const RELEASE_KEYS: [&str; 3] = ["branches", "label", "blocker_label"];
const RELEASE_BRANCHES: [&str; 3] = ["rel-*", "release-*", "release/*"];
const MAX_SCHEDULES: usize = 100;

pub(super) fn keys_of(event: &Event) -> &'static [&'static str] {
    match event {
        Event::PullRequest => &["cells", "cover", "fail_fast", "drafts"],
        Event::Push => &["cells", "cover", "fail_fast", "branches", "narrow"],
        Event::Tag => &["cells", "cover", "fail_fast", "names"],
        Event::Manual => &["cells", "cover", "fail_fast", "inputs"],
        Event::Schedule(_) => &["cells", "cover", "fail_fast", "name", "cron", "branches"],
        Event::MergeGroup | Event::Pick => &["cells", "cover", "fail_fast"],
    }
}

impl Reader {
    pub(super) fn triggers(&mut self, node: Option<&Node>) -> Triggers {
        if let Some(node) = node {
            self.map(node, "`triggers`", &Event::ALL.map(|event| event.trigger()));
        }
        let mut triggers = Triggers::default();
        for event in Event::ALL {
            let name = event.trigger();
            match (node.and_then(|node| node.get(name)), &event) {
                (Some(node), _) if node.boolean() == Some(false) => {}
                (None, Event::Tag) => {}
                (node, Event::Schedule(_)) => {
                    triggers.schedules = self.schedules(node.map_or(&[], Node::items), &triggers)
                }
                (Some(node), _) if node.boolean().is_none() => {
                    self.map(node, &format!("`triggers.{name}`"), keys_of(&event));
                    triggers.on.insert(name, self.trigger(node));
                    if event == Event::PullRequest {
                        triggers.skips_drafts = self.flag(node, "drafts") == Some(false);
                    } else if event == Event::Tag {
                        triggers.tag_names = node.get("names").map(|names| self.tag_globs(names));
                    } else if event == Event::Manual {
                        triggers.inputs = self.manual_inputs.clone();
                    } else if event == Event::Push {
                        triggers.narrows_pushes = self.flag(node, "narrow") == Some(true);
                        triggers.push_branches = node
                            .get("branches")
                            .map(|branches| self.branch_globs(branches));
                    }
                }
                _ => _ = triggers.on.insert(name, Trigger::default()),
            }
        }
        triggers
    }

    fn trigger(&mut self, node: &Node) -> Trigger {
        let covers = [
            ("all", Cover::All),
            ("pairs", Cover::Pairs),
            ("each", Cover::Each),
        ];
        Trigger {
            fail_fast: self.flag(node, "fail_fast").unwrap_or(false),
            cells: node
                .get("cells")
                .and_then(|cells| self.selector(cells, Scope::Pipeline)),
            cover: node
                .get("cover")
                .and_then(|cover| self.choice(cover, "cover", &covers))
                .unwrap_or_default(),
        }
    }

    fn schedules(&mut self, nodes: &[Node], others: &Triggers) -> Vec<Schedule> {
        if let Some(beyond) = nodes.get(MAX_SCHEDULES) {
            self.error(
                beyond.at,
                format!("there are more than the limit of {MAX_SCHEDULES} schedules"),
                "use fewer",
            );
            return Vec::new();
        }
        let mut schedules: Vec<Schedule> = Vec::new();
        let mut one_is_never_due = false;
        for node in nodes {
            let Some(schedule) = self.schedule(node, others) else {
                continue;
            };
            if schedules
                .iter()
                .any(|earlier| earlier.name == schedule.name)
            {
                self.error(
                    node.at,
                    format!("duplicate schedule {}", quoted(&schedule.name)),
                    "rename one of the two",
                );
            }
            // Finding out takes a search of thousands of years, so one such warning must do.
            if !one_is_never_due && schedule.next_after(DateTime::<Utc>::UNIX_EPOCH).is_none() {
                one_is_never_due = true;
                self.report.warn(
                    node.at,
                    format!("the schedule `{}` is never due", schedule.name),
                    "check its `cron`",
                );
            }
            schedules.push(schedule);
        }
        schedules
    }

    fn schedule(&mut self, node: &Node, others: &Triggers) -> Option<Schedule> {
        self.map(node, "a schedule", keys_of(&Event::Schedule(None)))
            .then_some(())?;
        let trigger = self.trigger(node);
        let branches = node
            .get("branches")
            .map(|branches| self.branch_globs(branches));
        let cron = self
            .required(node, "a schedule", "cron", "\"0 3 * * *\"")
            .and_then(|cron| self.cron(cron));
        let named = self.required(node, "a schedule", "name", "nightly")?;
        let name = self.text(named)?;
        self.check_name(name, named.at, "a schedule");
        // `tag` is off unless it is given, and until then its name is free.
        let is_taken = |event: &Event| {
            event.trigger() == name && (*event != Event::Tag || others.of(event).is_some())
        };
        if Event::ALL.iter().any(is_taken) {
            self.error(
                named.at,
                format!("`{name}` is the name of a trigger"),
                "call the schedule `nightly`, say",
            );
        }
        Some(Schedule {
            name: name.to_owned(),
            cron: cron?,
            branches,
            trigger,
        })
    }

    fn cron(&mut self, node: &Node) -> Option<croner::Cron> {
        let text = self.text(node)?;
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            .sloppy_ranges(true)
            .build();
        let help = "give minute, hour, day, month and weekday in UTC, as in \"0 3 * * *\"";
        let parsed = if text.is_ascii() {
            parser.parse(text).ok()
        } else {
            None
        };
        parsed.or_else(|| {
            self.refuse(
                node.at,
                format!("{} is not a cron expression", quoted(text)),
                help,
            )
        })
    }

    pub(super) fn releases(&mut self, node: Option<&Node>) -> Releases {
        let node = node.filter(|node| self.map(node, "`releases`", &RELEASE_KEYS));
        let get = |key| node?.get(key);
        let version = |_: &Self, name: &str| match name {
            "version" => Ok(Placeholder::Version),
            _ => Err("a release's label can hold only `${{ version }}`".to_owned()),
        };
        Releases {
            branches: get("branches").map_or_else(
                || Globs::new(RELEASE_BRANCHES).unwrap_or_default(),
                |branches| self.branch_globs(branches),
            ),
            label: get("label").and_then(|label| self.template_with(label, version)),
            blocker_label: get("blocker_label")
                .and_then(|label| self.text(label))
                .map(str::to_owned),
        }
    }
}
