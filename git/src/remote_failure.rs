//! Decides what kind of failure ended a command that talks to a remote. Git tells that only in words.

use crate::Error;
use crate::command::Output;

const NOT_ON_REMOTE: &[&str] = &[
    "couldn't find remote ref",
    "not our ref",
    "unadvertised object",
    "no such remote ref",
];

const REF_IN_THE_WAY: &[&str] = &[
    "exists; cannot create",
    "blocking reference",
    "refname conflict",
];

/// Git drops the connection after these, so they come with the signs of a network failure.
const LOCAL_TROUBLE: &[&str] = &[
    "object file",
    "loose object",
    "packed object",
    "does not match index",
    "bad object",
    "unable to write",
    "unable to create",
    "Unable to create",
    "insufficient permission",
    "No space left on device",
    "Disk quota exceeded",
];

const REFUSED: &[&str] = &[
    "Authentication failed",
    "Repository not found",
    "returned error: 401",
    "returned error: 403",
    "returned error: 404",
    "Permission denied (",
    "Permission denied, please try again",
];

const UNREACHABLE: &[&str] = &[
    "returned error: 5",
    "returned error: 408",
    "returned error: 429",
    "Could not read from remote repository",
    "hung up",
    "unexpected disconnect",
    "early EOF",
    "unable to connect",
    "unable to look up",
    "Connection reset",
];

/// These come with any failure of an HTTP request. Without a status, no whole answer arrived.
const REQUEST_FAILED: &[&str] = &["unable to access 'http", "RPC failed"];

/// The error for a command that failed against the remote at `url`. Secrets must already be masked in `output`.
pub(crate) fn classify(output: &Output, url: &str) -> Error {
    let says = |signs: &[&str]| signs.iter().any(|sign| output.stderr.contains(sign));
    let own_lines = || {
        output
            .stderr
            .lines()
            .filter(|line| !line.starts_with("remote:"))
    };
    let git_says =
        |signs: &[&str]| own_lines().any(|line| signs.iter().any(|sign| line.contains(sign)));
    // This is how git words a 404 for the repository.
    let is_not_found = own_lines()
        .any(|line| line.starts_with("fatal: repository '") && line.ends_with("' not found"));
    let message = output.message();

    if git_says(&["! [rejected]", "! [remote rejected]"]) {
        Error::PushRejected {
            by_remote: git_says(&["! [remote rejected]"]),
            message,
        }
    } else if says(NOT_ON_REMOTE) {
        Error::NotOnRemote(message)
    } else if git_says(REF_IN_THE_WAY) {
        Error::RefInTheWay(message)
    } else if says(&["terminal prompts disabled"]) {
        Error::Refused(format!("{url} refused access"))
    } else if says(REFUSED) || is_not_found {
        Error::Refused(message)
    } else if git_says(LOCAL_TROUBLE) {
        output.error()
    } else if says(UNREACHABLE) || (says(REQUEST_FAILED) && !says(&["returned error: "])) {
        Error::Unreachable(message)
    } else {
        output.error()
    }
}
