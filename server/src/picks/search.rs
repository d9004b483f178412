//! Bisection: which step of a batch first shows a failure.

use std::ops::RangeInclusive;

/// A failure is believed once it was seen this often, or twice on one tree.
const ENOUGH_FAILURES: usize = 3;

/// What one run showed of the failure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Sight {
    Absent,
    Present,
    /// Something else failed first, such as its build.
    Hidden,
    Flaky,
    /// No result, for this reason.
    Missing(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Decision {
    /// Run the cell on these steps, side by side.
    Try(Vec<usize>),
    /// It came with one of these steps; with several, the others hide it.
    Within(RangeInclusive<usize>),
    Flaky,
    Missing(String),
}

/// `sights` has an entry for each step, of which the last shows the failure; the untouched branch does not.
pub(super) fn decide(sights: &[Vec<Sight>]) -> Decision {
    let all = || sights.iter().flatten();
    let shows = |step: &usize, sight| sights[*step].contains(&sight);
    let Some(bad) = (0..sights.len()).find(|step| shows(step, Sight::Present)) else { return Decision::Flaky };
    if all().any(|sight| *sight == Sight::Flaky) || (bad..sights.len()).any(|step| shows(&step, Sight::Absent)) {
        return Decision::Flaky;
    }
    if let Some(Sight::Missing(why)) = all().find(|sight| matches!(sight, Sight::Missing(_))) {
        return Decision::Missing(why.clone());
    }
    let first = (0..bad).rfind(|step| shows(step, Sight::Absent)).map_or(0, |good| good + 1);
    let untried: Vec<usize> = (first..bad).filter(|step| sights[*step].is_empty()).collect();

    // The bisection often repeats the failure by itself. If not, its last round does, so that it takes no longer.
    let failures = all().filter(|sight| **sight == Sight::Present).count();
    let is_believed = failures >= ENOUGH_FAILURES || sights.iter().any(|seen| seen.len() > 1);
    let again = (!is_believed && untried.len() <= 1).then_some(bad);
    let steps: Vec<usize> = untried.get(untried.len() / 2).copied().into_iter().chain(again).collect();
    if steps.is_empty() { Decision::Within(first..=bad) } else { Decision::Try(steps) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays a search out, and gives its end and its rounds.
    fn play(steps: usize, mut run: impl FnMut(usize) -> Sight) -> (Decision, usize) {
        let mut sights = vec![Vec::new(); steps];
        sights[steps - 1].push(Sight::Present);
        for rounds in 0.. {
            match decide(&sights) {
                Decision::Try(steps) => steps.into_iter().for_each(|step| sights[step].push(run(step))),
                end => return (end, rounds),
            }
        }
        unreachable!()
    }

    fn broken_from(culprit: usize) -> impl Fn(usize) -> Sight {
        move |step| if step >= culprit { Sight::Present } else { Sight::Absent }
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
            assert_eq!(play(steps, |_| Sight::Absent).0, Decision::Flaky);
            for unlucky in 0..steps - 1 {
                let mut strikes = true;
                let mut fails = |step| step == unlucky && std::mem::take(&mut strikes);
                assert_eq!(
                    play(steps, |step| if fails(step) { Sight::Present } else { Sight::Absent }).0,
                    Decision::Flaky
                );
            }
        }
    }

    #[test]
    fn a_step_that_does_not_build_is_passed_over() {
        let hiding =
            |hidden, culprit| move |step| if step == hidden { Sight::Hidden } else { broken_from(culprit)(step) };
        assert_eq!(play(8, hiding(3, 6)).0, Decision::Within(6..=6));
        assert_eq!(play(8, hiding(3, 4)).0, Decision::Within(3..=4));
    }

    #[test]
    fn a_missing_result_ends_the_search() {
        assert_eq!(play(8, |_| Sight::Missing("no runner".into())), (Decision::Missing("no runner".into()), 1));
    }
}
