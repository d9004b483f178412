-- Times come from the server's clock, never from now(), so that tests can move it.

create table settings (
    name text primary key,
    value bytea not null
);

create table repos (
    id bigint generated always as identity primary key,
    name text not null,
    github_id bigint unique, -- null for a plain git remote
    installation_id bigint,
    git_url text not null,
    default_branch text not null,
    public boolean not null,
    active boolean not null default true, -- a removed repository keeps its history
    tips_known boolean not null default false, -- its branches have been read once, so a tip that differs is a push
    added_at timestamptz not null
);
create unique index repos_name on repos (lower(name));

-- Pipelines for commits that hold none.
create table stored_pipelines (
    repo_id bigint not null references repos,
    branches text not null, -- a glob
    content bytea not null,
    stored_at timestamptz not null,
    primary key (repo_id, branches)
);

-- The tips last acted on. A tip that differs is a push, whether or not its webhook came.
create table branches (
    repo_id bigint not null references repos,
    name text not null,
    commit text not null,
    primary key (repo_id, name)
);

-- Merges and picks: commits that no remote has. The blob store holds what each adds to its base.
create table made_commits (
    repo_id bigint not null references repos,
    commit text not null,
    base text not null,
    kept_at timestamptz not null,
    primary key (repo_id, commit)
);

-- The last due time of each schedule, so that it fires once.
create table schedules (
    repo_id bigint not null references repos,
    name text not null,
    due_at timestamptz not null,
    primary key (repo_id, name)
);

create table tokens (
    id bigint generated always as identity primary key,
    name text not null,
    hash bytea not null unique,
    role text not null check (role in ('admin', 'maintainer', 'viewer', 'worker')),
    forks boolean not null default false,
    configured boolean not null default false, -- it is WEFT_ADMIN_TOKEN, and lasts as long as that setting
    created_at timestamptz not null,
    revoked_at timestamptz
);

create table secrets (
    repo_id bigint not null references repos,
    name text not null,
    sealed bytea not null,
    updated_at timestamptz not null,
    primary key (repo_id, name)
);

create table audit_log (
    id bigint generated always as identity primary key,
    at timestamptz not null,
    actor text not null,
    repo_id bigint references repos,
    action text not null,
    detail text not null
);

-- Webhooks already taken. What each one asks for is a task, written in the same transaction.
create table deliveries (
    id text primary key,
    event text not null,
    received_at timestamptz not null
);
create index deliveries_age on deliveries (received_at);

-- The inbox, the outbox and all other work that must outlive a server. One task runs at a time for each key.
create table tasks (
    key text primary key,
    lane text not null check (lane in ('inbox', 'work', 'upkeep', 'outbox')),
    repo_id bigint, -- so that one slow repository cannot fill a lane
    payload jsonb not null,
    generation bigint not null default 1, -- raised when asked for again, so that a request during a run is not lost
    created_at timestamptz not null,
    due_at timestamptz not null,
    holder bigint,
    held_until timestamptz,
    failures integer not null default 0,
    last_error text
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
create index tasks_due on tasks (lane, due_at);

create table runs (
    id bigint generated always as identity primary key,
    repo_id bigint not null references repos,
    event text not null
        check (event in ('pull_request', 'merge_group', 'push', 'pick', 'manual', 'schedule', 'baseline', 'bisect')),
    pr bigint,
    parent_id bigint references runs, -- the run that this one helps to explain
    branch text not null, -- merged into, or pushed to
    commit text not null, -- the head, which carries the gate
    base text, -- what the change is measured from
    tested text, -- what jobs check out: the merge, for a pull request
    tree text,
    ancestors text[] not null default '{}', -- where to look for a baseline, nearest first
    title text not null,
    actor text not null,
    fork boolean not null,
    approved_by text,
    inputs jsonb not null,
    status text not null check (status in ('awaiting_approval', 'running', 'passed', 'failed', 'cancelled')),
    superseded boolean not null default false,
    unreachable boolean not null default false, -- it failed for want of its source, and starts again by itself
    problem text, -- why it has no plan, or why it was cancelled
    summary text, -- set when it ends
    planner_version text,
    plan jsonb, -- all but the planned cells, which are rows; null until it is planned
    pipeline bytea,
    evidence boolean not null default false, -- it is about a release, so retention spares its logs and tests
    swept smallint not null default 0, -- 1 once retention has dealt with its blobs, 2 with its tests too
    created_at timestamptz not null,
    queued_at timestamptz not null,
    finished_at timestamptz,
    check ((finished_at is null) = (status in ('awaiting_approval', 'running')))
);
create index runs_by_repo on runs (repo_id, id);
create index runs_by_commit on runs (repo_id, commit);
create index runs_by_branch on runs (repo_id, branch, id);
create index runs_by_pr on runs (repo_id, pr, id) where pr is not null;
create index runs_by_parent on runs (parent_id) where parent_id is not null;
create index runs_unswept on runs (swept, id) where swept < 2;
create index runs_unreachable on runs (repo_id) where unreachable;
create index runs_unfinished on runs (repo_id) where finished_at is null;

-- Pull requests as last read.
create table pulls (
    repo_id bigint not null references repos,
    number bigint not null,
    head text not null,
    base_branch text not null,
    open boolean not null,
    run_id bigint references runs, -- the run that speaks for it
    read_at timestamptz not null,
    primary key (repo_id, number)
);
create index pulls_open_by_head on pulls (repo_id, head) where open;

create table runners (
    id bigint generated always as identity primary key,
    name text not null unique,
    instance text not null, -- tells a restarted worker from another one with the same name
    token_id bigint not null references tokens,
    machine jsonb not null,
    draining boolean not null default false,
    resumes bigint not null default 0,
    stopped boolean not null default false,
    seen_at timestamptz not null
) with (fillfactor = 50);

-- Here and in attempts, no check lists the states: Postgres would parse the list anew for each of a job's writes.
create table cells (
    id bigint generated always as identity primary key,
    run_id bigint not null references runs,
    key text not null, -- the cell's id in the plan
    position integer not null,
    planned boolean not null default true, -- false once a re-plan has dropped it
    job text not null,
    vendor text,
    arch text,
    archs text[] not null,
    toolkit text,
    gpus integer not null,
    required boolean not null,
    definition jsonb not null,
    requirement jsonb not null,
    fingerprint bytea, -- equal for cells that must give the same result; null if it is never reused
    delay_secs double precision not null, -- its place in the queue, counted from runs.queued_at
    status text not null,
    why text, -- of the status
    finding text,
    attempt_id bigint, -- its latest attempt, or the one whose result it reuses
    reused_from bigint references runs,
    failures integer not null default 0, -- these two count since a person last asked for it
    errors integer not null default 0,
    finished_at timestamptz,
    check ((finished_at is null) = (status in ('waiting', 'queued', 'running')))
) with (fillfactor = 80);
create unique index cells_by_key on cells (run_id, key) where planned;
create index cells_unfinished on cells (run_id, required) where finished_at is null;
create index cells_by_origin on cells (reused_from) where reused_from is not null;
create index cells_reusable on cells (fingerprint) where status = 'passed' and fingerprint is not null;

-- How many of a run's cells are in each state: [[required, status, number], ...].
create function cell_tally(run bigint) returns jsonb language sql stable return (
    select coalesce(jsonb_agg(jsonb_build_array(required, status, number)), '[]')
    from (select required, status, count(*) as number from cells where run_id = run and planned group by 1, 2) counted);

create table cell_needs (
    cell_id bigint not null references cells,
    need_id bigint not null references cells,
    primary key (cell_id, need_id)
);
create index cell_needs_by_need on cell_needs (need_id);

-- Cells that can start now. Claims read nothing else, and only the head of each class.
create table ready (
    cell_id bigint primary key,
    run_id bigint not null,
    class bigint not null, -- a hash of the requirement
    requirement jsonb not null,
    rank timestamptz not null,
    since timestamptz not null,
    avoid_runner bigint
) with (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);
create index ready_by_class on ready (class, rank, cell_id);
create index ready_by_run on ready (run_id);

create table attempts (
    id bigint generated always as identity primary key,
    cell_id bigint not null references cells,
    run_id bigint not null,
    runner_id bigint not null,
    claim_key text not null,
    status text not null,
    why text,
    exit_code integer,
    diagnosis jsonb, -- the first error in its log
    gpus jsonb not null,
    toolkit text,
    cpu text not null,
    declared boolean not null, -- the runner's hardware was declared, not detected
    sickened text[] not null default '{}', -- GPUs that failed their check after it
    lease_until timestamptz not null,
    log_bytes bigint not null default 0,
    log_archived boolean not null default false, -- in the blob store, no longer in log_chunks
    artifacts_blob text, -- null again once retention has taken it
    artifacts_bytes bigint,
    log_dropped boolean not null default false,
    queued_at timestamptz not null,
    started_at timestamptz not null,
    finished_at timestamptz,
    check ((finished_at is null) = (status = 'running')),
    unique (runner_id, claim_key)
) with (fillfactor = 80);
create unique index attempts_one_live on attempts (cell_id) where status = 'running';
create index attempts_by_run on attempts (run_id);

-- Output of attempts. All but short logs move to the blob store when their attempt ends.
create table log_chunks (
    attempt_id bigint not null,
    start bigint not null,
    bytes bytea not null,
    primary key (attempt_id, start)
);
-- Compressing would be the slowest step of a large log's short stay here.
alter table log_chunks alter bytes set storage external;

-- A waiver binds a cell and a head commit, so it also holds in later runs of that commit.
create table waivers (
    id bigint generated always as identity primary key,
    repo_id bigint not null references repos,
    branch text not null,
    commit text not null,
    cell text not null,
    actor text not null,
    reason text not null,
    at timestamptz not null,
    unique (repo_id, commit, branch, cell)
);
