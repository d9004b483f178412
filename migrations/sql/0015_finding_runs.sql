alter table runs
    add head_branch text, -- the branch that a pull request comes from
    add idle interval not null default '0', -- the time in which it had ended, or waited for approval
    add front_rank timestamptz, -- stands in for queued_at once the run is moved to the front of the queue
    add pipeline_is_stored boolean not null default false; -- on the server, so that no clone has it
update runs r set pipeline_is_stored = true
from stored_pipelines s where s.repo_id = r.repo_id and s.content = r.pipeline;

-- The newest run when the branch last moved, to tell whether a run or the move came later. Null if that is not known.
alter table branches add moved_after_run bigint;

-- Null means that the cell has the workaround, and has not shown whether it needs it.
alter table workaround_trials alter needed drop not null;

-- Cells that left the queue for a GPU without starting. Each row sums up those of one architecture that left together.
create table ended_waits (
    id bigint generated always as identity primary key,
    arch text not null,
    ended_at timestamptz not null,
    cells bigint not null,
    total_secs double precision not null,
    longest_secs double precision not null
);
create index ended_waits_age on ended_waits (ended_at);
