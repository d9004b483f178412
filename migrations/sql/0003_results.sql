-- Each name once. Its id is a hash of the repository and the name, so an upload needs no look-up for each test.
create table tests (
    id bigint primary key,
    repo_id bigint not null,
    name text not null,
    seen_at timestamptz not null -- refreshed about once a week, for retention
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

-- One row for each attempt that reported tests. It outlives them.
create table test_reports (
    attempt_id bigint primary key references attempts,
    run_id bigint not null,
    passed integer not null,
    failed integer not null,
    expected_failures integer not null,
    skipped integer not null,
    flaky integer not null, -- of the passed
    stored_at timestamptz not null,
    dropped boolean not null default false -- retention has begun to take its rows
);
create index test_reports_by_run on test_reports (run_id);
create index test_reports_flaky on test_reports (run_id) where flaky > 0;
create index test_reports_age on test_reports (stored_at) where not dropped;

-- So that the end of a run in which nothing failed finds that out at once.
create index attempts_unpassed on attempts (run_id) where status in ('failed', 'timed_out', 'errored');
create index runs_by_tree on runs (repo_id, tree);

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
    repo_id bigint not null references repos,
    branch text not null,
    issue text not null,
    cells text not null,
    since timestamptz not null,
    until date,
    primary key (repo_id, branch, issue, cells)
);

-- The latest sign, for each cell, of whether it still needs a workaround.
create table workaround_trials (
    repo_id bigint not null references repos,
    branch text not null,
    issue text not null,
    cell text not null,
    needed boolean not null,
    why text not null,
    run_id bigint not null references runs,
    primary key (repo_id, branch, issue, cell)
);
