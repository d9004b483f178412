//! Streams JUnit XML, in the dialects that test runners really write.

use std::{
    borrow::Cow,
    hash::{DefaultHasher, Hasher},
    io::{self, BufRead, BufReader, Read},
    sync::Arc,
};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::{
    Reader, XmlVersion,
    escape::resolve_predefined_entity,
    events::{BytesRef, BytesStart, Event},
};
use weft_protocol::{MAX_TEST_MESSAGE, MAX_TEST_NAME, MAX_TESTS, TestOutcome, TestResult};

use super::results::{Place, Tests, WITHIN};
use super::text::Scrubber;

/// The XML reader holds one tag or one run of text at a time.
const MAX_PIECE_MIB: u64 = 256;
const MAX_DEPTH: usize = 100;
/// Of the names of the suites around a test, which are cut from the outermost.
pub(super) const MAX_SUITE_PATH: usize = 300;
/// Far more than is kept, so that a secret is whole when it is masked.
const TEXT_WINDOW: usize = 128 << 10;
/// CTest writes every test that did not start as skipped, and counts it as failed unless its reason starts like this.
const CTEST_SKIPS: [&str; 2] = ["SKIP_", "Disabled"];

/// Each completes "the report NAME ...".
#[derive(Debug, thiserror::Error)]
pub(super) enum Malformed {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error("is empty; the test runner probably stopped before it wrote anything")]
    Empty,
    #[error(
        "is malformed: it ends at line {0} with elements still open; the test runner probably crashed"
    )]
    CutShort(usize),
    #[error("is malformed XML at line {0}: {1}")]
    Syntax(usize, String),
    #[error("is not JUnit XML: it starts with <{0}>, not <testsuites> or <testsuite>")]
    NotJunit(String),
    #[error("is not JUnit XML: line {0} has text outside any element")]
    NotXml(usize),
    #[error("nests elements more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error(
        "has a tag or a text of more than {MAX_PIECE_MIB} MiB at line {0}; keep long output in the log"
    )]
    TooLong(usize),
    #[error("brings the cell to more than {MAX_TESTS} tests; split the job with `shards`")]
    TooMany,
}

/// Adds the tests of one report to `tests`.
pub(super) fn read(
    report: impl Read,
    scrubber: &Scrubber,
    tests: &mut Tests,
) -> Result<(), Malformed> {
    let mut reader = Reader::from_reader(BufReader::new(decoded(report)?).take(0));
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut document = Document::default();
    let mut digest = DefaultHasher::new();
    // Doubling from a power of two, it stops at the limit and not at nearly twice that.
    let (mut buffer, mut line) = (Vec::with_capacity(64 << 10), 1);
    loop {
        reader.get_mut().set_limit(MAX_PIECE_MIB << 20);
        let event = reader.read_event_into(&mut buffer);
        if reader.get_mut().limit() == 0 {
            return Err(Malformed::TooLong(line));
        }
        match event {
            Ok(Event::Start(tag)) => document.open(&tag, line, scrubber)?,
            Ok(Event::End(_)) => match document.close() {
                Some(case) if case.is_only_listed && case.outcome == TestOutcome::Passed => {}
                Some(case) if case.is_test() => {
                    tests.add(case.place.clone(), case.finish(scrubber))?;
                }
                // GoogleTest writes a nameless, skipped entry for a suite whose set-up skips it.
                Some(case) => tests.was_stopped |= case.outcome == TestOutcome::Passed,
                None => {}
            },
            Ok(Event::Text(text)) => document.text(&text.xml10_content(), line)?,
            Ok(Event::CData(text)) => document.text(&text.xml10_content(), line)?,
            Ok(Event::GeneralRef(entity)) => document.text(&resolve(&entity), line)?,
            Ok(Event::Eof) if !document.open.is_empty() => return Err(Malformed::CutShort(line)),
            Ok(Event::Eof) => {
                tests.digest = digest.finish();
                return if document.begun {
                    Ok(())
                } else {
                    Err(Malformed::Empty)
                };
            }
            Ok(_) => {}
            Err(error) => return Err(Malformed::Syntax(line, error.to_string())),
        }
        digest.write(&buffer);
        line += buffer.drain(..).filter(|byte| *byte == b'\n').count();
    }
}

/// By its byte order mark, else by its declaration. Tests print any bytes, so bad ones are replaced.
fn decoded(report: impl Read) -> io::Result<impl Read> {
    let mut report = BufReader::new(report);
    let declared = match Reader::from_reader(report.fill_buf()?).read_event() {
        Ok(Event::Decl(declaration)) => declaration
            .encoding()
            .and_then(Result::ok)
            .and_then(|label| Encoding::for_label(label.as_bytes())),
        _ => None,
    };
    let encoding = declared.map_or(UTF_8, Encoding::output_encoding);
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding))
        .bom_override(true)
        .strip_bom(true)
        .build(report))
}

/// A document's own entities are never expanded.
fn resolve(entity: &BytesRef) -> Cow<'static, str> {
    match (entity.resolve_char_ref(), resolve_predefined_entity(entity)) {
        (Ok(Some(character)), _) => character.to_string().into(),
        (_, Some(text)) => text.into(),
        _ => format!("&{};", &**entity).into(),
    }
}

enum Element {
    Suite {
        name: String,
        /// That of its tests.
        place: Place,
    },
    Case,
    /// A failure of a whole suite, which stands as a test of the suite's name.
    SuiteFailure,
    /// The failure whose words are kept.
    Failure,
    Output,
    Other,
}

#[derive(Default)]
struct Document {
    begun: bool,
    /// GoogleTest wrote it for `--gtest_list_tests`, which runs no test.
    is_listing: bool,
    open: Vec<Element>,
    case: Option<Case>,
}

impl Document {
    fn open(
        &mut self,
        tag: &BytesStart,
        line: usize,
        scrubber: &Scrubber,
    ) -> Result<(), Malformed> {
        let attributes =
            Attributes::of(tag).map_err(|error| Malformed::Syntax(line, error.to_string()))?;
        let name = tag.local_name().into_inner();
        let (suite, mut place) = match self.open.last() {
            Some(Element::Suite { name, place }) => (name.as_str(), place.clone()),
            _ => ("", Place::default()),
        };
        let element = match (name, &mut self.case, self.open.last()) {
            ("testsuites" | "testsuite", None, _) => {
                let name = attributes.get("name").into_owned();
                if !self.begun {
                    self.is_listing = name == "AllTests" && attributes.get("failures").is_empty();
                }
                place.suite = extended(&place.suite, &name, scrubber);
                for key in ["package", "file"] {
                    place.source = extended(&place.source, &attributes.get(key), scrubber);
                }
                Element::Suite { name, place }
            }
            (_, _, None) => return Err(Malformed::NotJunit(name.chars().take(40).collect())),
            ("testcase", Some(_), _) => {
                return Err(Malformed::Syntax(
                    line,
                    "a <testcase> is inside another".into(),
                ));
            }
            ("testcase", None, _) => {
                place.source = extended(&place.source, &attributes.get("file"), scrubber);
                let mut case = Case::new(&attributes, suite, place);
                case.is_only_listed = self.is_listing
                    && ["classname", "status", "time"]
                        .iter()
                        .all(|key| attributes.get(key).is_empty());
                self.case = Some(case);
                Element::Case
            }
            ("failure" | "error", None, Some(Element::Suite { .. })) => {
                self.case
                    .insert(Case::new(&Attributes::default(), suite, place))
                    .child(name, &attributes);
                Element::SuiteFailure
            }
            (_, Some(case), Some(Element::Case)) => case.child(name, &attributes),
            _ => Element::Other,
        };
        self.begun = true;
        self.open.push(element);
        if self.open.len() > MAX_DEPTH {
            Err(Malformed::TooDeep)
        } else {
            Ok(())
        }
    }

    /// The test that this ends, if it ends one.
    fn close(&mut self) -> Option<Case> {
        matches!(self.open.pop()?, Element::Case | Element::SuiteFailure)
            .then(|| self.case.take())?
    }

    fn text(&mut self, text: &str, line: usize) -> Result<(), Malformed> {
        match (self.open.last(), &mut self.case) {
            (None, _) if !text.trim().is_empty() => {
                let blank = &text[..text.len() - text.trim_start().len()];
                return Err(Malformed::NotXml(line + blank.matches('\n').count()));
            }
            (Some(Element::Failure | Element::SuiteFailure), Some(case)) => {
                let room = TEXT_WINDOW.saturating_sub(case.detail.len());
                case.detail
                    .push_str(&text[..text.floor_char_boundary(room)]);
            }
            (Some(Element::Output), Some(case)) => {
                case.output.push_str(
                    &text[text.ceil_char_boundary(text.len().saturating_sub(TEXT_WINDOW))..],
                );
                if case.output.len() > 2 * TEXT_WINDOW {
                    case.output
                        .drain(..case.output.ceil_char_boundary(TEXT_WINDOW));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// `outer` with `part` as its last name.
fn extended(outer: &Arc<str>, part: &str, scrubber: &Scrubber) -> Arc<str> {
    if part.trim().is_empty() {
        return Arc::clone(outer);
    }
    let own = scrubber.line(part, MAX_SUITE_PATH);
    let parts: Vec<&str> = [&**outer, &own]
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect();
    scrubber.end(&parts.join(WITHIN), MAX_SUITE_PATH).into()
}

#[derive(Default)]
struct Attributes<'a>(Vec<quick_xml::events::attributes::Attribute<'a>>);

impl<'a> Attributes<'a> {
    fn of(tag: &'a BytesStart) -> Result<Self, quick_xml::events::attributes::AttrError> {
        tag.attributes()
            .with_checks(false)
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// Empty if it is absent, and as written if its escapes are wrong.
    fn get(&self, name: &str) -> Cow<'a, str> {
        self.0
            .iter()
            .find(|attribute| attribute.key.into_inner() == name)
            .map_or(Cow::Borrowed(""), |attribute| {
                attribute
                    .normalized_value(XmlVersion::Explicit1_0)
                    .unwrap_or_else(|_| attribute.value.clone())
            })
    }
}

struct Case {
    name: String,
    has_own_name: bool,
    /// It stands in a list of tests, which says nothing of their results.
    is_only_listed: bool,
    place: Place,
    /// CTest's way of saying that it did not run the test.
    unstarted: bool,
    outcome: TestOutcome,
    duration_ms: Option<u32>,
    /// The outcome whose element gave `headline` and `detail`.
    explained: Option<TestOutcome>,
    headline: String,
    detail: String,
    output: String,
}

impl Case {
    fn new(attributes: &Attributes, suite_name: &str, place: Place) -> Self {
        let name = match (
            attributes.get("classname").trim(),
            attributes.get("name").trim(),
        ) {
            // GoogleTest's entry for a failure in a suite's set-up.
            ("", "") => suite_name.to_owned(),
            ("", only) | (only, "") => only.to_owned(),
            (class, name) => format!("{class}.{name}"),
        };
        let [status, result] =
            ["status", "result"].map(|key| attributes.get(key).trim().to_ascii_lowercase());
        let unstarted = status == "notrun" && attributes.get("classname") == attributes.get("name");
        let outcome = match (status.as_str(), result.as_str()) {
            ("fail" | "failed" | "failure" | "error", _) => TestOutcome::Failed,
            ("notrun" | "disabled" | "skipped", _) | (_, "skipped" | "suppressed") => {
                TestOutcome::Skipped
            }
            _ => TestOutcome::Passed,
        };
        let seconds = seconds(&attributes.get("time"));
        let duration_ms = seconds.map(|seconds| (seconds * 1000.0).round() as u32);
        let (headline, detail, output) = Default::default();
        Self {
            name,
            has_own_name: !attributes.get("name").trim().is_empty(),
            is_only_listed: false,
            place,
            unstarted,
            outcome,
            duration_ms,
            explained: None,
            headline,
            detail,
            output,
        }
    }

    /// An entry with no name counts only if it failed. pytest writes one for the test that a run was stopped in.
    fn is_test(&self) -> bool {
        self.has_own_name || self.outcome == TestOutcome::Failed
    }

    fn child(&mut self, name: &str, attributes: &Attributes) -> Element {
        let message = attributes.get("message");
        let outcome = match name {
            "failure" | "error" => TestOutcome::Failed,
            "flakyFailure" | "flakyError" => TestOutcome::Flaky,
            "skipped"
                if self.unstarted && !CTEST_SKIPS.iter().any(|skip| message.starts_with(skip)) =>
            {
                TestOutcome::Failed
            }
            "skipped" if self.outcome != TestOutcome::Failed => {
                self.outcome = TestOutcome::Skipped;
                return Element::Other;
            }
            "system-out" | "system-err" => return Element::Output,
            _ => return Element::Other,
        };
        self.outcome = self.outcome.min(outcome);
        if self.explained.is_some_and(|earlier| earlier <= outcome) {
            return Element::Other;
        }
        (self.explained, self.headline, self.detail) =
            (Some(outcome), message.into_owned(), String::new());
        Element::Failure
    }

    fn finish(self, scrubber: &Scrubber) -> TestResult {
        let name = Some(scrubber.line(&self.name, MAX_TEST_NAME)).filter(|name| !name.is_empty());
        let message = matches!(self.outcome, TestOutcome::Failed | TestOutcome::Flaky)
            .then(|| self.message(scrubber));
        TestResult {
            name: name.unwrap_or_else(|| "(unnamed)".to_owned()),
            outcome: self.outcome,
            duration_ms: self.duration_ms,
            message: message.filter(|message| !message.is_empty()),
        }
    }

    /// CTest says at most "Failed" or "Timeout", and leaves the rest to the test's last words.
    fn message(&self, scrubber: &Scrubber) -> String {
        let (headline, detail) = (self.headline.trim(), self.detail.trim());
        if detail.is_empty() {
            let headline = scrubber.start(headline, MAX_TEST_MESSAGE / 2);
            let output = scrubber.end(&self.output, MAX_TEST_MESSAGE - headline.len() - 1);
            return format!("{headline}\n{output}").trim().to_owned();
        }
        let whole = if detail.starts_with(headline) {
            detail.to_owned()
        } else {
            format!("{headline}\n{detail}")
        };
        scrubber.start(&whole, MAX_TEST_MESSAGE)
    }
}

/// Reads a duration in any locale's writing: `1234.5`, `1,234.5`, `1234,5`, `1.234,5` or `1 234,5`.
///
/// The last mark is the decimal one unless it comes twice, so `1,234` is just over a second.
fn seconds(written: &str) -> Option<f64> {
    let written = written.replace(|c: char| c.is_whitespace() || c == '\'', "");
    let last_mark = written.chars().rfind(|c| matches!(c, ',' | '.'));
    let decimal_mark = last_mark.filter(|mark| written.matches(*mark).count() == 1);
    let digits = written
        .chars()
        .filter(|c| !matches!(c, ',' | '.') || Some(*c) == decimal_mark);
    let seconds: f64 = digits.collect::<String>().replace(',', ".").parse().ok()?;
    (seconds.is_finite() && seconds >= 0.0).then_some(seconds)
}
