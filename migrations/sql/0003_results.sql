-- Each name once. Its id is a hash of the repository and the name, so an upload needs no look-up for each test.
create table tests (
    id bigint primary key,
    repo_id bigint not null,
    name text not null
);

-- The largest table, so it has one full index and no foreign keys, and is only ever read by attempt. An index by test
-- would make each upload write to every one of its pages.
create table test_results (
    attempt_id bigint not null,
    test_id bigint not null,
    duration_ms integer,
    outcome text not null
        check (outcome in ('passed', 'skipped', 'failed', 'expected_failure', 'unexpected_pass', 'flaky')),
    message text,
    primary key (attempt_id, test_id)
);
create index test_results_notable on test_results (attempt_id, outcome) where outcome not in ('passed', 'skipped');

-- One row for each attempt that reported tests.
create table test_reports (
    attempt_id bigint primary key references attempts,
    run_id bigint not null,
    passed integer not null,
    failed integer not null,
    expected_failures integer not null,
    skipped integer not null,
    flaky integer not null -- of the passed
);
create index test_reports_by_run on test_reports (run_id);

-- So that the end of a run in which nothing failed finds that out at once.
create index attempts_failed on attempts (run_id) where status in ('failed', 'timed_out');
create index runs_by_tree on runs (repo_id, tree);
create index attempts_gpu_time on attempts (finished_at) where gpus <> '[]';

-- What cells.finding rests on.
create table findings (
    cell_id bigint primary key references cells,
    run_id bigint not null,
    evidence jsonb not null
);
create index findings_by_run on findings (run_id);

-- Failures that did not happen again on the same tree and architecture.
create table flakes (
    attempt_id bigint not null references attempts, -- the one that failed
    test text not null, -- empty if it named none
    repo_id bigint not null,
    run_id bigint not null,
    cell text not null,
    arch text,
    seen_at timestamptz not null,
    primary key (attempt_id, test)
);
create index flakes_by_repo on flakes (repo_id, seen_at);
create index flakes_by_run on flakes (run_id);

-- Its steps are the child runs of run_id.
create table bisections (
    cell_id bigint primary key references cells,
    run_id bigint not null references runs,
    good text not null, -- the last commit on which the cell did not fail this way
    status text not null check (status in ('running', 'found', 'inconclusive')),
    why text not null,
    culprit jsonb,
    check ((culprit is not null) = (status = 'found'))
);
create index bisections_by_run on bisections (run_id);

-- The workarounds in each branch's pipeline, as of its last run.
create table workarounds (
    id bigint generated always as identity primary key,
    repo_id bigint not null references repos,
    branch text not null,
    issue text not null,
    cells text not null,
    since timestamptz not null,
    until date
);
create index workarounds_by_branch on workarounds (repo_id, branch);

-- The latest sign, for each cell, of whether it still needs a workaround.
create table workaround_trials (
    workaround_id bigint not null references workarounds on delete cascade,
    cell text not null,
    needed boolean not null,
    why text not null,
    run_id bigint not null references runs,
    primary key (workaround_id, cell)
);

-- The GPU time that each finished run did without.
create table savings (
    run_id bigint primary key references runs,
    at timestamptz not null,
    not_needed_secs double precision not null,
    reused_secs double precision not null
);
create index savings_age on savings (at);
