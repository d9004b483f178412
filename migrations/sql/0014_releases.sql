-- The first of the validations that one request started on several branches.
alter table validations add group_id bigint;
create index validations_by_group on validations (group_id) where group_id is not null;

-- The known tips of the branch and of the default branch when the board was made. A push to either outdates it.
alter table release_boards add known_tips text;

-- Picks that a release keeps although the default branch has reverted them. Each row answers one revert.
create table accepted_picks (
    repo_id bigint not null references repos,
    branch text not null,
    source text not null,
    revert text not null,
    actor text not null,
    reason text not null,
    at timestamptz not null,
    primary key (repo_id, branch, source, revert)
);

-- A tag's board as it was put on record, with the size of what each cell built.
create table tag_records (
    repo_id bigint not null references repos,
    tag text not null,
    commit text not null,
    board jsonb not null,
    sizes jsonb not null,
    recorded_at timestamptz not null,
    primary key (repo_id, tag, commit)
);

create index tags_by_commit on tags (repo_id, commit);
