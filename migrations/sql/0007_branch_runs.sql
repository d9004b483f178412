-- A branch's own runs are few among those of its pull requests, and are looked for whenever a run ends.
create index branch_runs_by_repo on runs (repo_id, id) where event in ('push', 'manual', 'schedule');
create index branch_runs_by_branch on runs (repo_id, branch, id) where event in ('push', 'manual', 'schedule');
