-- Every stored run meets the wider check, so none is read.
alter table runs
    drop constraint runs_event_check,
    add constraint runs_event_check check (
        event in ('pull_request', 'merge_group', 'push', 'pick', 'manual', 'schedule', 'baseline', 'bisect', 'tag')
    ) not valid,
    add fail_fast boolean not null default false, -- its plan asks for that
    add failed_fast boolean not null default false; -- and cells stand cancelled for it

-- Copies of what the definition says, for the rules of a run.
alter table cells
    add deploy boolean not null default false,
    add runs_always boolean not null default false,
    add guarded boolean not null default false;
create index cells_deploys on cells (finished_at) where deploy;

alter table attempts add outputs jsonb;

-- The commit of each tag, as it was last acted on.
create table tags (
    repo_id bigint not null references repos,
    name text not null,
    commit text not null,
    primary key (repo_id, name)
);
alter table repos add tags_known boolean not null default false;
