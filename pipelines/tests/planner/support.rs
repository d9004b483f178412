//! Plans a pipeline for a change in one line.

use std::collections::BTreeSet;

use chrono::NaiveDate;
use itertools::Itertools;
use weft_pipelines::change::Change;
use weft_pipelines::{Cell, Context, Description, Event, Pipeline, Plan};

pub(crate) const TODAY: NaiveDate = NaiveDate::from_ymd_opt(2027, 1, 15).expect("a real date");
pub(crate) const KERNEL: (&str, &str) = ("src/add.cu", "__global__ void add() {}\n");
pub(crate) const PLAIN: (&str, &str) = ("src/util.c", "int one;\n");

/// Two NVIDIA targets, and two AMD ones that wait for HIP code.
pub(crate) const TWO_VENDORS: &str = "targets:
  nvidia: {archs: [sm_75, sm_90], toolkits: [12.8]}
  amd: {archs: [gfx90a, gfx942], toolkits: [6.4], when: {code: hip}}
";

pub(crate) fn parse(text: &str) -> Pipeline {
    Pipeline::parse(".weft.yml", text.as_bytes())
        .unwrap_or_else(|problems| panic!("{problems}\n\n{text}"))
}

pub(crate) fn errors_of(text: &str) -> String {
    let problems = Pipeline::parse("p.yml", text.as_bytes()).expect_err("it should be refused");
    problems.errors().join("\n")
}

/// What `weft check` warns of, in a valid pipeline.
pub(crate) fn warnings_of(text: &str) -> String {
    parse(text);
    Pipeline::check("p.yml", text.as_bytes(), None, TODAY)
        .warnings()
        .join("\n")
}

pub(crate) fn nvidia(archs: &str, toolkits: &str, rest: &str) -> String {
    format!("targets: {{nvidia: {{archs: [{archs}], toolkits: [{toolkits}]}}}}\n{rest}")
}

/// A pull request into main that edits plain C, unless told otherwise.
pub(crate) struct Case {
    head: Pipeline,
    base: Option<Pipeline>,
    change: Change,
    context: Context,
}

pub(crate) fn case(pipeline: &str) -> Case {
    case_of(parse(pipeline))
}

pub(crate) fn case_of(head: Pipeline) -> Case {
    let context = Context {
        commit: "c0ffee".into(),
        ..Context::new(Event::PullRequest, "main", TODAY)
    };
    Case {
        base: Some(head.clone()),
        head,
        change: Change::between(&[], &[PLAIN]),
        context,
    }
}

impl Case {
    pub(crate) fn changing(self, files: &[(&str, &str)]) -> Self {
        Self {
            change: Change::between(&[], files),
            ..self
        }
    }

    pub(crate) fn unreadable(self) -> Self {
        Self {
            change: Change::unreadable("the clone is shallow"),
            ..self
        }
    }

    pub(crate) fn base(self, pipeline: Option<&str>) -> Self {
        Self {
            base: pipeline.map(parse),
            ..self
        }
    }

    pub(crate) fn on(self, event: &str) -> Self {
        self.with(|context| {
            (context.event, context.is_pull_request) =
                (Event::from_name(event), event == "pull_request")
        })
    }

    pub(crate) fn branch(self, name: &str) -> Self {
        self.with(|context| context.branch = name.into())
    }

    pub(crate) fn title(self, title: &str) -> Self {
        self.with(|context| context.title = title.into())
    }

    pub(crate) fn label(self, label: &str) -> Self {
        self.with(|context| context.labels.push(label.into()))
    }

    pub(crate) fn described(self, description: &Description) -> Self {
        self.with(|context| {
            context.title.clone_from(&description.title);
            context.labels.clone_from(&description.labels);
            context.draft = description.draft;
        })
    }

    pub(crate) fn with(mut self, edit: impl FnOnce(&mut Context)) -> Self {
        edit(&mut self.context);
        self
    }

    /// Also checks what must be true of every plan.
    pub(crate) fn plan(&self) -> Planned {
        let plan =
            weft_pipelines::plan(&self.head, self.base.as_ref(), &self.change, &self.context);
        let (mut earlier, mut required) = (BTreeSet::new(), BTreeSet::new());
        for cell in &plan.cells {
            let answered = if cell.required && !cell.spec.always {
                &required
            } else {
                &earlier
            };
            assert!(
                cell.needs.iter().all(|need| answered.contains(need)),
                "{} lacks one of {:?}",
                cell.id,
                cell.needs
            );
            assert!(earlier.insert(&cell.id), "{} is planned twice", cell.id);
            required.extend(cell.required.then_some(&cell.id));
            assert!(
                !cell.why.is_empty() && (cell.required || cell.guard.is_none()),
                "{cell:?}"
            );
        }
        for cell in &plan.skipped {
            assert!(earlier.insert(&cell.id) && !cell.why.is_empty(), "{cell:?}");
        }
        Planned(plan)
    }
}

pub(crate) struct Planned(pub(crate) Plan);

impl Planned {
    pub(crate) fn ids(&self) -> Vec<&str> {
        self.ids_where(|_| true)
    }

    pub(crate) fn guarded(&self) -> Vec<&str> {
        self.ids_where(|cell| cell.guard.is_some())
    }

    pub(crate) fn ids_where(&self, test: impl Fn(&Cell) -> bool) -> Vec<&str> {
        self.0
            .cells
            .iter()
            .filter(|cell| test(cell))
            .map(|cell| cell.id.as_str())
            .collect()
    }

    pub(crate) fn cell(&self, id: &str) -> &Cell {
        self.0
            .cells
            .iter()
            .find(|cell| cell.id.as_str() == id)
            .unwrap_or_else(|| panic!("no {id} in {:?}", self.ids()))
    }

    pub(crate) fn needs(&self, id: &str) -> Vec<&str> {
        self.cell(id)
            .needs
            .iter()
            .map(|need| need.as_str())
            .collect()
    }

    pub(crate) fn env(&self, id: &str, name: &str) -> Option<&str> {
        self.cell(id).spec.env.get(name).map(String::as_str)
    }

    /// `KIND: WHY`.
    pub(crate) fn skipped(&self, id: &str) -> String {
        let found = self.0.skipped.iter().find(|cell| cell.id.as_str() == id);
        found.map_or_else(
            || format!("{id} is not skipped"),
            |cell| format!("{}: {}", cell.kind, cell.why),
        )
    }

    pub(crate) fn warnings(&self) -> String {
        self.0.warnings.join("\n")
    }
}

#[track_caller]
pub(crate) fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(
        text.as_ref().contains(part),
        "`{part}` is not in:\n{}",
        text.as_ref()
    );
}
