//! Bisection: which of some steps first shows a failure. A step is a commit of a branch, or a batch with one more pick.

use std::ops::RangeInclusive;

/// A failure is believed once it was seen this often, or twice on one step. A flake would otherwise blame its step.
const ENOUGH_FAILURES: usize = 3;

/// What one run of a step showed of the failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Observation {
    Absent,
    Present,
    /// The step cannot show it, as when its build fails first.
    Hidden,
    /// The cell both failed and passed there.
    Flaky,
    /// The run gave no result, for this reason.
    NoResult(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// Run the cell on these steps, side by side.
    Try(Vec<usize>),
    /// The failure came with one of these steps. With several, the others hide it.
    Within(RangeInclusive<usize>),
    /// The failure comes and goes, so no step is to blame.
    Flaky,
    /// The search cannot go on, for this reason.
    NoResult(String),
}

/// Says what a search does next. It tries no further step once `max_hidden` steps have hidden the failure.
///
/// `seen` has an entry for each step, oldest first. The last step has shown the failure, and what came before the first
/// has not.
pub fn decide(seen: &[Vec<Observation>], max_hidden: usize) -> Decision {
    let all = || seen.iter().flatten();
    let count = |wanted: Observation| all().filter(|observation| **observation == wanted).count();
    let shows = |step: usize, observation| seen[step].contains(&observation);

    let Some(first_bad) = (0..seen.len()).find(|step| shows(*step, Observation::Present)) else {
        return Decision::Flaky;
    };
    let goes_away_again = (first_bad..seen.len()).any(|step| shows(step, Observation::Absent));
    if goes_away_again || count(Observation::Flaky) > 0 {
        return Decision::Flaky;
    }
    if let Some(Observation::NoResult(why)) =
        all().find(|observed| matches!(observed, Observation::NoResult(_)))
    {
        return Decision::NoResult(why.clone());
    }
    let last_good = (0..first_bad).rfind(|step| shows(*step, Observation::Absent));
    let first_suspect = last_good.map_or(0, |good| good + 1);
    let untried: Vec<usize> = (first_suspect..first_bad)
        .filter(|step| seen[*step].is_empty())
        .collect();
    if count(Observation::Hidden) >= max_hidden && !untried.is_empty() {
        return Decision::Within(first_suspect..=first_bad);
    }

    let mut steps = Vec::from_iter(untried.get(untried.len() / 2).copied());
    // Halving often shows the failure again by itself. If it has not, the last round also repeats the failing step.
    let failed_twice = seen.iter().any(|runs| {
        runs.iter()
            .filter(|observed| **observed == Observation::Present)
            .count()
            > 1
    });
    let is_believed = count(Observation::Present) >= ENOUGH_FAILURES || failed_twice;
    if !is_believed && untried.is_empty() && seen[first_bad].len() > 1 {
        return Decision::NoResult("the failure could not be repeated".to_owned());
    }
    if !is_believed && untried.len() <= 1 && seen[first_bad].len() == 1 {
        steps.push(first_bad);
    }
    if steps.is_empty() {
        Decision::Within(first_suspect..=first_bad)
    } else {
        Decision::Try(steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays a search out, and gives its end and its rounds.
    fn play(steps: usize, mut run: impl FnMut(usize) -> Observation) -> (Decision, usize) {
        let mut seen = vec![Vec::new(); steps];
        seen[steps - 1].push(Observation::Present);
        for rounds in 0.. {
            match decide(&seen, 3) {
                Decision::Try(steps) => steps
                    .into_iter()
                    .for_each(|step| seen[step].push(run(step))),
                end => return (end, rounds),
            }
        }
        unreachable!()
    }

    fn broken_from(culprit: usize) -> impl Fn(usize) -> Observation {
        move |step| {
            if step >= culprit {
                Observation::Present
            } else {
                Observation::Absent
            }
        }
    }

    #[test]
    fn any_culprit_among_sixteen_takes_at_most_four_rounds() {
        for steps in 1..=16 {
            for culprit in 0..steps {
                let (end, rounds) = play(steps, broken_from(culprit));
                assert_eq!(end, Decision::Within(culprit..=culprit));
                assert!(rounds <= 4, "{culprit} of {steps} took {rounds} rounds");
            }
        }
    }

    #[test]
    fn a_failure_that_comes_once_or_twice_by_chance_blames_nobody() {
        for steps in 1..=16 {
            assert_eq!(play(steps, |_| Observation::Absent).0, Decision::Flaky);
            for unlucky in 0..steps - 1 {
                let mut strikes = true;
                let mut fails = |step| step == unlucky && std::mem::take(&mut strikes);
                assert_eq!(
                    play(steps, |step| if fails(step) {
                        Observation::Present
                    } else {
                        Observation::Absent
                    })
                    .0,
                    Decision::Flaky
                );
            }
        }
    }

    #[test]
    fn a_step_that_does_not_build_is_passed_over() {
        let hiding = |hidden, culprit| {
            move |step| {
                if step == hidden {
                    Observation::Hidden
                } else {
                    broken_from(culprit)(step)
                }
            }
        };
        assert_eq!(play(8, hiding(3, 6)).0, Decision::Within(6..=6));
        assert_eq!(play(8, hiding(3, 4)).0, Decision::Within(3..=4));
    }

    #[test]
    fn a_missing_result_ends_the_search() {
        assert_eq!(
            play(8, |_| Observation::NoResult("no runner".into())),
            (Decision::NoResult("no runner".into()), 1)
        );
    }

    #[test]
    fn a_search_gives_up_once_too_many_steps_hide_the_failure() {
        let (end, rounds) = play(100, |_| Observation::Hidden);
        assert_eq!(end, Decision::Within(0..=99));
        assert_eq!(rounds, 3);
    }
}
