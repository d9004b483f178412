//! Which of a run's cells should start first, and when the run should end. All times are in seconds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::run::{CellState, NeedGroup};

/// For each cell, the expected time of the longest chain of required cells that starts with it. An optional cell gets
/// zero, since no verdict waits for it.
///
/// `secs` has an expected time for each of `cells`, whose needs come first.
pub fn chains(cells: &[CellState], groups: &[NeedGroup], secs: &[f64]) -> Vec<f64> {
    let mut groups_of_member = vec![Vec::new(); cells.len()];
    for (place, group) in groups.iter().enumerate() {
        for member in &group.members {
            groups_of_member[*member].push(place);
        }
    }
    let mut after_group = vec![0.0_f64; groups.len()];
    let mut chains = vec![0.0; cells.len()];
    for (place, cell) in cells
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, cell)| cell.required)
    {
        let after = groups_of_member[place]
            .iter()
            .map(|group| after_group[*group]);
        chains[place] = secs[place] + after.fold(0.0, f64::max);
        for group in &cell.need_groups {
            after_group[*group] = after_group[*group].max(chains[place]);
        }
    }
    chains
}

/// A cell that has not finished, as a forecast sees it.
#[derive(Clone, Debug)]
pub struct Unfinished {
    /// The places of its unfinished needs.
    pub needs: Vec<usize>,
    /// How long it has still to run.
    pub secs: f64,
    pub chain: f64,
    /// Its place in [`Seats::of_class`]. `None` if it is running.
    pub class: Option<usize>,
}

/// The places in a fleet at which cells can run side by side.
#[derive(Clone, Debug, Default)]
pub struct Seats {
    /// In how many seconds each is free for this run.
    pub free_in: Vec<f64>,
    /// Those that each class of cells can use.
    pub of_class: Vec<Vec<usize>>,
}

/// In how many seconds the last of `cells` should end. `None` if one of them has nowhere to run.
pub fn time_to_end(cells: &[Unfinished], seats: &Seats) -> Option<f64> {
    // Heaps cannot order floats.
    let millis = |secs: f64| (secs * 1000.0) as u64;
    let mut free_at: Vec<u64> = seats.free_in.iter().copied().map(millis).collect();
    let by_time = |seats: &Vec<usize>| {
        seats
            .iter()
            .map(|seat| Reverse((free_at[*seat], *seat)))
            .collect()
    };
    let mut seats_of_class: Vec<BinaryHeap<_>> = seats.of_class.iter().map(by_time).collect();

    let mut dependants = vec![Vec::new(); cells.len()];
    for (place, cell) in cells.iter().enumerate() {
        cell.needs
            .iter()
            .for_each(|need| dependants[*need].push(place));
    }
    let mut waits_for: Vec<usize> = cells.iter().map(|cell| cell.needs.len()).collect();
    let mut ready_at = vec![0; cells.len()];
    let entry = |place: usize, at: u64| (Reverse(at), millis(cells[place].chain), Reverse(place));
    let unblocked = (0..cells.len()).filter(|place| waits_for[*place] == 0);
    let mut ready: BinaryHeap<_> = unblocked.map(|place| entry(place, 0)).collect();

    let mut last_end = 0;
    while let Some((Reverse(at), _, Reverse(place))) = ready.pop() {
        let length = millis(cells[place].secs);
        let end = match cells[place].class {
            Some(class) => take_seat(&mut seats_of_class[class], &mut free_at, at, length)?,
            None => length,
        };
        last_end = last_end.max(end);
        for &dependant in &dependants[place] {
            ready_at[dependant] = ready_at[dependant].max(end);
            waits_for[dependant] -= 1;
            if waits_for[dependant] == 0 {
                ready.push(entry(dependant, ready_at[dependant]));
            }
        }
    }
    Some(last_end as f64 / 1000.0)
}

/// Takes the seat that is free first, from `at` or later, and gives the time at which it is free again.
fn take_seat(
    seats: &mut BinaryHeap<Reverse<(u64, usize)>>,
    free_at: &mut [u64],
    at: u64,
    length: u64,
) -> Option<u64> {
    loop {
        let Reverse((known, seat)) = seats.pop()?;
        // Otherwise a cell of another class has taken it meanwhile.
        let is_current = known == free_at[seat];
        if is_current {
            free_at[seat] = known.max(at).saturating_add(length);
        }
        seats.push(Reverse((free_at[seat], seat)));
        if is_current {
            return Some(free_at[seat]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_follows_the_longest_required_dependant() {
        let cell = |required, need_groups: &[usize]| CellState {
            required,
            need_groups: need_groups.to_vec(),
            ..CellState::waiting("cell".into())
        };
        let cells = [
            cell(true, &[]),
            cell(true, &[0]),
            cell(true, &[0]),
            cell(false, &[0]),
            cell(true, &[1]),
        ];
        let groups = [0, 1].map(|member| NeedGroup::new(vec![member]));
        let chains = chains(&cells, &groups, &[1.0, 2.0, 5.0, 100.0, 4.0]);
        assert_eq!(chains, [7.0, 6.0, 5.0, 0.0, 4.0]);
    }

    fn cell(secs: f64, class: Option<usize>, needs: &[usize]) -> Unfinished {
        Unfinished {
            needs: needs.to_vec(),
            secs,
            chain: secs,
            class,
        }
    }

    #[test]
    fn a_forecast_waits_for_needs_and_for_seats_that_classes_share() {
        let cells = [
            cell(10.0, None, &[]),
            cell(5.0, Some(0), &[0]),
            cell(7.0, Some(1), &[0]),
        ];
        let on = |free_in: &[f64], of_class: [&[usize]; 2]| {
            let seats = Seats {
                free_in: free_in.to_vec(),
                of_class: of_class.map(<[_]>::to_vec).into(),
            };
            time_to_end(&cells, &seats)
        };
        assert_eq!(on(&[0.0, 0.0], [&[0], &[1]]), Some(17.0));
        assert_eq!(on(&[0.0], [&[0], &[0]]), Some(22.0));
        assert_eq!(on(&[30.0, 0.0], [&[0], &[1]]), Some(35.0));
        assert_eq!(on(&[0.0], [&[0], &[]]), None);
    }
}
