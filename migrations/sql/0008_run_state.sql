-- A run's plan is current while the two versions are equal. Only a current plan can pass.
alter table runs
    add inputs_version bigint not null default 0,
    add planned_version bigint not null default 0,
    add cut_for_draft boolean not null default false,
    add plan_facts jsonb, -- what the plan looked at; null where that is not known
    add planned_title text, -- the title that the plan was made from, which is the one that jobs get
    add cause text, -- why it ended, where its cells do not say
    add outage jsonb, -- what it is waiting for, or has failed for want of
    add explaining boolean not null default false, -- it has ended, and its findings are still to come
    add explanation text; -- the summary with its findings
create index runs_outdated on runs (repo_id) where inputs_version <> planned_version and plan is not null and not superseded;
create index runs_by_tested on runs (repo_id, tested);
create index made_commits_by_base on made_commits (repo_id, base);

update runs set cause = case when problem like 'Cannot plan this run: %' then 'infrastructure' else 'change' end
where status = 'failed' and plan is null;
update runs r set outage = jsonb_build_object('since', finished_at, 'why', problem)
where unreachable and status = 'failed' and not superseded and (select active from repos where id = r.repo_id)
    and (event in ('push', 'schedule', 'merge_group') or id in (select run_id from pulls where open));
-- Drafts that passed by being cut short are planned again.
update runs set inputs_version = 1
where id in (select run_id from pulls where open) and inputs->'draft' = 'true'
    and plan @? '$.skipped[*].why ? (@ like_regex "is a draft")';

-- Cells of one job that other cells need together. Cells with the same needs share a group.
alter table cell_needs rename to need_groups;
alter table need_groups rename cell_id to group_id;
alter table need_groups drop constraint cell_needs_cell_id_fkey;
alter index cell_needs_pkey rename to need_groups_pkey;
alter index cell_needs_by_need rename to need_groups_by_need;
create sequence need_group_ids;
select setval('need_group_ids', (select coalesce(max(group_id), 1) from need_groups));

create table cell_need_groups (
    cell_id bigint not null references cells,
    group_id bigint not null,
    primary key (cell_id, group_id)
);
insert into cell_need_groups select distinct group_id, group_id from need_groups;
create index cell_need_groups_by_group on cell_need_groups (group_id);
create view cell_needs as select cell_id, need_id from cell_need_groups join need_groups using (group_id);

-- Part of an attempt's token, since a restored database gives out its ids a second time. Null in older attempts.
alter table attempts add nonce bigint;

-- Inputs on which a cell has failed. Only a pass that started after the latest such failure is reused.
create table failed_inputs (
    fingerprint bytea primary key,
    last_attempt bigint not null -- the newest attempt of any cell when that failure was recorded
);
insert into failed_inputs
select c.fingerprint, max(a.id) from attempts a join cells c on c.id = a.cell_id
where a.status in ('failed', 'timed_out') and c.fingerprint is not null group by 1;

-- Where a waiver holds: for its pull request and that one's merge groups, for its merge group, or for any run.
alter table waivers
    add scope text not null default 'commit' check (scope in ('pull', 'group', 'commit')),
    add pr bigint,
    drop constraint waivers_repo_id_commit_branch_cell_key;
update waivers w set (scope, pr) = (
    select case r.event when 'pull_request' then 'pull' when 'merge_group' then 'group' else 'commit' end, r.pr
    from runs r join cells c on c.run_id = r.id
    where (r.repo_id, r.commit, r.branch, c.key) = (w.repo_id, w.commit, w.branch, w.cell) and c.status = 'waived'
    order by r.id limit 1)
where exists (
    select from runs r join cells c on c.run_id = r.id
    where (r.repo_id, r.commit, r.branch, c.key) = (w.repo_id, w.commit, w.branch, w.cell) and c.status = 'waived');
create unique index waivers_once on waivers (repo_id, commit, branch, cell, scope, coalesce(pr, 0));

-- Names the comment or button behind an action, so that a task which runs twice acts once.
alter table audit_log add request text;
create unique index audit_log_once on audit_log (request) where request is not null;

alter table tasks
    add track smallint not null default 1, -- 0 is urgent, 1 ordinary and 2 slow; each has its own workers
    add scheduled_at timestamptz; -- when due_at was set, to tell whether the clock has since been set back
create index tasks_by_track on tasks (lane, track, due_at);

-- Readings are ordered by GitHub's clock and by a count, never by a server's clock.
alter table pulls
    add updated_at timestamptz,
    add readings bigint not null default 0,
    add reopened_at timestamptz; -- when it was last reopened, by GitHub's clock
create index pulls_by_run on pulls (run_id);

-- The latest event about a pull request, until GitHub's API has caught up with it.
create table pull_events (
    repo_id bigint not null references repos,
    number bigint not null,
    head text not null,
    pull jsonb not null,
    updated_at timestamptz not null,
    reopened_at timestamptz,
    received_at timestamptz not null,
    generation bigint not null default 1,
    applied boolean not null default false, -- the pull request's run already goes by it
    primary key (repo_id, number)
);

alter table github_pulls add head text;
create index github_pulls_by_head on github_pulls (repo_id, head);

-- The groups of merge queues. One that has left may keep its branch, so 'gone' means that the branch went too.
create table merge_groups (
    repo_id bigint not null references repos,
    head text not null,
    state text not null check (state in ('queued', 'left', 'returning', 'gone')),
    run_id bigint references runs,
    changed_at timestamptz not null,
    primary key (repo_id, head)
);
create index merge_groups_present on merge_groups (repo_id) where state <> 'gone';
insert into merge_groups
select distinct on (repo_id, commit) repo_id, commit,
    case when problem = 'the group left the merge queue' or finished_at < now() - interval '6 hours' then 'left'
        else 'queued' end,
    id, created_at
from runs where event = 'merge_group' and (finished_at is null or created_at > now() - interval '8 days')
order by repo_id, commit, id desc;

-- The database may have been restored since this was written, so GitHub must be asked what it shows.
alter table github_checks add unverified boolean not null default false;
alter table github_pace add paused_at timestamptz;
