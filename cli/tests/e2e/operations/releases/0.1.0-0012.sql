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
    deploy boolean DEFAULT false NOT NULL,
    runs_always boolean DEFAULT false NOT NULL,
    guarded boolean DEFAULT false NOT NULL,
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
CREATE TABLE public.artifact_digests (
    attempt_id bigint NOT NULL,
    digests jsonb NOT NULL
);
CREATE TABLE public.attempt_kernels (
    attempt_id bigint NOT NULL,
    set_id bytea NOT NULL,
    kernels integer NOT NULL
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
    nonce bigint,
    log_end text,
    warnings text[],
    outputs jsonb,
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
    detail text NOT NULL,
    request text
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
CREATE TABLE public.caches (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    key text NOT NULL,
    scope text NOT NULL,
    pr bigint,
    workspace text,
    version text NOT NULL,
    run_id bigint NOT NULL,
    blob text NOT NULL,
    bytes bigint,
    sha256 bytea,
    used_at timestamp with time zone NOT NULL
);
ALTER TABLE public.caches ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.caches_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.cell_inputs (
    cell_id bigint NOT NULL,
    own jsonb,
    may_reuse boolean NOT NULL,
    fingerprint bytea,
    need_attempts bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    not_reused text
);
CREATE TABLE public.cell_need_groups (
    cell_id bigint NOT NULL,
    group_id bigint NOT NULL
);
CREATE TABLE public.need_groups (
    group_id bigint NOT NULL,
    need_id bigint NOT NULL
);
CREATE VIEW public.cell_needs AS
 SELECT cell_need_groups.cell_id,
    need_groups.need_id
   FROM (public.cell_need_groups
     JOIN public.need_groups USING (group_id));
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
CREATE TABLE public.failed_inputs (
    fingerprint bytea NOT NULL,
    last_attempt bigint NOT NULL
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
    written_at timestamp with time zone NOT NULL,
    unverified boolean DEFAULT false NOT NULL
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
    strikes integer DEFAULT 0 NOT NULL,
    paused_at timestamp with time zone
);
CREATE TABLE public.github_pulls (
    repo_id bigint NOT NULL,
    number bigint NOT NULL,
    digest text NOT NULL,
    head text
);
CREATE TABLE public.github_users (
    id bigint NOT NULL,
    sealed_token bytea NOT NULL,
    roles jsonb NOT NULL,
    checked_at timestamp with time zone NOT NULL,
    tried_at timestamp with time zone NOT NULL
);
CREATE TABLE public.kernel_changes (
    run_id bigint NOT NULL,
    cell_id bigint NOT NULL,
    attempt_id bigint NOT NULL,
    summary jsonb NOT NULL,
    changes jsonb NOT NULL
);
CREATE TABLE public.kernel_sets (
    id bytea NOT NULL,
    used_on date NOT NULL,
    kernels bigint[] NOT NULL
);
ALTER TABLE ONLY public.kernel_sets ALTER COLUMN kernels SET STORAGE EXTERNAL;
CREATE TABLE public.kernels (
    id bigint NOT NULL,
    used_on date NOT NULL,
    registers bigint,
    stack bigint,
    shared bigint,
    spills bigint,
    code_bytes bigint,
    arch text NOT NULL,
    name text NOT NULL,
    fingerprint text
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
CREATE TABLE public.merge_groups (
    repo_id bigint NOT NULL,
    head text NOT NULL,
    state text NOT NULL,
    run_id bigint,
    changed_at timestamp with time zone NOT NULL,
    CONSTRAINT merge_groups_state_check CHECK ((state = ANY (ARRAY['queued'::text, 'left'::text, 'returning'::text, 'gone'::text])))
);
CREATE SEQUENCE public.need_group_ids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE public.picked (
    repo_id bigint NOT NULL,
    branch text NOT NULL,
    source text NOT NULL,
    carrier text NOT NULL,
    pr bigint NOT NULL
);
CREATE TABLE public.pull_events (
    repo_id bigint NOT NULL,
    number bigint NOT NULL,
    head text NOT NULL,
    pull jsonb NOT NULL,
    updated_at timestamp with time zone NOT NULL,
    reopened_at timestamp with time zone,
    received_at timestamp with time zone NOT NULL,
    generation bigint DEFAULT 1 NOT NULL,
    applied boolean DEFAULT false NOT NULL
);
CREATE TABLE public.pulls (
    repo_id bigint NOT NULL,
    number bigint NOT NULL,
    head text NOT NULL,
    base_branch text NOT NULL,
    open boolean NOT NULL,
    run_id bigint,
    read_at timestamp with time zone NOT NULL,
    updated_at timestamp with time zone,
    readings bigint DEFAULT 0 NOT NULL,
    reopened_at timestamp with time zone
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
    added_at timestamp with time zone NOT NULL,
    tags_known boolean DEFAULT false NOT NULL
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
    inputs_version bigint DEFAULT 0 NOT NULL,
    planned_version bigint DEFAULT 0 NOT NULL,
    cut_for_draft boolean DEFAULT false NOT NULL,
    plan_facts jsonb,
    planned_title text,
    cause text,
    outage jsonb,
    explaining boolean DEFAULT false NOT NULL,
    explanation text,
    fail_fast boolean DEFAULT false NOT NULL,
    failed_fast boolean DEFAULT false NOT NULL,
    CONSTRAINT runs_check CHECK (((finished_at IS NULL) = (status = ANY (ARRAY['awaiting_approval'::text, 'running'::text])))),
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
CREATE TABLE public.tags (
    repo_id bigint NOT NULL,
    name text NOT NULL,
    commit text NOT NULL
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
    track smallint DEFAULT 1 NOT NULL,
    scheduled_at timestamp with time zone,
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
    at timestamp with time zone NOT NULL,
    scope text DEFAULT 'commit'::text NOT NULL,
    pr bigint,
    CONSTRAINT waivers_scope_check CHECK ((scope = ANY (ARRAY['pull'::text, 'group'::text, 'commit'::text])))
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
INSERT INTO public._sqlx_migrations VALUES (1, 'core', '2026-12-30 05:29:26.439641+00', true, '\x699d4b3f71782b82e2318974ea2ac6df9241d5cb16b94f299d0ed1b8950c7ad698de4c2730c0cfbc290013e1fcab83e6', 51771636);
INSERT INTO public._sqlx_migrations VALUES (2, 'github', '2026-12-30 05:29:26.491951+00', true, '\xa890fa429e5ba20266036f55c969f69e4e98ef0a65e7904a7972d106cbb3e112b575327aca4f076be16cb2bf10383823', 5644405);
INSERT INTO public._sqlx_migrations VALUES (3, 'results', '2026-12-30 05:29:26.497808+00', true, '\x028683660f96c9bbf84a10ec98e05f51fd56d30b0bcc2873247637bc6b2d8756c6981e4cc7f3673b6658947019d43626', 12420178);
INSERT INTO public._sqlx_migrations VALUES (4, 'picks', '2026-12-30 05:29:26.510526+00', true, '\x684670c168a508da3333eff6d54eba601ef6288eda05a7a2198e799e511f5e1aeca1fd462f8bf5ba20ba2ea9fc29e7e7', 4502157);
INSERT INTO public._sqlx_migrations VALUES (5, 'dashboard', '2026-12-30 05:29:26.51519+00', true, '\x813793feefa52c5a5a7e0055ca469db9a96f6f89c6e7f473743d77ec2e06ec0974c7671930dcac6d77f447b2edf8c79d', 5241421);
INSERT INTO public._sqlx_migrations VALUES (6, 'unfinished cells', '2026-12-30 05:29:26.520652+00', true, '\x1733f57f96068ae4d6c363f55f10d85caea35ae895c1801eb850a074e6040a4e7a61876679fb832561ca14b35a862e80', 1356219);
INSERT INTO public._sqlx_migrations VALUES (7, 'branch runs', '2026-12-30 05:29:26.52222+00', true, '\x331d8042f6877a1f0db364b15cafc89b59545ab340a13088aa4109ff686c420a61c4d6b37b51cbaf9c42b61abcce058d', 2112083);
INSERT INTO public._sqlx_migrations VALUES (8, 'run state', '2026-12-30 05:29:26.524443+00', true, '\xf9988070b093d8633f78089d220dc243bb7f84c50f541ef951eb52a3aaa8b57dd8a07a4b157a1a21edfd8893a6597942', 18546655);
INSERT INTO public._sqlx_migrations VALUES (9, 'evidence', '2026-12-30 05:29:26.543222+00', true, '\x55068b294a7d14fd6792161050f1311d16827f0e91c7127aeeb1c0d6b550294954a4c20421b6cba0e45e3b41ac20b43d', 425036);
INSERT INTO public._sqlx_migrations VALUES (10, 'binaries', '2026-12-30 05:29:26.543761+00', true, '\x566400e92f0a7d1cac7d8645718120b9034e562ae7545f6a8af1e9d59b33e31fc52294743bf172e47faf17941f2590fa', 17773458);
INSERT INTO public._sqlx_migrations VALUES (11, 'deploys', '2026-12-30 05:29:26.561837+00', true, '\x02fe31ec517b3dd2cea56e4f724aead3ab3b48816f182a3950577fcea842a1f29795bf115d9a1ab68d6a5e06cd4143ea', 3493519);
INSERT INTO public._sqlx_migrations VALUES (12, 'caches', '2026-12-30 05:29:26.565448+00', true, '\xe65af5538bfa79c53e17377cd1246662c2698ebde1af6bf0ed88216a762e1457c9172dd94ebe1a381d1fae8973e24f55', 6640850);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (1, 1, 1, 1, '27b33c11e4b811a264380e29f3dde92b', 'passed', NULL, 0, NULL, '[]', '12.8', 'x64', true, '{}', '2026-12-30 05:30:28.088174+00', 6, false, NULL, NULL, false, '2026-12-30 05:29:28.063064+00', '2026-12-30 05:29:28.088174+00', '2026-12-30 05:29:28.208363+00', 8711679976623198908, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (2, 2, 1, 1, 'b63840f229d58cec66679f27478f2aa3', 'passed', NULL, 0, NULL, '[]', '6.4', 'x64', true, '{}', '2026-12-30 05:30:28.250743+00', 6, false, NULL, NULL, false, '2026-12-30 05:29:28.063064+00', '2026-12-30 05:29:28.250743+00', '2026-12-30 05:29:28.289999+00', 3307907622368401259, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (3, 3, 1, 1, 'cace3f8579282c427ac0bea13bc13967', 'passed', '1 passed', 0, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-30 05:30:28.299498+00', 0, false, NULL, NULL, false, '2026-12-30 05:29:28.208363+00', '2026-12-30 05:29:28.299498+00', '2026-12-30 05:29:28.351395+00', 4637286417023597725, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (4, 4, 2, 1, '8c114f084ed61760557ae46a5298df4f', 'passed', NULL, 0, NULL, '[]', '12.8', 'x64', true, '{}', '2026-12-30 05:30:28.933203+00', 6, false, NULL, NULL, false, '2026-12-30 05:29:28.911857+00', '2026-12-30 05:29:28.933203+00', '2026-12-30 05:29:29.045274+00', 4339313313589862783, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (5, 5, 2, 1, '754213830e4725dc090d2f62cf7c1450', 'passed', NULL, 0, NULL, '[]', '6.4', 'x64', true, '{}', '2026-12-30 05:30:29.062253+00', 6, false, NULL, NULL, false, '2026-12-30 05:29:28.911857+00', '2026-12-30 05:29:29.062253+00', '2026-12-30 05:29:29.104675+00', 8609500196393816064, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (6, 6, 2, 1, '38415e2cc23b5502c25692006f9f6489', 'failed', 'ops.conv failed', 1, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-30 05:30:29.113451+00', 0, false, NULL, NULL, false, '2026-12-30 05:29:29.045274+00', '2026-12-30 05:29:29.113451+00', '2026-12-30 05:29:29.163316+00', 7768983377028615934, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (7, 9, 3, 1, 'e27fc7cff621881e8fa71c685fb14b5e', 'failed', 'ops.conv failed', 1, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-30 05:30:30.23814+00', 0, false, NULL, NULL, false, '2026-12-30 05:29:30.21066+00', '2026-12-30 05:29:30.23814+00', '2026-12-30 05:29:30.318514+00', 896335779402703265, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (8, 11, 4, 1, 'ce44b35ccb0a34348dce48183c86bbe9', 'failed', 'ops.conv failed', 1, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-30 05:30:30.551474+00', 0, false, NULL, NULL, false, '2026-12-30 05:29:30.507124+00', '2026-12-30 05:29:30.551474+00', '2026-12-30 05:29:30.615816+00', 7891123213915346611, NULL, NULL, NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (1, '2026-12-30 05:29:27.049226+00', 'admin', 1, 'repo.add', 'acme/kernels', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (2, '2026-12-30 05:29:27.318761+00', 'admin', 1, 'secret.set', 'HUB_KEY', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (3, '2026-12-30 05:29:27.393095+00', 'admin', NULL, 'token.create', 'viewer-2 (viewer)', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (4, '2026-12-30 05:29:27.411782+00', 'admin', NULL, 'token.create', 'worker-3 (worker)', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (5, '2026-12-30 05:29:29.47974+00', 'admin', 1, 'run.waive', 'run 2, commit 15bed3444fa436003257edd19f610edc75e3edd3, test/sm_90/cuda-12.8: the test is wrong', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (6, '2026-12-30 05:29:30.156526+00', 'admin', 1, 'pick.start', 'validation 1, #1 onto rel-1.0', NULL);
INSERT INTO public.branches VALUES (1, 'rel-1.0', '22a34388acf61697d78ead86454bcd6dc6a0323e');
INSERT INTO public.branches VALUES (1, 'pr-1', '15bed3444fa436003257edd19f610edc75e3edd3');
INSERT INTO public.branches VALUES (1, 'main', '83f0f147b0416aed6f94d0ba7c04ad5d7c97f206');
INSERT INTO public.cell_need_groups VALUES (3, 2);
INSERT INTO public.cell_need_groups VALUES (6, 3);
INSERT INTO public.cell_need_groups VALUES (9, 4);
INSERT INTO public.cell_need_groups VALUES (11, 5);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (1, 1, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every manual run", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\xfe8aa708ef3fec5ed22ebd0142a1780f020a0a5896382c538525e72fdf49eb7a', 7200, 'passed', NULL, NULL, 1, NULL, 0, 0, '2026-12-30 05:29:28.208363+00', false, false, false);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (2, 1, 'build/gfx90a/rocm-6.4', 1, true, 'build', 'amd', 'gfx90a', '{gfx90a}', '6.4', 0, true, '{"id": "build/gfx90a/rocm-6.4", "os": "linux", "cpu": null, "env": {"CI": "true", "USE_ASM": "0", "WEFT_JOB": "build", "WEFT_ARCH": "gfx90a", "WEFT_CELL": "build/gfx90a/rocm-6.4", "WEFT_SHARD": "1", "GPU_TARGETS": "gfx90a", "WEFT_SHARDS": "1", "WEFT_VENDOR": "amd", "WEFT_TOOLKIT": "6.4", "AMDGPU_TARGETS": "gfx90a", "PYTORCH_ROCM_ARCH": "gfx90a"}, "job": "build", "run": ["echo built"], "why": "the job runs on every manual run", "arch": "gfx90a", "gpus": 0, "archs": ["gfx90a"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "amd", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "6.4", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [{"issue": "#1", "until": null, "expect_failure": []}], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "amd", "version": "6.4"}, "container": null}', '\xd4acab3a0c958a384d4ed39f1e95e24e2452e38f35e9770f9f2ef7f5b8091722', 7200, 'passed', NULL, NULL, 2, NULL, 0, 0, '2026-12-30 05:29:28.289999+00', false, false, false);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (3, 1, 'test/sm_90/cuda-12.8', 2, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every manual run", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x4a417ccb586acc9966196e0fd2c589e137d52623d390225ce27b64c185a07dfa', 7200, 'passed', '1 passed', NULL, 3, NULL, 0, 0, '2026-12-30 05:29:28.351395+00', false, false, false);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (4, 2, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every pull request", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x2a73690d75d88b63f429f8b5e771a48b2bee5eeb6d90c473906e83e0cd97a180', 7200, 'passed', NULL, NULL, 4, NULL, 0, 0, '2026-12-30 05:29:29.045274+00', false, false, false);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (5, 2, 'build/gfx90a/rocm-6.4', 1, true, 'build', 'amd', 'gfx90a', '{gfx90a}', '6.4', 0, true, '{"id": "build/gfx90a/rocm-6.4", "os": "linux", "cpu": null, "env": {"CI": "true", "USE_ASM": "0", "WEFT_JOB": "build", "WEFT_ARCH": "gfx90a", "WEFT_CELL": "build/gfx90a/rocm-6.4", "WEFT_SHARD": "1", "GPU_TARGETS": "gfx90a", "WEFT_SHARDS": "1", "WEFT_VENDOR": "amd", "WEFT_TOOLKIT": "6.4", "AMDGPU_TARGETS": "gfx90a", "PYTORCH_ROCM_ARCH": "gfx90a"}, "job": "build", "run": ["echo built"], "why": "AMD guard: conv.cu is CUDA code", "arch": "gfx90a", "gpus": 0, "archs": ["gfx90a"], "cache": [], "guard": "amd", "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "amd", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "6.4", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [{"issue": "#1", "until": null, "expect_failure": []}], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "amd", "version": "6.4"}, "container": null}', '\x54ab718a1f53f7d709594a61b548911a087238ef27e63e0486271448311f20a0', 7200, 'passed', NULL, NULL, 5, NULL, 0, 0, '2026-12-30 05:29:29.104675+00', false, false, true);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (7, 3, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x2a73690d75d88b63f429f8b5e771a48b2bee5eeb6d90c473906e83e0cd97a180', 0, 'passed', 'reused from run 2, where it passed on the same tree, on declared hardware', NULL, 4, 2, 0, 0, '2026-12-30 05:29:30.21066+00', false, false, false);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (6, 2, 'test/sm_90/cuda-12.8', 2, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every pull request", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x5e06d044a511acbe8337d01149dd836efc8594b8ef2b94d303f0f5097b4c3651', 7200, 'waived', 'waived by admin, not tested: the test is wrong', 'new', 6, NULL, 1, 0, '2026-12-30 05:29:29.163316+00', false, false, false);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (8, 3, 'build/gfx90a/rocm-6.4', 1, true, 'build', 'amd', 'gfx90a', '{gfx90a}', '6.4', 0, true, '{"id": "build/gfx90a/rocm-6.4", "os": "linux", "cpu": null, "env": {"CI": "true", "USE_ASM": "0", "WEFT_JOB": "build", "WEFT_ARCH": "gfx90a", "WEFT_CELL": "build/gfx90a/rocm-6.4", "WEFT_SHARD": "1", "GPU_TARGETS": "gfx90a", "WEFT_SHARDS": "1", "WEFT_VENDOR": "amd", "WEFT_TOOLKIT": "6.4", "AMDGPU_TARGETS": "gfx90a", "PYTORCH_ROCM_ARCH": "gfx90a"}, "job": "build", "run": ["echo built"], "why": "AMD guard: conv.cu is CUDA code", "arch": "gfx90a", "gpus": 0, "archs": ["gfx90a"], "cache": [], "guard": "amd", "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "amd", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "6.4", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [{"issue": "#1", "until": null, "expect_failure": []}], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "amd", "version": "6.4"}, "container": null}', '\x54ab718a1f53f7d709594a61b548911a087238ef27e63e0486271448311f20a0', 0, 'passed', 'reused from run 2, where it passed on the same tree, on declared hardware', NULL, 5, 2, 0, 0, '2026-12-30 05:29:30.21066+00', false, false, true);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (9, 3, 'test/sm_90/cuda-12.8', 2, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x5e06d044a511acbe8337d01149dd836efc8594b8ef2b94d303f0f5097b4c3651', 0, 'failed', 'ops.conv failed', 'new', 7, NULL, 1, 0, '2026-12-30 05:29:30.318514+00', false, false, false);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (10, 4, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x2a73690d75d88b63f429f8b5e771a48b2bee5eeb6d90c473906e83e0cd97a180', 0, 'passed', 'reused from run 2, where it passed on the same tree, on declared hardware', NULL, 4, 2, 0, 0, '2026-12-30 05:29:30.507124+00', false, false, false);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (11, 4, 'test/sm_90/cuda-12.8', 1, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x5e06d044a511acbe8337d01149dd836efc8594b8ef2b94d303f0f5097b4c3651', 0, 'failed', 'ops.conv failed', 'new', 8, NULL, 1, 0, '2026-12-30 05:29:30.615816+00', false, false, false);
INSERT INTO public.deliveries VALUES ('54dc2176a9f3548ad3ab602a06e09bda', 'push', '2026-12-30 05:29:27.858996+00');
INSERT INTO public.deliveries VALUES ('6b2aa906c6f97d29095aaa92760c5604', 'push', '2026-12-30 05:29:28.568369+00');
INSERT INTO public.deliveries VALUES ('9ade546858abc520a16d86d66c80b31d', 'pull_request', '2026-12-30 05:29:28.605704+00');
INSERT INTO public.deliveries VALUES ('4f154dc19d05775858fcf0059fef5894', 'issue_comment', '2026-12-30 05:29:29.410186+00');
INSERT INTO public.deliveries VALUES ('4fd34867b1b171c53525815c5a1adf21', 'pull_request', '2026-12-30 05:29:29.625519+00');
INSERT INTO public.deliveries VALUES ('ec11ca01d81ecf29ec15f94062206feb', 'push', '2026-12-30 05:29:29.685537+00');
INSERT INTO public.failed_inputs VALUES ('\x5e06d044a511acbe8337d01149dd836efc8594b8ef2b94d303f0f5097b4c3651', 8);
INSERT INTO public.findings VALUES (6, 2, '{"why": "ops.conv did not fail on main at 22a3438 (run 1).", "pattern": null, "baseline": 1, "new_tests": ["ops.conv"]}');
INSERT INTO public.findings VALUES (11, 4, '{"why": "ops.conv did not fail on rel-1.0 at 22a3438 (run 1).", "pattern": null, "baseline": 1, "new_tests": ["ops.conv"]}');
INSERT INTO public.findings VALUES (9, 3, '{"why": "ops.conv did not fail on rel-1.0 at 22a3438 (run 1).", "pattern": null, "baseline": 1, "new_tests": ["ops.conv"]}');
INSERT INTO public.github_checks VALUES (1, '15bed3444fa436003257edd19f610edc75e3edd3', 'weft / sm_90', '{"id": null, "title": "test/sm_90/cuda-12.8 failed.", "milestone": "23344127f95b388f091e9535243e5a93", "conclusion": "failure", "annotations": [], "external_id": ""}', false, '2026-12-30 05:29:29.370775+00', false);
INSERT INTO public.github_checks VALUES (1, '15bed3444fa436003257edd19f610edc75e3edd3', 'weft / gfx90a', '{"id": null, "title": "Built, not run: 1 cell passed. Unproved: no job names its binaries.", "milestone": "af2e90954189cfcbdc604ac017557c66", "conclusion": "success", "annotations": [], "external_id": ""}', false, '2026-12-30 05:29:29.390006+00', false);
INSERT INTO public.github_checks VALUES (1, '15bed3444fa436003257edd19f610edc75e3edd3', 'weft', '{"id": null, "title": "2 cells passed; 1 waived, not tested.", "milestone": "39d9941bc12796e65f48b62ec85fef13", "conclusion": "success", "annotations": [], "external_id": ""}', false, '2026-12-30 05:29:29.588554+00', false);
INSERT INTO public.github_comments VALUES (1, 1, 'report', 8589934600, '51a861c7d65ca11363b77290f0365a7d');
INSERT INTO public.github_pace VALUES (0, '2026-12-30 05:29:38.740566+00', NULL, 0, NULL);
INSERT INTO public.log_chunks VALUES (1, 0, '\x6275696c740a');
INSERT INTO public.log_chunks VALUES (2, 0, '\x6275696c740a');
INSERT INTO public.log_chunks VALUES (4, 0, '\x6275696c740a');
INSERT INTO public.log_chunks VALUES (5, 0, '\x6275696c740a');
INSERT INTO public.made_commits VALUES (1, '5f933d673c4b798670121cda7eb482b030bca10e', '22a34388acf61697d78ead86454bcd6dc6a0323e', '2026-12-30 05:29:28.902145+00');
INSERT INTO public.made_commits VALUES (1, '4aa1d59949ab0bc32fea80200b5b7496b4c074ef', '22a34388acf61697d78ead86454bcd6dc6a0323e', '2026-12-30 05:29:30.449196+00');
INSERT INTO public.need_groups VALUES (2, 1);
INSERT INTO public.need_groups VALUES (3, 4);
INSERT INTO public.need_groups VALUES (4, 7);
INSERT INTO public.need_groups VALUES (5, 10);
INSERT INTO public.pulls VALUES (1, 1, '15bed3444fa436003257edd19f610edc75e3edd3', 'main', false, 2, '2026-12-30 05:29:29.666831+00', '2026-12-30 05:29:29+00', 2, NULL);
INSERT INTO public.repos OVERRIDING SYSTEM VALUE VALUES (1, 'acme/kernels', 5000000001, NULL, 'file:///nowhere/acme/kernels.git', 'main', false, true, true, '2026-12-30 05:29:27.049226+00', true);
INSERT INTO public.runners OVERRIDING SYSTEM VALUE VALUES (1, 'box', '3369d86a9a1aa4fe3988c80b8a5cf3c7', 3, '{"os": "linux", "cpu": "x64", "cpus": 2, "gpus": [{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}], "tags": ["linux", "x64"], "slots": 1, "engine": "host", "paused": null, "sandbox": true, "version": "0.1.0", "declared": true, "protocol": 1, "toolkits": [{"vendor": "nvidia", "version": "12.8"}, {"vendor": "amd", "version": "6.4"}], "containers": true, "memory_mib": 24102, "image_options": [], "max_gpus_per_job": null}', false, 0, false, '2026-12-30 05:29:27.819787+00');
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (1, 1, 'manual', NULL, NULL, 'main', '22a34388acf61697d78ead86454bcd6dc6a0323e', NULL, '22a34388acf61697d78ead86454bcd6dc6a0323e', 'f48129040bdf898ded0e024d074ec83c1c45cc56', '{}', 'Start', 'admin', false, NULL, '{"only": null, "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": null, "schedule": null, "requested": [], "queued_pull": null}', 'passed', false, false, NULL, 'All 3 cells passed, on declared GPUs.', '0.1.0', '{"code": {"hip": [], "cuda": [], "sycl": [], "build": []}, "skipped": [], "warnings": [], "guard_warning": false}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', false, 0, '2026-12-30 05:29:28.021572+00', '2026-12-30 05:29:28.021572+00', '2026-12-30 05:29:28.351395+00', 0, 0, false, '{"reads": {"draft": false, "labels": [], "recorded": true}, "shows_title": false}', 'Start', NULL, NULL, false, NULL, false, false);
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (2, 1, 'pull_request', 1, NULL, 'main', '15bed3444fa436003257edd19f610edc75e3edd3', '22a34388acf61697d78ead86454bcd6dc6a0323e', '5f933d673c4b798670121cda7eb482b030bca10e', '13e9cc5697222ec51e95103ca606c4fd957629dc', '{22a34388acf61697d78ead86454bcd6dc6a0323e}', 'Change', 'maintainer', false, NULL, '{"only": null, "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": null, "schedule": null, "requested": [], "queued_pull": null}', 'passed', false, false, NULL, '2 cells passed; 1 waived, not tested.', '0.1.0', '{"code": {"hip": [], "cuda": [{"why": "a .cu file", "path": "conv.cu"}], "sycl": [], "build": []}, "skipped": [], "warnings": [], "guard_warning": false}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', false, 0, '2026-12-30 05:29:28.667028+00', '2026-12-30 05:29:29.47974+00', '2026-12-30 05:29:29.47974+00', 0, 0, false, '{"reads": {"draft": false, "labels": [], "recorded": true}, "shows_title": false}', 'Change', NULL, NULL, false, NULL, false, false);
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (4, 1, 'bisect', NULL, 3, 'rel-1.0', '4aa1d59949ab0bc32fea80200b5b7496b4c074ef', '22a34388acf61697d78ead86454bcd6dc6a0323e', '4aa1d59949ab0bc32fea80200b5b7496b4c074ef', '13e9cc5697222ec51e95103ca606c4fd957629dc', '{22a34388acf61697d78ead86454bcd6dc6a0323e}', 'The picks of run 3 as far as #1', 'admin', false, NULL, '{"only": ["test/sm_90/cuda-12.8"], "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": "pick", "schedule": null, "requested": [], "queued_pull": null}', 'failed', false, false, NULL, 'test/sm_90/cuda-12.8 failed: ops.conv failed.', '0.1.0', '{"code": {"hip": [], "cuda": [{"why": "a .cu file", "path": "conv.cu"}], "sycl": [], "build": []}, "skipped": [{"id": "build/gfx90a/rocm-6.4", "job": "build", "why": "not among the cells asked for", "arch": "gfx90a", "gpus": 0, "kind": "not_selected", "archs": ["gfx90a"], "vendor": "amd", "toolkit": "6.4"}], "warnings": [], "guard_warning": false}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', true, 0, '2026-12-30 05:29:30.450432+00', '2026-12-30 05:29:30.450432+00', '2026-12-30 05:29:30.615816+00', 0, 0, false, '{"reads": {"draft": false, "labels": [], "recorded": true}, "shows_title": false}', 'The picks of run 3 as far as #1', NULL, NULL, false, 'New in this change: test/sm_90/cuda-12.8 fails (ops.conv).', false, false);
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (3, 1, 'pick', NULL, NULL, 'rel-1.0', '4aa1d59949ab0bc32fea80200b5b7496b4c074ef', '22a34388acf61697d78ead86454bcd6dc6a0323e', '4aa1d59949ab0bc32fea80200b5b7496b4c074ef', '13e9cc5697222ec51e95103ca606c4fd957629dc', '{22a34388acf61697d78ead86454bcd6dc6a0323e}', 'Cherry-pick #1 onto rel-1.0', 'admin', false, NULL, '{"only": null, "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": null, "schedule": null, "requested": [], "queued_pull": null}', 'failed', false, false, NULL, 'test/sm_90/cuda-12.8 failed: ops.conv failed.', '0.1.0', '{"code": {"hip": [], "cuda": [{"why": "a .cu file", "path": "conv.cu"}], "sycl": [], "build": []}, "skipped": [], "warnings": [], "guard_warning": false}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', true, 0, '2026-12-30 05:29:30.156526+00', '2026-12-30 05:29:30.156526+00', '2026-12-30 05:29:30.318514+00', 0, 0, false, '{"reads": {"draft": false, "labels": [], "recorded": true}, "shows_title": false}', 'Cherry-pick #1 onto rel-1.0', NULL, NULL, false, 'New in this change: test/sm_90/cuda-12.8 fails (ops.conv).', false, false);
INSERT INTO public.secrets VALUES (1, 'HUB_KEY', '\xcb3120b190b3df3963ba950c90571b0aac506f25d4e5d6b1bfe78c5634d62350b64d82290b2fd5b251', '2026-12-30 05:29:27.318761+00');
INSERT INTO public.settings VALUES ('signing_key', '\x666ee2a569e694ae1d0facc7afdc172adec825083ed3284124c0c014c55507ce');
INSERT INTO public.settings VALUES ('database_identity', '\x313739383630383536362e333039333233203136353139');
INSERT INTO public.tasks VALUES ('github upkeep', 'upkeep', NULL, '{"job": "upkeep", "task": "github"}', 1, '2026-12-30 05:29:26.845402+00', '2026-12-30 05:34:27.022543+00', NULL, NULL, 0, NULL, 1, '2026-12-30 05:29:27.030167+00');
INSERT INTO public.tasks VALUES ('watch database', 'upkeep', NULL, '{"job": "watch_database", "task": "github"}', 1, '2026-12-30 05:29:26.842589+00', '2026-12-30 05:29:42.045743+00', NULL, NULL, 0, NULL, 1, '2026-12-30 05:29:27.04576+00');
INSERT INTO public.tasks VALUES ('retention', 'upkeep', NULL, '{"task": "retention"}', 1, '2026-12-30 05:29:26.837204+00', '2026-12-30 06:29:26.953622+00', NULL, NULL, 0, NULL, 1, '2026-12-30 05:29:27.046982+00');
INSERT INTO public.tasks VALUES ('tidy 1', 'upkeep', 1, '{"repo": 1, "task": "tidy_mirror"}', 1, '2026-12-30 05:29:27.049226+00', '2026-12-30 11:29:27.049227+00', NULL, NULL, 0, NULL, 1, '2026-12-30 05:29:27.049226+00');
INSERT INTO public.tasks VALUES ('reconcile 1', 'upkeep', 1, '{"repo": 1, "task": "reconcile"}', 1, '2026-12-30 05:29:27.049226+00', '2026-12-30 05:34:27.345278+00', NULL, NULL, 0, NULL, 1, '2026-12-30 05:29:27.345297+00');
INSERT INTO public.tasks VALUES ('archs 1 15bed3444fa436003257edd19f610edc75e3edd3', 'outbox', 1, '{"job": "archs", "repo": 1, "task": "github", "commit": "15bed3444fa436003257edd19f610edc75e3edd3"}', 2, '2026-12-30 05:29:29.589267+00', '2026-12-30 05:29:31.837065+00', NULL, NULL, 0, NULL, 1, '2026-12-30 05:29:30.837105+00');
INSERT INTO public.test_reports VALUES (3, 1, 1, 0, 0, 0, 0);
INSERT INTO public.test_reports VALUES (6, 2, 0, 1, 0, 0, 0);
INSERT INTO public.test_reports VALUES (7, 3, 0, 1, 0, 0, 0);
INSERT INTO public.test_reports VALUES (8, 4, 0, 1, 0, 0, 0);
INSERT INTO public.test_results VALUES (3, 5103401482358908382, NULL, 'passed', NULL);
INSERT INTO public.test_results VALUES (6, 5103401482358908382, NULL, 'failed', 'wrong');
INSERT INTO public.test_results VALUES (7, 5103401482358908382, NULL, 'failed', 'wrong');
INSERT INTO public.test_results VALUES (8, 5103401482358908382, NULL, 'failed', 'wrong');
INSERT INTO public.tests VALUES (5103401482358908382, 1, 'ops.conv');
INSERT INTO public.tokens OVERRIDING SYSTEM VALUE VALUES (1, 'admin', '\xcaadf9bb500e19ec756eb7644a7d600cb635d6442e0cb31fa334163050940966', 'admin', false, true, '2026-12-30 05:29:26.816295+00', NULL);
INSERT INTO public.tokens OVERRIDING SYSTEM VALUE VALUES (2, 'viewer-2', '\x56a4f32cb36ea191ae0fd5d9228cc0f0c376ab52a321e20c3007411a08b7215a', 'viewer', false, false, '2026-12-30 05:29:27.393095+00', NULL);
INSERT INTO public.tokens OVERRIDING SYSTEM VALUE VALUES (3, 'worker-3', '\xf8785989efc3459e07fb9e8c55621443a23a49c511ae5eaee44a73b55925e4dd', 'worker', false, false, '2026-12-30 05:29:27.411782+00', NULL);
INSERT INTO public.validations OVERRIDING SYSTEM VALUE VALUES (1, 1, 'rel-1.0', 3, '4aa1d59949ab0bc32fea80200b5b7496b4c074ef', '[{"adds": {"pr": 1, "commit": "83f0f147b0416aed6f94d0ba7c04ad5d7c97f206", "subject": "Change (#1)"}, "commit": "4aa1d59949ab0bc32fea80200b5b7496b4c074ef"}]', NULL, false, NULL, '{"id": 1, "run": 3, "base": "22a34388acf61697d78ead86454bcd6dc6a0323e", "from": "main", "head": null, "onto": "rel-1.0", "repo": "acme/kernels", "tree": "13e9cc5697222ec51e95103ca606c4fd957629dc", "actor": "admin", "flaky": [], "picks": [{"pr": 1, "why": "", "commit": "83f0f147b0416aed6f94d0ba7c04ad5d7c97f206", "status": "applied", "commits": ["83f0f147b0416aed6f94d0ba7c04ad5d7c97f206"], "subject": "Change (#1)", "conflicts": [], "follow_ups": [], "prerequisites": []}], "beyond": null, "kernels": [], "problem": null, "summary": "#1 breaks test/sm_90/cuda-12.8.", "verdict": "regression", "declared": true, "finished": true, "untested": [], "warnings": [], "created_at": "2026-12-30T05:29:30.156526001Z", "preexisting": [], "regressions": [{"why": "it passes before #1, and fails once #1 is picked", "cell": "test/sm_90/cuda-12.8", "tests": ["ops.conv"], "culprit": {"pr": 1, "commit": "83f0f147b0416aed6f94d0ba7c04ad5d7c97f206", "subject": "Change (#1)"}}], "further_runs": [4], "inconclusive": [], "pull_request": null}', '2026-12-30 05:29:30.318514+00');
INSERT INTO public.waivers OVERRIDING SYSTEM VALUE VALUES (1, 1, 'main', '15bed3444fa436003257edd19f610edc75e3edd3', 'test/sm_90/cuda-12.8', 'admin', 'the test is wrong', '2026-12-30 05:29:29.47974+00', 'pull', 1);
INSERT INTO public.workarounds OVERRIDING SYSTEM VALUE VALUES (1, 1, 'main', '#1', 'gfx90a', '2026-12-30 05:29:25+00', NULL);
SELECT pg_catalog.setval('public.attempts_id_seq', 8, true);
SELECT pg_catalog.setval('public.audit_log_id_seq', 6, true);
SELECT pg_catalog.setval('public.caches_id_seq', 1, false);
SELECT pg_catalog.setval('public.cells_id_seq', 11, true);
SELECT pg_catalog.setval('public.need_group_ids', 5, true);
SELECT pg_catalog.setval('public.repos_id_seq', 1, true);
SELECT pg_catalog.setval('public.runners_id_seq', 1, true);
SELECT pg_catalog.setval('public.runs_id_seq', 4, true);
SELECT pg_catalog.setval('public.tokens_id_seq', 3, true);
SELECT pg_catalog.setval('public.validations_id_seq', 1, true);
SELECT pg_catalog.setval('public.waivers_id_seq', 1, true);
SELECT pg_catalog.setval('public.workarounds_id_seq', 1, true);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.artifact_digests
    ADD CONSTRAINT artifact_digests_pkey PRIMARY KEY (attempt_id);
ALTER TABLE ONLY public.attempt_kernels
    ADD CONSTRAINT attempt_kernels_pkey PRIMARY KEY (attempt_id);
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
ALTER TABLE ONLY public.caches
    ADD CONSTRAINT caches_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.cell_inputs
    ADD CONSTRAINT cell_inputs_pkey PRIMARY KEY (cell_id);
ALTER TABLE ONLY public.cell_need_groups
    ADD CONSTRAINT cell_need_groups_pkey PRIMARY KEY (cell_id, group_id);
ALTER TABLE ONLY public.cells
    ADD CONSTRAINT cells_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.failed_inputs
    ADD CONSTRAINT failed_inputs_pkey PRIMARY KEY (fingerprint);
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
ALTER TABLE ONLY public.kernel_changes
    ADD CONSTRAINT kernel_changes_pkey PRIMARY KEY (run_id, cell_id);
ALTER TABLE ONLY public.kernel_sets
    ADD CONSTRAINT kernel_sets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.kernels
    ADD CONSTRAINT kernels_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.log_chunks
    ADD CONSTRAINT log_chunks_pkey PRIMARY KEY (attempt_id, start);
ALTER TABLE ONLY public.made_commits
    ADD CONSTRAINT made_commits_pkey PRIMARY KEY (repo_id, commit);
ALTER TABLE ONLY public.merge_groups
    ADD CONSTRAINT merge_groups_pkey PRIMARY KEY (repo_id, head);
ALTER TABLE ONLY public.need_groups
    ADD CONSTRAINT need_groups_pkey PRIMARY KEY (group_id, need_id);
ALTER TABLE ONLY public.picked
    ADD CONSTRAINT picked_pkey PRIMARY KEY (repo_id, branch, source, carrier);
ALTER TABLE ONLY public.pull_events
    ADD CONSTRAINT pull_events_pkey PRIMARY KEY (repo_id, number);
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
ALTER TABLE public.runs
    ADD CONSTRAINT runs_event_check CHECK ((event = ANY (ARRAY['pull_request'::text, 'merge_group'::text, 'push'::text, 'pick'::text, 'manual'::text, 'schedule'::text, 'baseline'::text, 'bisect'::text, 'tag'::text]))) NOT VALID;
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
ALTER TABLE ONLY public.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (repo_id, name);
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
ALTER TABLE ONLY public.workaround_trials
    ADD CONSTRAINT workaround_trials_pkey PRIMARY KEY (workaround_id, cell);
ALTER TABLE ONLY public.workarounds
    ADD CONSTRAINT workarounds_pkey PRIMARY KEY (id);
CREATE INDEX attempts_by_run ON public.attempts USING btree (run_id);
CREATE INDEX attempts_failed ON public.attempts USING btree (run_id) WHERE (status = ANY (ARRAY['failed'::text, 'timed_out'::text]));
CREATE INDEX attempts_gpu_time ON public.attempts USING btree (finished_at) WHERE (gpus <> '[]'::jsonb);
CREATE UNIQUE INDEX attempts_one_live ON public.attempts USING btree (cell_id) WHERE (status = 'running'::text);
CREATE UNIQUE INDEX audit_log_once ON public.audit_log USING btree (request) WHERE (request IS NOT NULL);
CREATE INDEX bisections_by_run ON public.bisections USING btree (run_id);
CREATE INDEX branch_runs_by_branch ON public.runs USING btree (repo_id, branch, id) WHERE (event = ANY (ARRAY['push'::text, 'manual'::text, 'schedule'::text]));
CREATE INDEX branch_runs_by_repo ON public.runs USING btree (repo_id, id) WHERE (event = ANY (ARRAY['push'::text, 'manual'::text, 'schedule'::text]));
CREATE INDEX caches_by_key ON public.caches USING btree (repo_id, key, scope);
CREATE INDEX cell_inputs_by_fingerprint ON public.cell_inputs USING btree (fingerprint) WHERE (fingerprint IS NOT NULL);
CREATE INDEX cell_need_groups_by_group ON public.cell_need_groups USING btree (group_id);
CREATE UNIQUE INDEX cells_by_key ON public.cells USING btree (run_id, key) WHERE planned;
CREATE INDEX cells_by_origin ON public.cells USING btree (reused_from) WHERE (reused_from IS NOT NULL);
CREATE INDEX cells_deploys ON public.cells USING btree (finished_at) WHERE deploy;
CREATE INDEX cells_reusable ON public.cells USING btree (fingerprint) WHERE ((status = 'passed'::text) AND (fingerprint IS NOT NULL));
CREATE INDEX cells_unfinished_by_id ON public.cells USING btree (run_id, required, id) WHERE (finished_at IS NULL);
CREATE INDEX deliveries_age ON public.deliveries USING btree (received_at);
CREATE INDEX findings_by_run ON public.findings USING btree (run_id);
CREATE INDEX flakes_by_repo ON public.flakes USING btree (repo_id, seen_at);
CREATE INDEX flakes_by_run ON public.flakes USING btree (run_id);
CREATE INDEX github_checks_age ON public.github_checks USING btree (written_at);
CREATE INDEX github_pulls_by_head ON public.github_pulls USING btree (repo_id, head);
CREATE INDEX made_commits_by_base ON public.made_commits USING btree (repo_id, base);
CREATE INDEX merge_groups_present ON public.merge_groups USING btree (repo_id) WHERE (state <> 'gone'::text);
CREATE INDEX need_groups_by_need ON public.need_groups USING btree (need_id);
CREATE INDEX pulls_by_run ON public.pulls USING btree (run_id);
CREATE INDEX pulls_open_by_head ON public.pulls USING btree (repo_id, head) WHERE open;
CREATE INDEX ready_by_class ON public.ready USING btree (class, rank, cell_id);
CREATE INDEX ready_by_run ON public.ready USING btree (run_id);
CREATE UNIQUE INDEX repos_name ON public.repos USING btree (lower(name));
CREATE INDEX runs_by_branch ON public.runs USING btree (repo_id, branch, id);
CREATE INDEX runs_by_commit ON public.runs USING btree (repo_id, commit);
CREATE INDEX runs_by_parent ON public.runs USING btree (parent_id) WHERE (parent_id IS NOT NULL);
CREATE INDEX runs_by_pr ON public.runs USING btree (repo_id, pr, id) WHERE (pr IS NOT NULL);
CREATE INDEX runs_by_repo ON public.runs USING btree (repo_id, id);
CREATE INDEX runs_by_tested ON public.runs USING btree (repo_id, tested);
CREATE INDEX runs_by_tree ON public.runs USING btree (repo_id, tree);
CREATE INDEX runs_outdated ON public.runs USING btree (repo_id) WHERE ((inputs_version <> planned_version) AND (plan IS NOT NULL) AND (NOT superseded));
CREATE INDEX runs_unfinished ON public.runs USING btree (repo_id) WHERE (finished_at IS NULL);
CREATE INDEX runs_unreachable ON public.runs USING btree (repo_id) WHERE unreachable;
CREATE INDEX runs_unswept ON public.runs USING btree (swept, id) WHERE (swept < 2);
CREATE INDEX savings_age ON public.savings USING btree (at);
CREATE INDEX sessions_expiry ON public.sessions USING btree (expires_at);
CREATE INDEX tasks_by_track ON public.tasks USING btree (lane, track, due_at);
CREATE INDEX tasks_due ON public.tasks USING btree (lane, due_at);
CREATE INDEX test_reports_by_run ON public.test_reports USING btree (run_id);
CREATE INDEX test_results_notable ON public.test_results USING btree (attempt_id, outcome) WHERE (outcome <> ALL (ARRAY['passed'::text, 'skipped'::text]));
CREATE INDEX validations_by_branch ON public.validations USING btree (repo_id, branch, id);
CREATE UNIQUE INDEX waivers_once ON public.waivers USING btree (repo_id, commit, branch, cell, scope, COALESCE(pr, (0)::bigint));
CREATE INDEX workarounds_by_branch ON public.workarounds USING btree (repo_id, branch);
ALTER TABLE ONLY public.artifact_digests
    ADD CONSTRAINT artifact_digests_attempt_id_fkey FOREIGN KEY (attempt_id) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.attempt_kernels
    ADD CONSTRAINT attempt_kernels_attempt_id_fkey FOREIGN KEY (attempt_id) REFERENCES public.attempts(id);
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
ALTER TABLE ONLY public.caches
    ADD CONSTRAINT caches_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.cell_inputs
    ADD CONSTRAINT cell_inputs_cell_id_fkey FOREIGN KEY (cell_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.cell_need_groups
    ADD CONSTRAINT cell_need_groups_cell_id_fkey FOREIGN KEY (cell_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.need_groups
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
ALTER TABLE ONLY public.kernel_changes
    ADD CONSTRAINT kernel_changes_cell_id_fkey FOREIGN KEY (cell_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.kernel_changes
    ADD CONSTRAINT kernel_changes_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.made_commits
    ADD CONSTRAINT made_commits_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.merge_groups
    ADD CONSTRAINT merge_groups_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.merge_groups
    ADD CONSTRAINT merge_groups_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.picked
    ADD CONSTRAINT picked_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.pull_events
    ADD CONSTRAINT pull_events_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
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
ALTER TABLE ONLY public.tags
    ADD CONSTRAINT tags_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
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
