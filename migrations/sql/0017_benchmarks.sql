-- What an attempt measured. Like its tests, this is only ever read by attempt.
create table benchmark_values (
    attempt_id bigint not null,
    value double precision not null,
    name text not null,
    unit text not null,
    direction text not null check (direction in ('lower', 'higher')),
    primary key (attempt_id, name)
);

-- The values of a comparison, in which an earlier attempt's job and the same job on another commit ran in turn.
create table benchmark_rounds (
    attempt_id bigint primary key references attempts,
    compared_with bigint not null references attempts, -- the earlier attempt
    base text not null, -- the other commit
    rounds jsonb not null
);
create index benchmark_rounds_by_change on benchmark_rounds (compared_with, base);

-- What became of each cell's benchmarks.
create table benchmark_reports (
    cell_id bigint primary key references cells,
    run_id bigint not null references runs,
    attempt_id bigint not null, -- the cell's result when it was held against its history
    suspects jsonb not null, -- the benchmarks that differed from that history
    report jsonb not null,
    is_open boolean not null -- a comparison or a bisection is still to come
);
create index benchmark_reports_by_run on benchmark_reports (run_id);
