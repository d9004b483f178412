SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.cells (
    id bigint NOT NULL,
    run_id bigint NOT NULL,
    key text NOT NULL,
    "position" integer NOT NULL,
    planned boolean DEFAULT true NOT NULL,
    job text NOT NULL,
    vendor text,
    arch text,
    archs text[] NOT NULL,
    toolkit text,
    gpus integer NOT NULL,
    required boolean NOT NULL,
    definition jsonb NOT NULL,
    requirement jsonb NOT NULL,
    fingerprint bytea,
    delay_secs double precision NOT NULL,
    status text NOT NULL,
    why text,
    finding text,
    attempt_id bigint,
    reused_from bigint,
    failures integer DEFAULT 0 NOT NULL,
    errors integer DEFAULT 0 NOT NULL,
    finished_at timestamp with time zone,
    CONSTRAINT cells_check CHECK (((finished_at IS NULL) = (status = ANY (ARRAY['waiting'::text, 'queued'::text, 'running'::text]))))
)
WITH (fillfactor='80');
CREATE FUNCTION public.cell_tally(run bigint) RETURNS jsonb
    LANGUAGE sql STABLE
    RETURN (SELECT COALESCE(jsonb_agg(jsonb_build_array(counted.required, counted.status, counted.number)), '[]'::jsonb) AS "coalesce" FROM (SELECT cells.required, cells.status, count(*) AS number FROM public.cells WHERE ((cells.run_id = cell_tally.run) AND cells.planned) GROUP BY cells.required, cells.status) counted);
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.attempts (
    id bigint NOT NULL,
    cell_id bigint NOT NULL,
    run_id bigint NOT NULL,
    runner_id bigint NOT NULL,
    claim_key text NOT NULL,
    status text NOT NULL,
    why text,
    exit_code integer,
    diagnosis jsonb,
    gpus jsonb NOT NULL,
    toolkit text,
    cpu text NOT NULL,
    declared boolean NOT NULL,
    sickened text[] DEFAULT '{}'::text[] NOT NULL,
    lease_until timestamp with time zone NOT NULL,
    log_bytes bigint DEFAULT 0 NOT NULL,
    log_archived boolean DEFAULT false NOT NULL,
    artifacts_blob text,
    artifacts_bytes bigint,
    log_dropped boolean DEFAULT false NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    started_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    CONSTRAINT attempts_check CHECK (((finished_at IS NULL) = (status = 'running'::text)))
)
WITH (fillfactor='80');
ALTER TABLE public.attempts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.attempts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.audit_log (
    id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    actor text NOT NULL,
    repo_id bigint,
    action text NOT NULL,
    detail text NOT NULL
);
ALTER TABLE public.audit_log ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.audit_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.bisections (
    cell_id bigint NOT NULL,
    run_id bigint NOT NULL,
    good text NOT NULL,
    status text NOT NULL,
    why text NOT NULL,
    culprit jsonb,
    CONSTRAINT bisections_check CHECK (((culprit IS NOT NULL) = (status = 'found'::text))),
    CONSTRAINT bisections_status_check CHECK ((status = ANY (ARRAY['running'::text, 'found'::text, 'inconclusive'::text])))
);
CREATE TABLE public.branches (
    repo_id bigint NOT NULL,
    name text NOT NULL,
    commit text NOT NULL
);
CREATE TABLE public.cell_needs (
    cell_id bigint NOT NULL,
    need_id bigint NOT NULL
);
ALTER TABLE public.cells ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.cells_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.deliveries (
    id text NOT NULL,
    event text NOT NULL,
    received_at timestamp with time zone NOT NULL
);
CREATE TABLE public.findings (
    cell_id bigint NOT NULL,
    run_id bigint NOT NULL,
    evidence jsonb NOT NULL
);
CREATE TABLE public.flakes (
    attempt_id bigint NOT NULL,
    test text NOT NULL,
    repo_id bigint NOT NULL,
    run_id bigint NOT NULL,
    cell text NOT NULL,
    arch text,
    seen_at timestamp with time zone NOT NULL
);
CREATE TABLE public.github_checks (
    repo_id bigint NOT NULL,
    commit text NOT NULL,
    name text NOT NULL,
    shown jsonb NOT NULL,
    unsure boolean NOT NULL,
    written_at timestamp with time zone NOT NULL
);
CREATE TABLE public.github_comments (
    repo_id bigint NOT NULL,
    number bigint NOT NULL,
    topic text NOT NULL,
    comment_id bigint,
    digest text
);
CREATE TABLE public.github_installed (
    github_id bigint NOT NULL,
    private boolean NOT NULL
);
CREATE TABLE public.github_pace (
    account bigint NOT NULL,
    booked_until timestamp with time zone NOT NULL,
    paused_until timestamp with time zone,
    strikes integer DEFAULT 0 NOT NULL
);
CREATE TABLE public.github_pulls (
    repo_id bigint NOT NULL,
    number bigint NOT NULL,
    digest text NOT NULL
);
CREATE TABLE public.github_users (
    id bigint NOT NULL,
    sealed_token bytea NOT NULL,
    roles jsonb NOT NULL,
    checked_at timestamp with time zone NOT NULL,
    tried_at timestamp with time zone NOT NULL
);
CREATE TABLE public.log_chunks (
    attempt_id bigint NOT NULL,
    start bigint NOT NULL,
    bytes bytea NOT NULL
);
ALTER TABLE ONLY public.log_chunks ALTER COLUMN bytes SET STORAGE EXTERNAL;
CREATE TABLE public.made_commits (
    repo_id bigint NOT NULL,
    commit text NOT NULL,
    base text NOT NULL,
    kept_at timestamp with time zone NOT NULL
);
CREATE TABLE public.picked (
    repo_id bigint NOT NULL,
    branch text NOT NULL,
    source text NOT NULL,
    carrier text NOT NULL,
    pr bigint NOT NULL
);
CREATE TABLE public.pulls (
    repo_id bigint NOT NULL,
    number bigint NOT NULL,
    head text NOT NULL,
    base_branch text NOT NULL,
    open boolean NOT NULL,
    run_id bigint,
    read_at timestamp with time zone NOT NULL
);
CREATE TABLE public.ready (
    cell_id bigint NOT NULL,
    run_id bigint NOT NULL,
    class bigint NOT NULL,
    requirement jsonb NOT NULL,
    rank timestamp with time zone NOT NULL,
    since timestamp with time zone NOT NULL,
    avoid_runner bigint
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');
CREATE TABLE public.release_boards (
    repo_id bigint NOT NULL,
    branch text NOT NULL,
    board jsonb NOT NULL,
    made_at timestamp with time zone NOT NULL
);
CREATE TABLE public.repos (
    id bigint NOT NULL,
    name text NOT NULL,
    github_id bigint,
    installation_id bigint,
    git_url text NOT NULL,
    default_branch text NOT NULL,
    public boolean NOT NULL,
    active boolean DEFAULT true NOT NULL,
    tips_known boolean DEFAULT false NOT NULL,
    added_at timestamp with time zone NOT NULL
);
ALTER TABLE public.repos ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.repos_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.runners (
    id bigint NOT NULL,
    name text NOT NULL,
    instance text NOT NULL,
    token_id bigint NOT NULL,
    machine jsonb NOT NULL,
    draining boolean DEFAULT false NOT NULL,
    resumes bigint DEFAULT 0 NOT NULL,
    stopped boolean DEFAULT false NOT NULL,
    seen_at timestamp with time zone NOT NULL
)
WITH (fillfactor='50');
ALTER TABLE public.runners ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.runners_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.runs (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    event text NOT NULL,
    pr bigint,
    parent_id bigint,
    branch text NOT NULL,
    commit text NOT NULL,
    base text,
    tested text,
    tree text,
    ancestors text[] DEFAULT '{}'::text[] NOT NULL,
    title text NOT NULL,
    actor text NOT NULL,
    fork boolean NOT NULL,
    approved_by text,
    inputs jsonb NOT NULL,
    status text NOT NULL,
    superseded boolean DEFAULT false NOT NULL,
    unreachable boolean DEFAULT false NOT NULL,
    problem text,
    summary text,
    planner_version text,
    plan jsonb,
    pipeline bytea,
    evidence boolean DEFAULT false NOT NULL,
    swept smallint DEFAULT 0 NOT NULL,
    created_at timestamp with time zone NOT NULL,
    queued_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    CONSTRAINT runs_check CHECK (((finished_at IS NULL) = (status = ANY (ARRAY['awaiting_approval'::text, 'running'::text])))),
    CONSTRAINT runs_event_check CHECK ((event = ANY (ARRAY['pull_request'::text, 'merge_group'::text, 'push'::text, 'pick'::text, 'manual'::text, 'schedule'::text, 'baseline'::text, 'bisect'::text]))),
    CONSTRAINT runs_status_check CHECK ((status = ANY (ARRAY['awaiting_approval'::text, 'running'::text, 'passed'::text, 'failed'::text, 'cancelled'::text])))
);
ALTER TABLE public.runs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.runs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.savings (
    run_id bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    not_needed_secs double precision NOT NULL,
    reused_secs double precision NOT NULL
);
CREATE TABLE public.schedules (
    repo_id bigint NOT NULL,
    name text NOT NULL,
    due_at timestamp with time zone NOT NULL
);
CREATE TABLE public.secrets (
    repo_id bigint NOT NULL,
    name text NOT NULL,
    sealed bytea NOT NULL,
    updated_at timestamp with time zone NOT NULL
);
CREATE TABLE public.sessions (
    hash bytea NOT NULL,
    token_id bigint,
    person jsonb,
    expires_at timestamp with time zone NOT NULL,
    CONSTRAINT sessions_check CHECK (((token_id IS NULL) <> (person IS NULL)))
);
CREATE TABLE public.settings (
    name text NOT NULL,
    value bytea NOT NULL
);
CREATE TABLE public.stored_pipelines (
    repo_id bigint NOT NULL,
    branches text NOT NULL,
    content bytea NOT NULL,
    stored_at timestamp with time zone NOT NULL
);
CREATE TABLE public.tasks (
    key text NOT NULL,
    lane text NOT NULL,
    repo_id bigint,
    payload jsonb NOT NULL,
    generation bigint DEFAULT 1 NOT NULL,
    created_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone NOT NULL,
    holder bigint,
    held_until timestamp with time zone,
    failures integer DEFAULT 0 NOT NULL,
    last_error text,
    CONSTRAINT tasks_lane_check CHECK ((lane = ANY (ARRAY['inbox'::text, 'work'::text, 'upkeep'::text, 'outbox'::text])))
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');
CREATE TABLE public.test_reports (
    attempt_id bigint NOT NULL,
    run_id bigint NOT NULL,
    passed integer NOT NULL,
    failed integer NOT NULL,
    expected_failures integer NOT NULL,
    skipped integer NOT NULL,
    flaky integer NOT NULL
);
CREATE TABLE public.test_results (
    attempt_id bigint NOT NULL,
    test_id bigint NOT NULL,
    duration_ms integer,
    outcome text NOT NULL,
    message text,
    CONSTRAINT test_results_outcome_check CHECK ((outcome = ANY (ARRAY['passed'::text, 'skipped'::text, 'failed'::text, 'expected_failure'::text, 'unexpected_pass'::text, 'flaky'::text])))
);
CREATE TABLE public.tests (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    name text NOT NULL
);
CREATE TABLE public.tokens (
    id bigint NOT NULL,
    name text NOT NULL,
    hash bytea NOT NULL,
    role text NOT NULL,
    forks boolean DEFAULT false NOT NULL,
    configured boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone NOT NULL,
    revoked_at timestamp with time zone,
    CONSTRAINT tokens_role_check CHECK ((role = ANY (ARRAY['admin'::text, 'maintainer'::text, 'viewer'::text, 'worker'::text])))
);
ALTER TABLE public.tokens ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tokens_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.validations (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    branch text NOT NULL,
    run_id bigint,
    commit text,
    steps jsonb NOT NULL,
    land_on text,
    pushed boolean DEFAULT false NOT NULL,
    comment_on bigint,
    report jsonb NOT NULL,
    judged_end timestamp with time zone
);
ALTER TABLE public.validations ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.validations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.waivers (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    branch text NOT NULL,
    commit text NOT NULL,
    cell text NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    at timestamp with time zone NOT NULL
);
ALTER TABLE public.waivers ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.waivers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.workaround_trials (
    workaround_id bigint NOT NULL,
    cell text NOT NULL,
    needed boolean NOT NULL,
    why text NOT NULL,
    run_id bigint NOT NULL
);
CREATE TABLE public.workarounds (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    branch text NOT NULL,
    issue text NOT NULL,
    cells text NOT NULL,
    since timestamp with time zone NOT NULL,
    until date
);
ALTER TABLE public.workarounds ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.workarounds_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO public._sqlx_migrations VALUES (1, 'core', '2026-12-25 15:58:29.446669+00', true, '\x699d4b3f71782b82e2318974ea2ac6df9241d5cb16b94f299d0ed1b8950c7ad698de4c2730c0cfbc290013e1fcab83e6', 62589193);
INSERT INTO public._sqlx_migrations VALUES (2, 'github', '2026-12-25 15:58:29.509715+00', true, '\xa890fa429e5ba20266036f55c969f69e4e98ef0a65e7904a7972d106cbb3e112b575327aca4f076be16cb2bf10383823', 10196081);
INSERT INTO public._sqlx_migrations VALUES (3, 'results', '2026-12-25 15:58:29.520178+00', true, '\x028683660f96c9bbf84a10ec98e05f51fd56d30b0bcc2873247637bc6b2d8756c6981e4cc7f3673b6658947019d43626', 19966221);
INSERT INTO public._sqlx_migrations VALUES (4, 'picks', '2026-12-25 15:58:29.540764+00', true, '\x684670c168a508da3333eff6d54eba601ef6288eda05a7a2198e799e511f5e1aeca1fd462f8bf5ba20ba2ea9fc29e7e7', 9432856);
INSERT INTO public._sqlx_migrations VALUES (5, 'dashboard', '2026-12-25 15:58:29.55044+00', true, '\x813793feefa52c5a5a7e0055ca469db9a96f6f89c6e7f473743d77ec2e06ec0974c7671930dcac6d77f447b2edf8c79d', 4613244);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (1, 1, 1, 1, '4263c0c253e686fe7c35d8b0a04dfc8c', 'passed', NULL, 0, NULL, '[]', '12.8', 'x64', true, '{}', '2026-12-25 15:59:41.548098+00', 6, false, NULL, NULL, false, '2026-12-25 15:58:41.470449+00', '2026-12-25 15:58:41.548098+00', '2026-12-25 15:58:41.879679+00');
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (2, 2, 1, 1, 'ff840211b1085afdb6b8596045d0de67', 'passed', NULL, 0, NULL, '[]', '6.4', 'x64', true, '{}', '2026-12-25 15:59:41.896168+00', 6, false, NULL, NULL, false, '2026-12-25 15:58:41.470449+00', '2026-12-25 15:58:41.896168+00', '2026-12-25 15:58:41.949469+00');
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (3, 3, 1, 1, '30085fecbb8251a811399a155b1210dc', 'passed', '1 passed', 0, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-25 15:59:41.962711+00', 0, false, NULL, NULL, false, '2026-12-25 15:58:41.879679+00', '2026-12-25 15:58:41.962711+00', '2026-12-25 15:58:42.036654+00');
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (4, 4, 2, 1, '33d845cf0b13baffede8a7f5149d9b33', 'passed', NULL, 0, NULL, '[]', '12.8', 'x64', true, '{}', '2026-12-25 15:59:42.555679+00', 6, false, NULL, NULL, false, '2026-12-25 15:58:42.512985+00', '2026-12-25 15:58:42.555679+00', '2026-12-25 15:58:42.617006+00');
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (5, 5, 2, 1, '1844432273b45625460cae384026b7c6', 'passed', NULL, 0, NULL, '[]', '6.4', 'x64', true, '{}', '2026-12-25 15:59:42.640427+00', 6, false, NULL, NULL, false, '2026-12-25 15:58:42.512985+00', '2026-12-25 15:58:42.640427+00', '2026-12-25 15:58:42.674336+00');
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (6, 6, 2, 1, '4b3dc47c23796190d6157b10d20628cc', 'failed', 'ops.conv failed', 1, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-25 15:59:42.681921+00', 0, false, NULL, NULL, false, '2026-12-25 15:58:42.617006+00', '2026-12-25 15:58:42.681921+00', '2026-12-25 15:58:42.736434+00');
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (7, 9, 3, 1, 'c40249bac6cd9b091834c17efaef25df', 'failed', 'ops.conv failed', 1, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-25 15:59:43.371873+00', 0, false, NULL, NULL, false, '2026-12-25 15:58:43.356351+00', '2026-12-25 15:58:43.371873+00', '2026-12-25 15:58:43.424174+00');
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (8, 11, 4, 1, '3c4a0d1cac5cdbafc7dc8b89037c16ca', 'failed', 'ops.conv failed', 1, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-25 15:59:43.541252+00', 0, false, NULL, NULL, false, '2026-12-25 15:58:43.529758+00', '2026-12-25 15:58:43.541252+00', '2026-12-25 15:58:43.572723+00');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (1, '2026-12-25 15:58:40.543442+00', 'admin', 1, 'repo.add', 'acme/kernels');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (2, '2026-12-25 15:58:40.839675+00', 'admin', 1, 'secret.set', 'HUB_KEY');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (3, '2026-12-25 15:58:40.880444+00', 'admin', NULL, 'token.create', 'viewer-2 (viewer)');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (4, '2026-12-25 15:58:40.890639+00', 'admin', NULL, 'token.create', 'worker-3 (worker)');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (5, '2026-12-25 15:58:42.876832+00', 'admin', 1, 'run.waive', 'run 2, commit 41dc1f76fe56250384b9b0e477bd58352ab40d44, test/sm_90/cuda-12.8: the test is wrong');
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (6, '2026-12-25 15:58:43.314253+00', 'admin', 1, 'pick.start', 'validation 1, #1 onto rel-1.0');
INSERT INTO public.branches VALUES (1, 'rel-1.0', '00cdb95ef1ea05c9f759b4a557101f17b395c333');
INSERT INTO public.branches VALUES (1, 'pr-1', '41dc1f76fe56250384b9b0e477bd58352ab40d44');
INSERT INTO public.branches VALUES (1, 'main', '76d889f100ccf17ef665cae6025c445e69c2e83f');
INSERT INTO public.cell_needs VALUES (3, 1);
INSERT INTO public.cell_needs VALUES (6, 4);
INSERT INTO public.cell_needs VALUES (9, 7);
INSERT INTO public.cell_needs VALUES (11, 10);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (1, 1, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every manual run", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\xfe8aa708ef3fec5ed22ebd0142a1780f020a0a5896382c538525e72fdf49eb7a', 7200, 'passed', NULL, NULL, 1, NULL, 0, 0, '2026-12-25 15:58:41.879679+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (2, 1, 'build/gfx90a/rocm-6.4', 1, true, 'build', 'amd', 'gfx90a', '{gfx90a}', '6.4', 0, true, '{"id": "build/gfx90a/rocm-6.4", "os": "linux", "cpu": null, "env": {"CI": "true", "USE_ASM": "0", "WEFT_JOB": "build", "WEFT_ARCH": "gfx90a", "WEFT_CELL": "build/gfx90a/rocm-6.4", "WEFT_SHARD": "1", "GPU_TARGETS": "gfx90a", "WEFT_SHARDS": "1", "WEFT_VENDOR": "amd", "WEFT_TOOLKIT": "6.4", "AMDGPU_TARGETS": "gfx90a", "PYTORCH_ROCM_ARCH": "gfx90a"}, "job": "build", "run": ["echo built"], "why": "the job runs on every manual run", "arch": "gfx90a", "gpus": 0, "archs": ["gfx90a"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "amd", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "6.4", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [{"issue": "#1", "until": null, "expect_failure": []}], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "amd", "version": "6.4"}, "container": null}', '\xd4acab3a0c958a384d4ed39f1e95e24e2452e38f35e9770f9f2ef7f5b8091722', 7200, 'passed', NULL, NULL, 2, NULL, 0, 0, '2026-12-25 15:58:41.949469+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (3, 1, 'test/sm_90/cuda-12.8', 2, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every manual run", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x05af01dbd1f757618006a1303b835304103a13ec920fd24baa6fa6d830b43732', 7200, 'passed', '1 passed', NULL, 3, NULL, 0, 0, '2026-12-25 15:58:42.036654+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (4, 2, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every pull request", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x2a73690d75d88b63f429f8b5e771a48b2bee5eeb6d90c473906e83e0cd97a180', 7200, 'passed', NULL, NULL, 4, NULL, 0, 0, '2026-12-25 15:58:42.617006+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (5, 2, 'build/gfx90a/rocm-6.4', 1, true, 'build', 'amd', 'gfx90a', '{gfx90a}', '6.4', 0, true, '{"id": "build/gfx90a/rocm-6.4", "os": "linux", "cpu": null, "env": {"CI": "true", "USE_ASM": "0", "WEFT_JOB": "build", "WEFT_ARCH": "gfx90a", "WEFT_CELL": "build/gfx90a/rocm-6.4", "WEFT_SHARD": "1", "GPU_TARGETS": "gfx90a", "WEFT_SHARDS": "1", "WEFT_VENDOR": "amd", "WEFT_TOOLKIT": "6.4", "AMDGPU_TARGETS": "gfx90a", "PYTORCH_ROCM_ARCH": "gfx90a"}, "job": "build", "run": ["echo built"], "why": "AMD guard: conv.cu is CUDA code", "arch": "gfx90a", "gpus": 0, "archs": ["gfx90a"], "cache": [], "guard": "amd", "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "amd", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "6.4", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [{"issue": "#1", "until": null, "expect_failure": []}], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "amd", "version": "6.4"}, "container": null}', '\x54ab718a1f53f7d709594a61b548911a087238ef27e63e0486271448311f20a0', 7200, 'passed', NULL, NULL, 5, NULL, 0, 0, '2026-12-25 15:58:42.674336+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (6, 2, 'test/sm_90/cuda-12.8', 2, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every pull request", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x06790322aa7d9fc41a98021ff7e1d10b0ad7a2d302f4c32653999de8dd0809ca', 7200, 'waived', 'waived by admin, not tested: the test is wrong', 'new', 6, NULL, 1, 0, '2026-12-25 15:58:42.736434+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (7, 3, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x2a73690d75d88b63f429f8b5e771a48b2bee5eeb6d90c473906e83e0cd97a180', 0, 'passed', 'reused from run 2, where it passed on the same tree, on declared hardware', NULL, 4, 2, 0, 0, '2026-12-25 15:58:43.356351+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (8, 3, 'build/gfx90a/rocm-6.4', 1, true, 'build', 'amd', 'gfx90a', '{gfx90a}', '6.4', 0, true, '{"id": "build/gfx90a/rocm-6.4", "os": "linux", "cpu": null, "env": {"CI": "true", "USE_ASM": "0", "WEFT_JOB": "build", "WEFT_ARCH": "gfx90a", "WEFT_CELL": "build/gfx90a/rocm-6.4", "WEFT_SHARD": "1", "GPU_TARGETS": "gfx90a", "WEFT_SHARDS": "1", "WEFT_VENDOR": "amd", "WEFT_TOOLKIT": "6.4", "AMDGPU_TARGETS": "gfx90a", "PYTORCH_ROCM_ARCH": "gfx90a"}, "job": "build", "run": ["echo built"], "why": "AMD guard: conv.cu is CUDA code", "arch": "gfx90a", "gpus": 0, "archs": ["gfx90a"], "cache": [], "guard": "amd", "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "amd", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "6.4", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [{"issue": "#1", "until": null, "expect_failure": []}], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "amd", "version": "6.4"}, "container": null}', '\x54ab718a1f53f7d709594a61b548911a087238ef27e63e0486271448311f20a0', 0, 'passed', 'reused from run 2, where it passed on the same tree, on declared hardware', NULL, 5, 2, 0, 0, '2026-12-25 15:58:43.356351+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (10, 4, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x2a73690d75d88b63f429f8b5e771a48b2bee5eeb6d90c473906e83e0cd97a180', 0, 'passed', 'reused from run 2, where it passed on the same tree, on declared hardware', NULL, 4, 2, 0, 0, '2026-12-25 15:58:43.529758+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (11, 4, 'test/sm_90/cuda-12.8', 1, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x06790322aa7d9fc41a98021ff7e1d10b0ad7a2d302f4c32653999de8dd0809ca', 0, 'failed', 'ops.conv failed', 'new', 8, NULL, 1, 0, '2026-12-25 15:58:43.572723+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (9, 3, 'test/sm_90/cuda-12.8', 2, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x06790322aa7d9fc41a98021ff7e1d10b0ad7a2d302f4c32653999de8dd0809ca', 0, 'failed', 'ops.conv failed', 'new', 7, NULL, 1, 0, '2026-12-25 15:58:43.424174+00');
INSERT INTO public.deliveries VALUES ('50b2365c648ac68b376b199cb4385c22', 'push', '2026-12-25 15:58:41.182046+00');
INSERT INTO public.deliveries VALUES ('d31b11a8b05ebc8e9a1676cb8e9d43de', 'push', '2026-12-25 15:58:42.211159+00');
INSERT INTO public.deliveries VALUES ('f7d9a9a843a65d98def82bd8c8f5df2f', 'pull_request', '2026-12-25 15:58:42.315068+00');
INSERT INTO public.deliveries VALUES ('7af1060bfef5916ac1486a649b227e29', 'issue_comment', '2026-12-25 15:58:42.835196+00');
INSERT INTO public.deliveries VALUES ('ad7a504544fe2c5dde8dda698b6d60ec', 'pull_request', '2026-12-25 15:58:42.973326+00');
INSERT INTO public.deliveries VALUES ('c908674b6dbb04d68a401f7715170bc1', 'push', '2026-12-25 15:58:42.997288+00');
INSERT INTO public.findings VALUES (6, 2, '{"why": "ops.conv did not fail on main at 00cdb95 (run 1).", "pattern": null, "baseline": 1, "new_tests": ["ops.conv"]}');
INSERT INTO public.findings VALUES (11, 4, '{"why": "ops.conv did not fail on rel-1.0 at 00cdb95 (run 1).", "pattern": null, "baseline": 1, "new_tests": ["ops.conv"]}');
INSERT INTO public.findings VALUES (9, 3, '{"why": "ops.conv did not fail on rel-1.0 at 00cdb95 (run 1).", "pattern": null, "baseline": 1, "new_tests": ["ops.conv"]}');
INSERT INTO public.github_checks VALUES (1, '41dc1f76fe56250384b9b0e477bd58352ab40d44', 'weft / sm_90', '{"id": null, "milestone": "71d8e82e91895680bd9e3c80c41f9ce7", "conclusion": "failure", "annotations": [], "external_id": ""}', false, '2026-12-25 15:58:42.817704+00');
INSERT INTO public.github_checks VALUES (1, '41dc1f76fe56250384b9b0e477bd58352ab40d44', 'weft / gfx90a', '{"id": null, "milestone": "dfd3948663b523352458ddc7bb2ee777", "conclusion": "success", "annotations": [], "external_id": ""}', false, '2026-12-25 15:58:42.842933+00');
INSERT INTO public.github_checks VALUES (1, '41dc1f76fe56250384b9b0e477bd58352ab40d44', 'weft', '{"id": null, "milestone": "f7552fd9bb9d906d880e3c5f5dec5403", "conclusion": "success", "annotations": [], "external_id": ""}', false, '2026-12-25 15:58:42.930552+00');
INSERT INTO public.github_comments VALUES (1, 1, 'report', 8589934599, '5b554b2fdcc1b398714108b7ad7e12e8');
INSERT INTO public.github_pace VALUES (0, '2026-12-25 15:58:51.372261+00', NULL, 0);
INSERT INTO public.log_chunks VALUES (1, 0, '\x6275696c740a');
INSERT INTO public.log_chunks VALUES (2, 0, '\x6275696c740a');
INSERT INTO public.log_chunks VALUES (4, 0, '\x6275696c740a');
INSERT INTO public.log_chunks VALUES (5, 0, '\x6275696c740a');
INSERT INTO public.made_commits VALUES (1, '280c10b6b94cf5ac5694b7c601f648d66bcada16', '00cdb95ef1ea05c9f759b4a557101f17b395c333', '2026-12-25 15:58:42.502337+00');
INSERT INTO public.made_commits VALUES (1, '141acd0a0ba05f5c2272b64606bf8f9ee1114c16', '00cdb95ef1ea05c9f759b4a557101f17b395c333', '2026-12-25 15:58:43.497391+00');
INSERT INTO public.pulls VALUES (1, 1, '41dc1f76fe56250384b9b0e477bd58352ab40d44', 'main', false, 2, '2026-12-25 15:58:42.983049+00');
INSERT INTO public.repos OVERRIDING SYSTEM VALUE VALUES (1, 'acme/kernels', 5000000001, NULL, 'file:///nowhere/acme/kernels.git', 'main', false, true, true, '2026-12-25 15:58:40.543442+00');
INSERT INTO public.runners OVERRIDING SYSTEM VALUE VALUES (1, 'box', '222fd514caab5cd02a8b4e9e32b6d86a', 3, '{"os": "linux", "cpu": "x64", "gpus": [{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}], "tags": ["linux", "x64"], "slots": 1, "engine": "host", "paused": null, "sandbox": true, "version": "0.1.0", "declared": true, "toolkits": [{"vendor": "nvidia", "version": "12.8"}, {"vendor": "amd", "version": "6.4"}], "containers": true, "image_options": [], "max_gpus_per_job": null}', false, 0, false, '2026-12-25 15:58:41.107066+00');
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (1, 1, 'manual', NULL, NULL, 'main', '00cdb95ef1ea05c9f759b4a557101f17b395c333', NULL, '00cdb95ef1ea05c9f759b4a557101f17b395c333', 'f48129040bdf898ded0e024d074ec83c1c45cc56', '{}', 'Start', 'admin', false, NULL, '{"only": null, "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": null, "schedule": null, "requested": []}', 'passed', false, false, NULL, 'All 3 cells passed.', '0.1.0', '{"code": {"hip": [], "cuda": [], "sycl": [], "build": []}, "skipped": [], "warnings": []}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', false, 0, '2026-12-25 15:58:41.404648+00', '2026-12-25 15:58:41.404648+00', '2026-12-25 15:58:42.036654+00');
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (2, 1, 'pull_request', 1, NULL, 'main', '41dc1f76fe56250384b9b0e477bd58352ab40d44', '00cdb95ef1ea05c9f759b4a557101f17b395c333', '280c10b6b94cf5ac5694b7c601f648d66bcada16', '13e9cc5697222ec51e95103ca606c4fd957629dc', '{00cdb95ef1ea05c9f759b4a557101f17b395c333}', 'Change', 'maintainer', false, NULL, '{"only": null, "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": null, "schedule": null, "requested": []}', 'passed', false, false, NULL, '2 cells passed; 1 waived, not tested.', '0.1.0', '{"code": {"hip": [], "cuda": [{"why": "a .cu file", "path": "conv.cu"}], "sycl": [], "build": []}, "skipped": [], "warnings": []}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', false, 0, '2026-12-25 15:58:42.336053+00', '2026-12-25 15:58:42.876832+00', '2026-12-25 15:58:42.876832+00');
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (3, 1, 'pick', NULL, NULL, 'rel-1.0', '141acd0a0ba05f5c2272b64606bf8f9ee1114c16', '00cdb95ef1ea05c9f759b4a557101f17b395c333', '141acd0a0ba05f5c2272b64606bf8f9ee1114c16', '13e9cc5697222ec51e95103ca606c4fd957629dc', '{00cdb95ef1ea05c9f759b4a557101f17b395c333}', 'Cherry-pick #1 onto rel-1.0', 'admin', false, NULL, '{"only": null, "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": null, "schedule": null, "requested": []}', 'failed', false, false, NULL, 'New in this change: test/sm_90/cuda-12.8 fails (ops.conv).', '0.1.0', '{"code": {"hip": [], "cuda": [{"why": "a .cu file", "path": "conv.cu"}], "sycl": [], "build": []}, "skipped": [], "warnings": []}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', true, 0, '2026-12-25 15:58:43.314253+00', '2026-12-25 15:58:43.314253+00', '2026-12-25 15:58:43.424174+00');
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (4, 1, 'bisect', NULL, 3, 'rel-1.0', '141acd0a0ba05f5c2272b64606bf8f9ee1114c16', '00cdb95ef1ea05c9f759b4a557101f17b395c333', '141acd0a0ba05f5c2272b64606bf8f9ee1114c16', '13e9cc5697222ec51e95103ca606c4fd957629dc', '{00cdb95ef1ea05c9f759b4a557101f17b395c333}', 'The picks of run 3 as far as #1', 'admin', false, NULL, '{"only": ["test/sm_90/cuda-12.8"], "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": "pick", "schedule": null, "requested": []}', 'failed', false, false, NULL, 'New in this change: test/sm_90/cuda-12.8 fails (ops.conv).', '0.1.0', '{"code": {"hip": [], "cuda": [{"why": "a .cu file", "path": "conv.cu"}], "sycl": [], "build": []}, "skipped": [{"id": "build/gfx90a/rocm-6.4", "job": "build", "why": "not among the cells asked for", "arch": "gfx90a", "gpus": 0, "kind": "not_selected", "archs": ["gfx90a"], "vendor": "amd", "toolkit": "6.4"}], "warnings": []}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', true, 0, '2026-12-25 15:58:43.499252+00', '2026-12-25 15:58:43.499252+00', '2026-12-25 15:58:43.572723+00');
INSERT INTO public.secrets VALUES (1, 'HUB_KEY', '\x58d5a7143a560d0e6a4ae2ae6edac3858e39af7f62c427c733555322d0d110fcfaf2a231e52503345c', '2026-12-25 15:58:40.839675+00');
INSERT INTO public.settings VALUES ('signing_key', '\xc2049546006f4da00a37f0ba983f64ab9815b6374a1703235b36cbf093f11b50');
INSERT INTO public.tasks VALUES ('retention', 'upkeep', NULL, '{"task": "retention"}', 1, '2026-12-25 15:58:40.369125+00', '2026-12-25 16:58:40.454054+00', NULL, NULL, 0, NULL);
INSERT INTO public.tasks VALUES ('github upkeep', 'upkeep', NULL, '{"job": "upkeep", "task": "github"}', 1, '2026-12-25 15:58:40.372189+00', '2026-12-25 16:03:40.459948+00', NULL, NULL, 0, NULL);
INSERT INTO public.tasks VALUES ('tidy 1', 'upkeep', 1, '{"repo": 1, "task": "tidy_mirror"}', 1, '2026-12-25 15:58:40.543442+00', '2026-12-25 21:58:40.543442+00', NULL, NULL, 0, NULL);
INSERT INTO public.tasks VALUES ('reconcile 1', 'upkeep', 1, '{"repo": 1, "task": "reconcile"}', 1, '2026-12-25 15:58:40.543442+00', '2026-12-25 16:03:40.870798+00', NULL, NULL, 0, NULL);
INSERT INTO public.tasks VALUES ('comment 1 1', 'outbox', 1, '{"job": "comment", "repo": 1, "task": "github", "number": 1}', 2, '2026-12-25 15:58:42.934484+00', '2026-12-25 15:58:44.372261+00', NULL, NULL, 0, NULL);
INSERT INTO public.tasks VALUES ('archs 1 41dc1f76fe56250384b9b0e477bd58352ab40d44', 'outbox', 1, '{"job": "archs", "repo": 1, "task": "github", "commit": "41dc1f76fe56250384b9b0e477bd58352ab40d44"}', 2, '2026-12-25 15:58:42.934484+00', '2026-12-25 15:58:44.372261+00', NULL, NULL, 0, NULL);
INSERT INTO public.test_reports VALUES (3, 1, 1, 0, 0, 0, 0);
INSERT INTO public.test_reports VALUES (6, 2, 0, 1, 0, 0, 0);
INSERT INTO public.test_reports VALUES (7, 3, 0, 1, 0, 0, 0);
INSERT INTO public.test_reports VALUES (8, 4, 0, 1, 0, 0, 0);
INSERT INTO public.test_results VALUES (3, 5103401482358908382, NULL, 'passed', NULL);
INSERT INTO public.test_results VALUES (6, 5103401482358908382, NULL, 'failed', 'wrong');
INSERT INTO public.test_results VALUES (7, 5103401482358908382, NULL, 'failed', 'wrong');
INSERT INTO public.test_results VALUES (8, 5103401482358908382, NULL, 'failed', 'wrong');
INSERT INTO public.tests VALUES (5103401482358908382, 1, 'ops.conv');
INSERT INTO public.tokens OVERRIDING SYSTEM VALUE VALUES (1, 'admin', '\xcaadf9bb500e19ec756eb7644a7d600cb635d6442e0cb31fa334163050940966', 'admin', false, true, '2026-12-25 15:58:40.356779+00', NULL);
INSERT INTO public.tokens OVERRIDING SYSTEM VALUE VALUES (2, 'viewer-2', '\x7fb1d86e5a6c52f614c3c91ce9182dda1aab97e167a4cb281c64b7ab3132717c', 'viewer', false, false, '2026-12-25 15:58:40.880444+00', NULL);
INSERT INTO public.tokens OVERRIDING SYSTEM VALUE VALUES (3, 'worker-3', '\xbc8731e2e1056f043fc31b85dcd51514c13b6216fc8d04e5a3de7558446cae2b', 'worker', false, false, '2026-12-25 15:58:40.890639+00', NULL);
INSERT INTO public.validations OVERRIDING SYSTEM VALUE VALUES (1, 1, 'rel-1.0', 3, '141acd0a0ba05f5c2272b64606bf8f9ee1114c16', '[{"adds": {"pr": 1, "commit": "76d889f100ccf17ef665cae6025c445e69c2e83f", "subject": "Change (#1)"}, "commit": "141acd0a0ba05f5c2272b64606bf8f9ee1114c16"}]', NULL, false, NULL, '{"id": 1, "run": 3, "base": "00cdb95ef1ea05c9f759b4a557101f17b395c333", "from": "main", "head": null, "onto": "rel-1.0", "repo": "acme/kernels", "tree": "13e9cc5697222ec51e95103ca606c4fd957629dc", "actor": "admin", "flaky": [], "picks": [{"pr": 1, "why": "", "commit": "76d889f100ccf17ef665cae6025c445e69c2e83f", "status": "applied", "commits": ["76d889f100ccf17ef665cae6025c445e69c2e83f"], "subject": "Change (#1)", "conflicts": [], "follow_ups": [], "prerequisites": []}], "beyond": null, "problem": null, "summary": "#1 breaks test/sm_90/cuda-12.8.", "verdict": "regression", "declared": true, "finished": true, "untested": [], "warnings": [], "created_at": "2026-12-25T15:58:43.314253191Z", "preexisting": [], "regressions": [{"why": "it passes before #1, and fails once #1 is picked", "cell": "test/sm_90/cuda-12.8", "tests": ["ops.conv"], "culprit": {"pr": 1, "commit": "76d889f100ccf17ef665cae6025c445e69c2e83f", "subject": "Change (#1)"}}], "further_runs": [4], "inconclusive": [], "pull_request": null}', '2026-12-25 15:58:43.424174+00');
INSERT INTO public.waivers OVERRIDING SYSTEM VALUE VALUES (1, 1, 'main', '41dc1f76fe56250384b9b0e477bd58352ab40d44', 'test/sm_90/cuda-12.8', 'admin', 'the test is wrong', '2026-12-25 15:58:42.876832+00');
INSERT INTO public.workarounds OVERRIDING SYSTEM VALUE VALUES (1, 1, 'main', '#1', 'gfx90a', '2026-12-25 15:58:39+00', NULL);
SELECT pg_catalog.setval('public.attempts_id_seq', 8, true);
SELECT pg_catalog.setval('public.audit_log_id_seq', 6, true);
SELECT pg_catalog.setval('public.cells_id_seq', 11, true);
SELECT pg_catalog.setval('public.repos_id_seq', 1, true);
SELECT pg_catalog.setval('public.runners_id_seq', 1, true);
SELECT pg_catalog.setval('public.runs_id_seq', 4, true);
SELECT pg_catalog.setval('public.tokens_id_seq', 3, true);
SELECT pg_catalog.setval('public.validations_id_seq', 1, true);
SELECT pg_catalog.setval('public.waivers_id_seq', 1, true);
SELECT pg_catalog.setval('public.workarounds_id_seq', 1, true);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_runner_id_claim_key_key UNIQUE (runner_id, claim_key);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.bisections
    ADD CONSTRAINT bisections_pkey PRIMARY KEY (cell_id);
ALTER TABLE ONLY public.branches
    ADD CONSTRAINT branches_pkey PRIMARY KEY (repo_id, name);
ALTER TABLE ONLY public.cell_needs
    ADD CONSTRAINT cell_needs_pkey PRIMARY KEY (cell_id, need_id);
ALTER TABLE ONLY public.cells
    ADD CONSTRAINT cells_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_pkey PRIMARY KEY (cell_id);
ALTER TABLE ONLY public.flakes
    ADD CONSTRAINT flakes_pkey PRIMARY KEY (attempt_id, test);
ALTER TABLE ONLY public.github_checks
    ADD CONSTRAINT github_checks_pkey PRIMARY KEY (repo_id, commit, name);
ALTER TABLE ONLY public.github_comments
    ADD CONSTRAINT github_comments_pkey PRIMARY KEY (repo_id, number, topic);
ALTER TABLE ONLY public.github_installed
    ADD CONSTRAINT github_installed_pkey PRIMARY KEY (github_id);
ALTER TABLE ONLY public.github_pace
    ADD CONSTRAINT github_pace_pkey PRIMARY KEY (account);
ALTER TABLE ONLY public.github_pulls
    ADD CONSTRAINT github_pulls_pkey PRIMARY KEY (repo_id, number);
ALTER TABLE ONLY public.github_users
    ADD CONSTRAINT github_users_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.log_chunks
    ADD CONSTRAINT log_chunks_pkey PRIMARY KEY (attempt_id, start);
ALTER TABLE ONLY public.made_commits
    ADD CONSTRAINT made_commits_pkey PRIMARY KEY (repo_id, commit);
ALTER TABLE ONLY public.picked
    ADD CONSTRAINT picked_pkey PRIMARY KEY (repo_id, branch, source, carrier);
ALTER TABLE ONLY public.pulls
    ADD CONSTRAINT pulls_pkey PRIMARY KEY (repo_id, number);
ALTER TABLE ONLY public.ready
    ADD CONSTRAINT ready_pkey PRIMARY KEY (cell_id);
ALTER TABLE ONLY public.release_boards
    ADD CONSTRAINT release_boards_pkey PRIMARY KEY (repo_id, branch);
ALTER TABLE ONLY public.repos
    ADD CONSTRAINT repos_github_id_key UNIQUE (github_id);
ALTER TABLE ONLY public.repos
    ADD CONSTRAINT repos_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.runners
    ADD CONSTRAINT runners_name_key UNIQUE (name);
ALTER TABLE ONLY public.runners
    ADD CONSTRAINT runners_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.savings
    ADD CONSTRAINT savings_pkey PRIMARY KEY (run_id);
ALTER TABLE ONLY public.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (repo_id, name);
ALTER TABLE ONLY public.secrets
    ADD CONSTRAINT secrets_pkey PRIMARY KEY (repo_id, name);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (hash);
ALTER TABLE ONLY public.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.stored_pipelines
    ADD CONSTRAINT stored_pipelines_pkey PRIMARY KEY (repo_id, branches);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.test_reports
    ADD CONSTRAINT test_reports_pkey PRIMARY KEY (attempt_id);
ALTER TABLE ONLY public.test_results
    ADD CONSTRAINT test_results_pkey PRIMARY KEY (attempt_id, test_id);
ALTER TABLE ONLY public.tests
    ADD CONSTRAINT tests_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.validations
    ADD CONSTRAINT validations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.validations
    ADD CONSTRAINT validations_run_id_key UNIQUE (run_id);
ALTER TABLE ONLY public.waivers
    ADD CONSTRAINT waivers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.waivers
    ADD CONSTRAINT waivers_repo_id_commit_branch_cell_key UNIQUE (repo_id, commit, branch, cell);
ALTER TABLE ONLY public.workaround_trials
    ADD CONSTRAINT workaround_trials_pkey PRIMARY KEY (workaround_id, cell);
ALTER TABLE ONLY public.workarounds
    ADD CONSTRAINT workarounds_pkey PRIMARY KEY (id);
CREATE INDEX attempts_by_run ON public.attempts USING btree (run_id);
CREATE INDEX attempts_failed ON public.attempts USING btree (run_id) WHERE (status = ANY (ARRAY['failed'::text, 'timed_out'::text]));
CREATE INDEX attempts_gpu_time ON public.attempts USING btree (finished_at) WHERE (gpus <> '[]'::jsonb);
CREATE UNIQUE INDEX attempts_one_live ON public.attempts USING btree (cell_id) WHERE (status = 'running'::text);
CREATE INDEX bisections_by_run ON public.bisections USING btree (run_id);
CREATE INDEX cell_needs_by_need ON public.cell_needs USING btree (need_id);
CREATE UNIQUE INDEX cells_by_key ON public.cells USING btree (run_id, key) WHERE planned;
CREATE INDEX cells_by_origin ON public.cells USING btree (reused_from) WHERE (reused_from IS NOT NULL);
CREATE INDEX cells_reusable ON public.cells USING btree (fingerprint) WHERE ((status = 'passed'::text) AND (fingerprint IS NOT NULL));
CREATE INDEX cells_unfinished ON public.cells USING btree (run_id, required) WHERE (finished_at IS NULL);
CREATE INDEX deliveries_age ON public.deliveries USING btree (received_at);
CREATE INDEX findings_by_run ON public.findings USING btree (run_id);
CREATE INDEX flakes_by_repo ON public.flakes USING btree (repo_id, seen_at);
CREATE INDEX flakes_by_run ON public.flakes USING btree (run_id);
CREATE INDEX github_checks_age ON public.github_checks USING btree (written_at);
CREATE INDEX pulls_open_by_head ON public.pulls USING btree (repo_id, head) WHERE open;
CREATE INDEX ready_by_class ON public.ready USING btree (class, rank, cell_id);
CREATE INDEX ready_by_run ON public.ready USING btree (run_id);
CREATE UNIQUE INDEX repos_name ON public.repos USING btree (lower(name));
CREATE INDEX runs_by_branch ON public.runs USING btree (repo_id, branch, id);
CREATE INDEX runs_by_commit ON public.runs USING btree (repo_id, commit);
CREATE INDEX runs_by_parent ON public.runs USING btree (parent_id) WHERE (parent_id IS NOT NULL);
CREATE INDEX runs_by_pr ON public.runs USING btree (repo_id, pr, id) WHERE (pr IS NOT NULL);
CREATE INDEX runs_by_repo ON public.runs USING btree (repo_id, id);
CREATE INDEX runs_by_tree ON public.runs USING btree (repo_id, tree);
CREATE INDEX runs_unfinished ON public.runs USING btree (repo_id) WHERE (finished_at IS NULL);
CREATE INDEX runs_unreachable ON public.runs USING btree (repo_id) WHERE unreachable;
CREATE INDEX runs_unswept ON public.runs USING btree (swept, id) WHERE (swept < 2);
CREATE INDEX savings_age ON public.savings USING btree (at);
CREATE INDEX sessions_expiry ON public.sessions USING btree (expires_at);
CREATE INDEX tasks_due ON public.tasks USING btree (lane, due_at);
CREATE INDEX test_reports_by_run ON public.test_reports USING btree (run_id);
CREATE INDEX test_results_notable ON public.test_results USING btree (attempt_id, outcome) WHERE (outcome <> ALL (ARRAY['passed'::text, 'skipped'::text]));
CREATE INDEX validations_by_branch ON public.validations USING btree (repo_id, branch, id);
CREATE INDEX workarounds_by_branch ON public.workarounds USING btree (repo_id, branch);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_cell_id_fkey FOREIGN KEY (cell_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.bisections
    ADD CONSTRAINT bisections_cell_id_fkey FOREIGN KEY (cell_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.bisections
    ADD CONSTRAINT bisections_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.branches
    ADD CONSTRAINT branches_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.cell_needs
    ADD CONSTRAINT cell_needs_cell_id_fkey FOREIGN KEY (cell_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.cell_needs
    ADD CONSTRAINT cell_needs_need_id_fkey FOREIGN KEY (need_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.cells
    ADD CONSTRAINT cells_reused_from_fkey FOREIGN KEY (reused_from) REFERENCES public.runs(id);
ALTER TABLE ONLY public.cells
    ADD CONSTRAINT cells_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.findings
    ADD CONSTRAINT findings_cell_id_fkey FOREIGN KEY (cell_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.flakes
    ADD CONSTRAINT flakes_attempt_id_fkey FOREIGN KEY (attempt_id) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.github_checks
    ADD CONSTRAINT github_checks_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.github_comments
    ADD CONSTRAINT github_comments_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.github_pulls
    ADD CONSTRAINT github_pulls_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.made_commits
    ADD CONSTRAINT made_commits_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.picked
    ADD CONSTRAINT picked_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.pulls
    ADD CONSTRAINT pulls_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.pulls
    ADD CONSTRAINT pulls_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.release_boards
    ADD CONSTRAINT release_boards_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.runners
    ADD CONSTRAINT runners_token_id_fkey FOREIGN KEY (token_id) REFERENCES public.tokens(id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_parent_id_fkey FOREIGN KEY (parent_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.savings
    ADD CONSTRAINT savings_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.schedules
    ADD CONSTRAINT schedules_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.secrets
    ADD CONSTRAINT secrets_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_token_id_fkey FOREIGN KEY (token_id) REFERENCES public.tokens(id);
ALTER TABLE ONLY public.stored_pipelines
    ADD CONSTRAINT stored_pipelines_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.test_reports
    ADD CONSTRAINT test_reports_attempt_id_fkey FOREIGN KEY (attempt_id) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.validations
    ADD CONSTRAINT validations_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.validations
    ADD CONSTRAINT validations_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.waivers
    ADD CONSTRAINT waivers_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.workaround_trials
    ADD CONSTRAINT workaround_trials_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.workaround_trials
    ADD CONSTRAINT workaround_trials_workaround_id_fkey FOREIGN KEY (workaround_id) REFERENCES public.workarounds(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.workarounds
    ADD CONSTRAINT workarounds_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
