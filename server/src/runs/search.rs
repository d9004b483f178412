//! Finds runs by a filter, and by the words of a search.

use chrono::{Datelike, NaiveDate};
use serde::Serialize;
use sqlx::types::Json;
use weft_protocol::{RunFilter, RunStatus, RunSummary};

use super::view::overviews;
use crate::platform::Platform;
use crate::platform::error::{Error, Result};
use crate::repos;

const DEFAULT_PAGE: u32 = 50;
const MAX_PAGE: u32 = 500;
const MAX_CHARS: usize = 200;
const MAX_WORDS: usize = 10;
/// From as few digits as git takes to a whole SHA-256.
const COMMIT_LENGTHS: std::ops::RangeInclusive<usize> = 4..=64;

/// One word of a search, as each of the things that it could stand for. A run must fit one of them.
#[derive(Debug, Default, PartialEq, Serialize)]
struct Word {
    /// A part of the title or of a branch.
    part: Option<String>,
    /// The start of a commit's id.
    commit: Option<String>,
    /// A pull request, which the title of its merge also names.
    pr: Option<i64>,
    /// A run, or a number that stands alone in its title or its branch.
    number: Option<i64>,
    day: Option<NaiveDate>,
}

impl Word {
    fn read(word: &str) -> Self {
        // The address of a pull request or a commit may be pasted whole.
        let in_address = |marker| {
            let (_, rest) = word.rsplit_once(marker).filter(|_| word.contains("://"))?;
            rest.split(['/', '?', '#']).next()
        };
        if let Some(pr) = in_address("/pull/")
            .or(word.strip_prefix('#'))
            .and_then(number)
        {
            return Self {
                pr: Some(pr),
                ..Self::default()
            };
        }
        let number = number(word);
        Self {
            part: number.is_none().then(|| word.to_owned()),
            commit: start_of_commit(in_address("/commit/").unwrap_or(word)),
            pr: number,
            number,
            day: word.parse().ok().filter(|day: &NaiveDate| {
                day.year() > 0 && day.to_string() == word && word.len() == "YYYY-MM-DD".len()
            }),
        }
    }
}

fn number(word: &str) -> Option<i64> {
    let is_digits = word.bytes().all(|byte| byte.is_ascii_digit());
    word.parse().ok().filter(|_| is_digits)
}

fn start_of_commit(word: &str) -> Option<String> {
    let is_hex = word.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_hex && COMMIT_LENGTHS.contains(&word.len())).then(|| word.to_ascii_lowercase())
}

fn words(filter: &RunFilter) -> Result<Vec<Word>> {
    let search = filter.q.as_deref().unwrap_or_default();
    if search.chars().count() > MAX_CHARS || search.split_whitespace().count() > MAX_WORDS {
        return Err(Error::BadRequest(format!(
            "a search takes {MAX_WORDS} words and {MAX_CHARS} characters at most; shorten it"
        )));
    }
    let mut words: Vec<_> = search.split_whitespace().map(Word::read).collect();
    if let Some(commit) = &filter.commit {
        let commit = start_of_commit(commit.trim()).ok_or_else(|| {
            Error::BadRequest(
                "give `commit` as a commit's id, or its first 4 digits or more".into(),
            )
        })?;
        words.push(Word {
            commit: Some(commit),
            ..Word::default()
        });
    }
    Ok(words)
}

/// Lists runs, newest first. `visible` holds the repositories that the reader may see; `None` means all.
pub(crate) async fn list(
    platform: &Platform,
    filter: &RunFilter,
    visible: Option<Vec<i64>>,
) -> Result<Vec<RunSummary>> {
    let limit = filter.limit.unwrap_or(DEFAULT_PAGE);
    if limit > MAX_PAGE {
        return Err(Error::BadRequest(format!(
            "ask for {MAX_PAGE} runs at most, and use `before` for older ones"
        )));
    }
    let words = words(filter)?;
    let repo = match &filter.repo {
        Some(name) => Some(repos::by_name(platform, name.as_str()).await?.id.0),
        None => None,
    };
    // Not prepared once and for all: the best index depends on which filters are given.
    let ids: Vec<i64> = sqlx::query_scalar(
        r"select id from runs r
         where id < $1 and ($2::bigint is null or repo_id = $2) and ($3::bigint is null or pr = $3)
             and ($4::text is null or branch = $4) and ($5::text is null or status = $5)
             and ($5 is null or $5 not in ('running', 'awaiting_approval') or finished_at is null)
             and ($6::bigint[] is null or repo_id = any($6))
             and ($8::jsonb = '[]' or not exists (
                 select from jsonb_to_recordset($8) word (part text, commit text, pr bigint, number bigint, day date)
                 where (strpos(lower(concat_ws(' ', title, branch, head_branch)), lower(word.part)) > 0
                     or starts_with(r.commit, word.commit) or starts_with(tested, word.commit)
                     or r.pr = word.pr or title ~ ('#' || word.pr || '\M')
                     or id = word.number or concat_ws(' ', title, branch, head_branch) ~ ('\m' || word.number || '\M')
                     or (created_at at time zone 'UTC')::date = word.day) is not true))
         order by id desc limit $7",
    )
    .persistent(false)
    .bind(filter.before.map_or(i64::MAX, |run| run.0))
    .bind(repo)
    .bind(filter.pr)
    .bind(&filter.branch)
    .bind(filter.status.map(RunStatus::as_str))
    .bind(visible)
    .bind(i64::from(limit))
    .bind(Json(words))
    .fetch_all(&platform.db)
    .await?;
    let overviews = overviews(&mut platform.db.snapshot().await?, &ids).await?;
    Ok(overviews
        .into_iter()
        .map(|overview| overview.summary)
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pasted_address_stands_for_its_pull_request_or_commit() {
        assert_eq!(
            Word::read("https://github.com/a/b/pull/12/files#top"),
            Word::read("#12")
        );
        let commit = Word::read("https://github.com/a/b/commit/ABCDEF1?diff=split").commit;
        assert_eq!(commit.as_deref(), Some("abcdef1"));
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn every_word_stands_for_something_and_only_digits_reach_a_pattern(
            word in r"(#|-|\+|://|/pull/|/commit/|2026-03-14|[0-9a-f]{1,20}|\S){1,5}",
        ) {
            let read = Word::read(&word);
            proptest::prop_assert_ne!(&read, &Word::default());
            proptest::prop_assert!(read.pr.into_iter().chain(read.number).all(|number| number >= 0));
        }
    }
}
