use super::MAX_PICKS;
use super::spec::MAX_BYTES;

/// Why a batch cannot be tried. All but `Git` are the asker's to mend, and leave everything as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PickError {
    #[error("{0:?} is not a pick; give a pull request's number or URL, or one commit")]
    Unreadable(String),
    #[error(
        "a pick has at most {MAX_BYTES} bytes, and one has {0}; give a pull request's number or URL, or one commit"
    )]
    TooLong(usize),
    #[error("there is nothing to pick; name pull requests or commits, or give a label")]
    Empty,
    #[error("a batch holds at most {MAX_PICKS} picks, and this one has {0}; split it")]
    TooMany(usize),
    #[error("there is no branch {0:?}; check the name, or fetch it first")]
    NoBranch(String),
    #[error(
        "this is a shallow clone, which lacks the history that picks are judged by; run `git fetch --unshallow`"
    )]
    Shallow,
    #[error("there is no commit {0:?}, or several start like that; check it, or fetch it first")]
    UnknownCommit(String),
    #[error(
        "no commit on {from} is pull request #{number}: it is unknown, not merged, or was merged by rebasing; \
         check the number, fetch {from}, or name its commits"
    )]
    UnknownPull { number: u64, from: String },
    #[error(
        "{pick} is not merged into {from}; merge it first, or name the branch that has it with --from"
    )]
    NotMerged { pick: String, from: String },
    #[error("#{number} is ambiguous: it could be {}; name the commit instead", candidates.join(" or "))]
    Ambiguous {
        number: u64,
        candidates: Vec<String>,
    },
    #[error("{pick} belongs to another repository than {ours}")]
    OtherRepository { pick: String, ours: String },
    #[error(
        "{onto} does not have {pick}, so there is nothing to take back; leave it out of the list"
    )]
    NotOnBranch { pick: String, onto: String },
    #[error("{head} does not hold {pick}; pick it there, or leave it out of the list")]
    NotInHead { pick: String, head: String },
    #[error("{head} still has conflict markers in {file}; resolve them and commit")]
    Markers { head: String, file: String },
    #[error("{head} conflicts with {onto}, which has moved on; rebase it onto {onto}")]
    HeadOutdated { head: String, onto: String },
    #[error("cannot make the branch: {0}")]
    CannotCheckOut(String),
    #[error(transparent)]
    Git(#[from] crate::Error),
}
