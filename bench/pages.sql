-- The history that bench/pages measures against. Runs 1 (100 cells) and 2 (1,000 cells) were planned by the server;
-- this copies the first 989 times over 90 days, and gives every cell an attempt and every test cell a report.
select setseed(0.5);

create function pg_temp.test_id(name text) returns bigint language sql immutable
return ('x' || encode(substr(sha256(int8send(1) || convert_to(name, 'utf8')), 1, 8), 'hex'))::bit(64)::bigint;

insert into runners (name, instance, token_id, machine, seen_at)
select arch || '-' || n, 'bench', (select min(id) from tokens), jsonb_build_object(
    'engine', 'host', 'os', 'linux', 'cpu', 'x64', 'tags', '[]'::jsonb, 'slots', 1, 'declared', true,
    'gpus', jsonb_build_array(jsonb_build_object('id', '0', 'vendor', vendor, 'arch', arch)),
    'toolkits', (select jsonb_agg(distinct jsonb_build_object('vendor', vendor, 'version', toolkit))
                 from cells c where c.arch = kinds.arch),
    'containers', false, 'image_options', '[]'::jsonb, 'sandbox', false, 'version', '0.1.0'), now()
from (select distinct vendor, arch from cells) kinds, generate_series(1, 3) n;

insert into runs (repo_id, event, pr, branch, commit, tested, title, actor, fork, inputs, status, plan, planner_version,
    created_at, queued_at, finished_at)
select repo_id, case when n % 3 = 0 then 'pull_request' else 'push' end, case when n % 3 = 0 then n end,
    case when n % 10 = 0 then 'rel-1.' || n / 10 % 11 else 'main' end, sha, sha, 'Change number ' || n, actor, false, inputs,
    'passed', plan, planner_version, at, at, at
from runs, generate_series(1, 989) n,
    lateral (select substr(encode(sha256(int4send(n)), 'hex'), 1, 40) as sha,
                 now() - (990 - n) * interval '130 minutes' as at) made
where id = 1 order by n;

-- Each push follows the 200 before it on its branch, as its plan would have recorded.
update runs r set ancestors = array(
    select commit from runs where id between 3 and r.id - 1 and branch = r.branch and event = 'push' order by id desc limit 200)
where id > 2 and event = 'push';
update runs set head_branch = 'topic-' || pr where pr is not null;

insert into cells (run_id, key, position, job, vendor, arch, archs, toolkit, gpus, required, definition, requirement,
    delay_secs, status, finished_at)
select r.id, key, position, job, vendor, arch, archs, toolkit, gpus, required, definition, requirement, 0, 'passed', r.created_at
from runs r, cells c where r.id > 2 and c.run_id = 1 order by r.id, position;

insert into attempts (cell_id, run_id, runner_id, claim_key, status, why, gpus, toolkit, cpu, declared, lease_until,
    queued_at, started_at, finished_at)
select c.id, c.run_id, m.id, c.id::text, case when fails then 'failed' else 'passed' end,
    case when fails then '1 test failed' end, case when c.gpus > 0 then m.machine->'gpus' else '[]' end, c.toolkit, 'x64',
    true, r.created_at, r.created_at, started, started + (1 + random() * 15) * interval '1 minute'
from cells c join runs r on r.id = c.run_id join runners m on m.name = c.arch || '-' || 1 + c.id % 3,
    lateral (select r.created_at + random() * (c.run_id % 13) * interval '1 minute' as started,
                 c.gpus > 0 and c.arch = 'gfx90a' and c.run_id % 7 = 2 as fails) made
order by c.id;

update cells c set status = a.status, why = a.why, attempt_id = a.id, finished_at = a.finished_at,
    finding = case when a.status = 'failed' then 'new' end
from attempts a where a.cell_id = c.id;
insert into findings select id, run_id, '{"why": "It passed on the commit before."}' from cells where finding is not null;
update runs set finished_at = created_at + interval '30 minutes', problem = null,
    status = case when id % 7 = 2 then 'failed' else 'passed' end,
    summary = case when id % 7 = 2 then 'test fails only on gfx90a.' else 'All cells passed.' end;

-- Each shard has 66 tests of its own. One cell of run 2 has 100,000 more, and the large log.
create temporary table named as
select n, pg_temp.test_id(name) as id, name from generate_series(0, 109999) n, concat('suite', n / 50, '.case', n) name;
create index on named (n);
analyze;
insert into tests (id, repo_id, name) select id, 1, name from named;
insert into test_results
select c.attempt_id, t.id, (random() * 2000)::int, case when fails then 'failed' else 'passed' end,
    case when fails then 'expected 1.0, got 1.5' end
from (select attempt_id, status, ((definition->>'shard')::int - 1) * 66 as first from cells where gpus > 0 offset 0) c,
    lateral (select * from named where n between first and first + 65 offset 0) t,
    lateral (select c.status = 'failed' and t.n = first as fails) made;
create temporary table largest as select attempt_id from cells where run_id = 2 and key = :'largest';
insert into test_results select attempt_id, id, 5, 'passed' from largest, named where n >= 10000;
update attempts set log_bytes = :log_bytes, log_archived = true from largest where id = attempt_id;

insert into test_reports (attempt_id, run_id, passed, failed, expected_failures, skipped, flaky)
select attempt_id, run_id, passed, failed, 0, 0, 0 from attempts join (
    select attempt_id, count(*) filter (where outcome = 'passed') as passed, count(*) filter (where outcome = 'failed') as failed
    from test_results group by 1) counted on id = attempt_id;
insert into flakes
select attempt_id, 'suite0.case' || id % 50, 1, run_id, key, arch, finished_at from cells where gpus > 0 and id % 37 = 0;
insert into savings select id, finished_at, random() * 90000, random() * 9000 from runs where pr is not null;
insert into ended_waits (arch, ended_at, cells, total_secs, longest_secs)
select arch, created_at, 9, 900, 200 from runs, (select distinct arch from cells where run_id = 1) kinds;
insert into workarounds (repo_id, branch, issue, cells, since, until)
select 1, 'main', '#' || n, 'gfx90a', now() - n * interval '9 days', current_date + 60 - n * 7 from generate_series(1, 20) n;

vacuum analyze;
