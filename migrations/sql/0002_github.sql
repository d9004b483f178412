-- The repositories that the App was last seen installed on. Only a change here adds or removes one, so a repository
-- that an admin removed stays removed.
create table github_installed (
    github_id bigint primary key,
    private boolean not null
);

-- How much each credential may send. Shared, so that several servers keep one pace.
create table github_pace (
    account bigint primary key, -- an installation; 0 for the token and -1 for the App itself
    booked_until timestamptz not null, -- each write moves this on
    paused_until timestamptz, -- by a rate limit
    strikes integer not null default 0 -- limits met in a row
);

-- Open pull requests as last seen, so that reconciliation can tell which have changed.
create table github_pulls (
    repo_id bigint not null references repos,
    number bigint not null,
    digest text not null,
    primary key (repo_id, number)
);

-- What GitHub shows under each name on a commit: a check, or with a token a status.
create table github_checks (
    repo_id bigint not null references repos,
    commit text not null,
    name text not null,
    shown jsonb not null,
    unsure boolean not null, -- a write was begun and not seen to succeed
    written_at timestamptz not null,
    primary key (repo_id, commit, name)
);
create index github_checks_age on github_checks (written_at);

-- Weft's comments: one for each topic of a pull request. The row is written before the comment is.
create table github_comments (
    repo_id bigint not null references repos,
    number bigint not null,
    topic text not null,
    comment_id bigint,
    digest text, -- of its body; null until a write is seen to succeed
    primary key (repo_id, number, topic)
);

-- People who signed in with GitHub.
create table github_users (
    id bigint primary key, -- GitHub's
    sealed_token bytea not null,
    roles jsonb not null, -- by GitHub's id of each repository
    checked_at timestamptz not null,
    tried_at timestamptz not null
);
