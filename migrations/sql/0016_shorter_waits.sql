-- How the items of a job's `split` were dealt out to the shards of one cell in one run.
create table deals (
    id bigint generated always as identity primary key,
    run_id bigint not null references runs,
    repo_id bigint not null,
    job text not null,
    arch text,
    cell text not null, -- less its shard
    digest text not null, -- of the sorted items
    shards integer not null,
    shares jsonb -- a list of items for each shard; null once retention has dropped the run's passed tests
);
create index deals_by_job on deals (repo_id, job, id);
create index deals_by_run on deals (run_id);

-- What each attempt of such a shard was given, and what became of that.
create table shares (
    attempt_id bigint primary key references attempts,
    deal_id bigint not null references deals,
    items text[] not null,
    kept_from bigint references attempts, -- the attempt whose other results it keeps
    failed_before text[] not null, -- those of its items that failed in that attempt
    results jsonb, -- [id, milliseconds, outcome] for each item that has a result
    to_retry text[] not null default '{}' -- empty if a retry runs the shard's whole share
);
create index shares_by_deal on shares (deal_id);

-- For a shard of a `split`, the deal that says which items were waived with it.
alter table waivers add deal_id bigint references deals;

-- Whether every shard has passed with its share of a deal.
create function is_passed_deal(deal bigint) returns boolean language sql stable return (
    select count(distinct a.cell_id) >= (select shards from deals where id = deal)
    from shares s join attempts a on a.id = s.attempt_id where s.deal_id = deal and a.status = 'passed');

create table quarantines (
    id bigint generated always as identity primary key,
    repo_id bigint not null references repos,
    test text not null, -- a glob
    cells text not null, -- a selector
    reason text not null,
    until date not null, -- its last day, in UTC
    added_by text not null,
    added_at timestamptz not null,
    removed_at timestamptz
);
create index quarantines_by_repo on quarantines (repo_id, until);

-- The quarantines that hold for a run at a time. A run that explains another has those that held when that one began, or
-- a bisection would take the start or the end of a quarantine for a change in the code.
create function quarantines_of_run(run bigint, at timestamptz) returns setof quarantines language sql stable as $$
    select q.* from runs r left join runs parent on parent.id = r.parent_id join quarantines q on q.repo_id = r.repo_id
    where r.id = run and q.until >= (coalesce(parent.created_at, at) at time zone 'UTC')::date
        and case when parent.id is null then q.removed_at is null
            else q.added_at <= parent.created_at and coalesce(q.removed_at > parent.created_at, true) end
$$;

-- The quarantines that each attempt ran under.
create table quarantine_uses (
    attempt_id bigint not null references attempts,
    quarantine_id bigint not null references quarantines,
    primary key (attempt_id, quarantine_id)
);
create index quarantine_uses_by_quarantine on quarantine_uses (quarantine_id, attempt_id);

-- How long each cell usually takes to pass.
create table cell_times (
    repo_id bigint not null,
    cell text not null,
    job text not null,
    secs double precision not null,
    seen_at timestamptz not null,
    primary key (repo_id, cell)
);

-- `chain_secs` is the expected time of the longest chain of required cells that starts with this one.
alter table cells add expected_secs double precision, add chain_secs double precision not null default 0;
alter table ready add expected_secs double precision, add chain_secs double precision not null default 0;
