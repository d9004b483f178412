//! Weighs an error against the lines that follow it.

use weft_protocol::ErrorKind::{Collective, Kernel, Linker, Mismatch, OutOfMemory, Python};

use super::forms::{Error, Weight};
use super::lines::indent;
use super::reader::Seen;
use super::surroundings::{self, Surrounding};
use crate::report::{Job, explain};

/// How many lines of other text a compiler may print between an error and its end.
const MAX_OTHER_LINES: usize = 30;
/// How many lines a parallel step or a script's last commands may print between a doubtful error and the job's end.
const MAX_STRAY_LINES: usize = 5;
/// The most lines that carry on an exception's message.
const MAX_MESSAGE_LINES: usize = 8;

/// The error that failed the job, as far as the log has been read.
pub(super) struct Candidate {
    error: Error,
    /// How far its line is indented. pip indents all that a build prints.
    margin: usize,
    /// The program that printed it has ended.
    has_ended: bool,
    /// How many lines since then are about something else.
    other_lines: usize,
    /// One of those may report a failure of its own.
    has_rival: bool,
    /// It was firm until a line seemed to dismiss it.
    is_disputed: bool,
    /// The last words of a step that a build tool has announced as failed.
    last_words: Option<String>,
    /// The next line may belong to the exception's message.
    is_message_open: bool,
    /// The next exception follows from this one.
    is_chained: bool,
    /// The first exception of the chain that this one ends.
    root: Option<String>,
}

pub(super) enum Next {
    Keep,
    Drop,
    Replace(Error),
    /// The candidate is the answer.
    Accept,
}

impl Candidate {
    /// `text` is the line that gave `error`.
    pub(super) fn new(error: Error, text: &str) -> Self {
        Self {
            margin: indent(text),
            has_ended: error.kind == Python,
            other_lines: 0,
            has_rival: false,
            is_disputed: false,
            last_words: None,
            is_message_open: error.kind == Python,
            is_chained: false,
            root: None,
            error,
        }
    }

    /// Takes in the next line.
    pub(super) fn meet(&mut self, seen: Seen, text: &str) -> Next {
        let is_another_programs = match self.error.weight {
            Weight::Probe | Weight::Announcement => true,
            Weight::Doubtful => self.has_ended,
            Weight::Unclaimed | Weight::Firm => false,
        };
        match seen {
            Seen::Error(error) => self.meet_error(error, text),
            Seen::FailedStage(error) if is_another_programs => {
                self.has_ended = true;
                self.meet_error(error, text)
            }
            Seen::FailedStage(_) => self.meet_surrounding(Surrounding::CompilerEnded, text),
            Seen::Surrounding(surrounding) => self.meet_surrounding(surrounding, text),
            Seen::Text => {
                let surrounding = match surroundings::other(&text[indent(text).min(self.margin)..])
                {
                    Surrounding::Indented if self.has_ended => surroundings::other(text.trim()),
                    surrounding => surrounding,
                };
                self.meet_surrounding(surrounding, text)
            }
        }
    }

    fn meet_error(&mut self, later: Error, text: &str) -> Next {
        use Weight::*;
        if self.is_chained {
            self.continue_chain(later, text);
            return Next::Keep;
        }
        let is_over = self.has_ended || self.other_lines > 0;
        match (self.error.weight, later.weight) {
            (Announcement | Firm, Announcement) => Next::Accept,
            // An exception's message or chain may go on.
            (Announcement, _) if later.kind == Python => Next::Replace(Error {
                weight: Firm,
                ..later
            }),
            (Announcement, _) => {
                *self = Self::new(later, text);
                Next::Accept
            }
            (Firm, _) if is_over => Next::Accept,
            (Firm, _) => Next::Keep,
            (_, Announcement) | (Unclaimed, Probe | Doubtful | Firm) => Next::Replace(later),
            _ if is_over || self.gives_way_to(&later) => Next::Replace(later),
            _ => {
                self.has_ended = later.kind == Python;
                Next::Keep
            }
        }
    }

    /// Whether an error that comes right after this one is another program's. gcc and nvcc do not say when they end.
    fn gives_way_to(&self, later: &Error) -> bool {
        let error = &self.error;
        // CMake's scripts report that a compiler failed as an error of their own.
        if (later.file.as_deref()).is_some_and(|file| file.ends_with(".cmake")) {
            return false;
        }
        let is_firm = later.weight == Weight::Firm;
        if error.explanation.is_some() {
            return (is_firm && later.file.is_some()) || later.kind == Linker;
        }
        // A linker goes on after a missing library, and a compiler after an unknown flag or in a probe's file.
        let may_go_on = later.kind == error.kind
            && !is_firm
            && (error.kind == Linker || later.weight == Weight::Probe);
        later.explanation.is_some()
            || (error.file.is_some() && is_firm)
            || (error.weight == Weight::Probe && !may_go_on)
    }

    fn continue_chain(&mut self, later: Error, text: &str) {
        let weight = if self.error.weight == Weight::Firm {
            Weight::Firm
        } else {
            later.weight
        };
        let earlier = std::mem::replace(self, Self::new(Error { weight, ..later }, text));
        self.root = earlier.root.or(Some(earlier.error.message));
    }

    fn meet_surrounding(&mut self, surrounding: Surrounding, text: &str) -> Next {
        use Surrounding::*;
        if self.continues_message(surrounding, text) {
            return Next::Keep;
        }
        match (self.error.weight, surrounding) {
            (Weight::Announcement, BuildFailed | Progress) => return Next::Accept,
            (Weight::Announcement, _) if text.is_empty() || surrounding == Command => {}
            (Weight::Announcement, _) => self.last_words = Some(text.trim().to_owned()),
            // A fault of the GPU is not something that a job tries out.
            (Weight::Firm, _) if matches!(self.error.kind, Kernel | Collective | OutOfMemory) => {
                return Next::Accept;
            }
            // Such words also occur by chance, so an error in a source file is only put in doubt.
            (Weight::Firm, Dismissal) if self.error.kind != Mismatch => {
                self.error.weight = Weight::Doubtful;
                (self.is_disputed, self.has_ended) = (true, true);
            }
            (_, Dismissal) if self.is_disputed => {}
            (_, Dismissal | Ignored) => return Next::Drop,
            (Weight::Firm, BuildFailed | Progress | Command | Complaint | Other) => {
                return Next::Accept;
            }
            (_, BuildFailed) if self.has_stopped_build(text) => return Next::Accept,
            (_, BuildFailed) => return Next::Drop,
            (_, CompilerEnded) if !self.has_ended => {
                self.has_ended = true;
                self.forget_other_lines();
                if self.error.weight == Weight::Unclaimed {
                    self.error.weight = Weight::Doubtful;
                }
            }
            (_, Chained) => {
                self.has_ended = false;
                self.is_chained = self.error.kind == Python;
                self.forget_other_lines();
            }
            (_, Progress | Command) => self.has_ended = true,
            (_, Complaint | Other) if self.other_lines >= MAX_OTHER_LINES => return Next::Drop,
            (_, Complaint | Other) => {
                self.other_lines += 1;
                self.has_rival |= surrounding == Complaint || self.error.kind == Python;
            }
            (_, CompilerEnded | Aftermath | Detail | Indented) => {}
        }
        Next::Keep
    }

    /// Adds a line to an exception's message, if it may belong there. Python does not mark where a message ends, and
    /// two may differ only in their later lines.
    fn continues_message(&mut self, surrounding: Surrounding, text: &str) -> bool {
        use Surrounding::*;
        if !self.is_message_open || text.is_empty() {
            return false;
        }
        let message = &mut self.error.message;
        let is_unfinished = message.ends_with(':');
        self.is_message_open = self.error.weight != Weight::Probe
            && message.lines().count() <= MAX_MESSAGE_LINES
            && (matches!(surrounding, Complaint | Other)
                || (surrounding == Dismissal && is_unfinished));
        if self.is_message_open {
            message.push('\n');
            message.push_str(text.trim());
        }
        self.is_message_open
    }

    fn forget_other_lines(&mut self) {
        (self.other_lines, self.has_rival) = (0, false);
    }

    /// Whether it is why a build tool gives up with the line `text`.
    fn has_stopped_build(&self, text: &str) -> bool {
        match self.error.weight {
            _ if self.is_chained => false,
            Weight::Unclaimed => self.other_lines == 0 && surroundings::is_failed_object(text),
            // The other jobs of a parallel make go on printing.
            Weight::Probe if self.error.kind == Linker && text.contains("***") => {
                self.has_only_stray_lines()
            }
            _ => self.is_last_word(),
        }
    }

    /// Whether it counts, given that the log ends here.
    pub(super) fn is_last_word(&self) -> bool {
        match self.error.weight {
            Weight::Unclaimed => false,
            // Test runners print `FAILED:` too. Ninja would have said that it stopped.
            Weight::Announcement => self.error.file.is_some(),
            Weight::Probe => self.other_lines == 0,
            Weight::Doubtful | Weight::Firm => self.has_only_stray_lines(),
        }
    }

    fn has_only_stray_lines(&self) -> bool {
        self.other_lines <= MAX_STRAY_LINES && !self.has_rival
    }

    pub(super) fn into_error(self, job: &Job) -> Error {
        let mut error = self.error;
        if let Some(root) = self.root {
            error.message = format!("{} (after {root})", error.message);
        }
        if let Some(last_words) = self.last_words {
            error.message = format!("{}: {last_words}", error.message.trim_end_matches(':'));
            if let Some(known) = explain::recognise(&error.message, &job.cell) {
                error.kind = known.kind;
                error.explanation = Some(known.explanation);
            }
        }
        error
    }
}
