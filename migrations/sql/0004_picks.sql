-- A batch of picks, or a pull request into a release branch. Its baseline and its bisection are the children of its run.
create table validations (
    id bigint generated always as identity primary key,
    repo_id bigint not null references repos,
    branch text not null, -- picked onto
    run_id bigint unique references runs, -- null if a pick conflicts
    commit text, -- the branch with the picks
    steps jsonb not null, -- the branch with ever more of them
    land_on text, -- the branch to push, and to open a pull request from
    pushed boolean not null default false,
    comment_on bigint, -- the pull request that hears the verdict
    report jsonb not null,
    judged_end timestamptz -- the end of the run that the report speaks of; a retry makes another
);
create index validations_by_branch on validations (repo_id, branch, id);

-- Picks that a merged pull request brought to a branch, whatever its commit messages say.
create table picked (
    repo_id bigint not null references repos,
    branch text not null,
    source text not null,
    carrier text not null, -- the commit on the branch; if that is reverted, the pick is gone again
    pr bigint not null,
    primary key (repo_id, branch, source, carrier)
);

-- The board last made for each branch, so that anonymous visitors cannot spend GitHub's rate limit.
create table release_boards (
    repo_id bigint not null references repos,
    branch text not null,
    board jsonb not null,
    made_at timestamptz not null,
    primary key (repo_id, branch)
);
