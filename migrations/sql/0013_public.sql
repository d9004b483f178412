-- Notifications, how branches stand, and the settings of a public project.

alter table repos
    -- Weft runs everything, and writes nothing to the forge.
    add column quiet boolean not null default false,
    -- The rules by which commits of forks are approved without a person.
    add column auto_approve jsonb not null default '[]',
    -- The default branch holds a pipeline, as far as Weft knows.
    add column has_pipeline boolean not null default true,
    -- No pipeline is in use, so it is neither mirrored nor polled.
    add column dormant boolean not null default false,
    add column private_on_forge boolean,
    -- When reconciliation last asked the forge, and how often in a row it has failed.
    add column polled_at timestamptz,
    add column failed_polls integer not null default 0;

-- Changes whenever the installation's list shows that something happened in the repository.
alter table github_installed add column activity text;

-- It reports a push, a tag or a schedule, and is neither the gate nor an architecture's.
alter table github_checks add column of_branch boolean not null default false;

-- The latest replies to requests that are repeated, so that they can be made conditional.
create table github_replies (
    credential text not null,
    uri text not null,
    etag text not null,
    link text,
    body bytea not null,
    used_at timestamptz not null,
    primary key (credential, uri)
);

create table receivers (
    id bigint generated always as identity primary key,
    -- The address and the signing secret, encrypted.
    sealed bytea not null,
    host text not null,
    -- Empty for all.
    events text[] not null,
    repo_id bigint references repos,
    created_at timestamptz not null,
    delivered_at timestamptz,
    -- Why the latest delivery failed, if it did.
    problem text
);

-- What is still to be sent to each receiver, in order.
create table notices (
    id bigint generated always as identity primary key,
    receiver_id bigint not null references receivers on delete cascade,
    notice jsonb not null,
    created_at timestamptz not null
);
create index notices_by_receiver on notices (receiver_id, id);

-- The states that hold now and that people are told of once, such as a broken branch.
create table conditions (
    event text not null,
    subject text not null,
    since timestamptz not null,
    announced boolean not null,
    detail jsonb not null,
    primary key (event, subject)
);

-- For each branch, the latest that is known of each required cell. The cell '' stands for the pipeline itself.
create table branch_cells (
    repo_id bigint not null references repos,
    branch text not null,
    cell text not null,
    state jsonb not null,
    primary key (repo_id, branch, cell)
);

-- The commits that bisection has blamed, with the pull requests that were told.
create table culprits (
    run_id bigint not null references runs,
    commit text not null,
    pr bigint not null,
    primary key (run_id, commit)
);
