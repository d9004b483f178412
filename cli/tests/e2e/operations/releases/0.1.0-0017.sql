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
    expected_secs double precision,
    chain_secs double precision DEFAULT 0 NOT NULL,
    CONSTRAINT cells_check CHECK (((finished_at IS NULL) = (status = ANY (ARRAY['waiting'::text, 'queued'::text, 'running'::text]))))
)
WITH (fillfactor='80');
CREATE FUNCTION public.cell_tally(run bigint) RETURNS jsonb
    LANGUAGE sql STABLE
    RETURN (SELECT COALESCE(jsonb_agg(jsonb_build_array(counted.required, counted.status, counted.number)), '[]'::jsonb) AS "coalesce" FROM (SELECT cells.required, cells.status, count(*) AS number FROM public.cells WHERE ((cells.run_id = cell_tally.run) AND cells.planned) GROUP BY cells.required, cells.status) counted);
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
CREATE TABLE public.deals (
    id bigint NOT NULL,
    run_id bigint NOT NULL,
    repo_id bigint NOT NULL,
    job text NOT NULL,
    arch text,
    cell text NOT NULL,
    digest text NOT NULL,
    shards integer NOT NULL,
    shares jsonb
);
CREATE TABLE public.shares (
    attempt_id bigint NOT NULL,
    deal_id bigint NOT NULL,
    items text[] NOT NULL,
    kept_from bigint,
    failed_before text[] NOT NULL,
    results jsonb,
    to_retry text[] DEFAULT '{}'::text[] NOT NULL
);
CREATE FUNCTION public.is_passed_deal(deal bigint) RETURNS boolean
    LANGUAGE sql STABLE
    RETURN (SELECT (count(DISTINCT a.cell_id) >= (SELECT deals.shards FROM public.deals WHERE (deals.id = is_passed_deal.deal))) FROM (public.shares s JOIN public.attempts a ON ((a.id = s.attempt_id))) WHERE ((s.deal_id = is_passed_deal.deal) AND (a.status = 'passed'::text)));
CREATE TABLE public.quarantines (
    id bigint NOT NULL,
    repo_id bigint NOT NULL,
    test text NOT NULL,
    cells text NOT NULL,
    reason text NOT NULL,
    until date NOT NULL,
    added_by text NOT NULL,
    added_at timestamp with time zone NOT NULL,
    removed_at timestamp with time zone
);
CREATE FUNCTION public.quarantines_of_run(run bigint, at timestamp with time zone) RETURNS SETOF public.quarantines
    LANGUAGE sql STABLE
    AS $$
    select q.* from runs r left join runs parent on parent.id = r.parent_id join quarantines q on q.repo_id = r.repo_id
    where r.id = run and q.until >= (coalesce(parent.created_at, at) at time zone 'UTC')::date
        and case when parent.id is null then q.removed_at is null
            else q.added_at <= parent.created_at and coalesce(q.removed_at > parent.created_at, true) end
$$;
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.accepted_picks (
    repo_id bigint NOT NULL,
    branch text NOT NULL,
    source text NOT NULL,
    revert text NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    at timestamp with time zone NOT NULL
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
CREATE TABLE public.benchmark_reports (
    cell_id bigint NOT NULL,
    run_id bigint NOT NULL,
    attempt_id bigint NOT NULL,
    suspects jsonb NOT NULL,
    report jsonb NOT NULL,
    is_open boolean NOT NULL
);
CREATE TABLE public.benchmark_rounds (
    attempt_id bigint NOT NULL,
    compared_with bigint NOT NULL,
    base text NOT NULL,
    rounds jsonb NOT NULL
);
CREATE TABLE public.benchmark_values (
    attempt_id bigint NOT NULL,
    value double precision NOT NULL,
    name text NOT NULL,
    unit text NOT NULL,
    direction text NOT NULL,
    CONSTRAINT benchmark_values_direction_check CHECK ((direction = ANY (ARRAY['lower'::text, 'higher'::text])))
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
CREATE TABLE public.branch_cells (
    repo_id bigint NOT NULL,
    branch text NOT NULL,
    cell text NOT NULL,
    state jsonb NOT NULL
);
CREATE TABLE public.branches (
    repo_id bigint NOT NULL,
    name text NOT NULL,
    commit text NOT NULL,
    moved_after_run bigint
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
CREATE TABLE public.cell_times (
    repo_id bigint NOT NULL,
    cell text NOT NULL,
    job text NOT NULL,
    secs double precision NOT NULL,
    seen_at timestamp with time zone NOT NULL
);
ALTER TABLE public.cells ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.cells_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.conditions (
    event text NOT NULL,
    subject text NOT NULL,
    since timestamp with time zone NOT NULL,
    announced boolean NOT NULL,
    detail jsonb NOT NULL
);
CREATE TABLE public.culprits (
    run_id bigint NOT NULL,
    commit text NOT NULL,
    pr bigint NOT NULL
);
ALTER TABLE public.deals ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.deals_id_seq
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
CREATE TABLE public.ended_waits (
    id bigint NOT NULL,
    arch text NOT NULL,
    ended_at timestamp with time zone NOT NULL,
    cells bigint NOT NULL,
    total_secs double precision NOT NULL,
    longest_secs double precision NOT NULL
);
ALTER TABLE public.ended_waits ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.ended_waits_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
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
    unverified boolean DEFAULT false NOT NULL,
    of_branch boolean DEFAULT false NOT NULL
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
    private boolean NOT NULL,
    activity text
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
CREATE TABLE public.github_replies (
    credential text NOT NULL,
    uri text NOT NULL,
    etag text NOT NULL,
    link text,
    body bytea NOT NULL,
    used_at timestamp with time zone NOT NULL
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
CREATE TABLE public.notices (
    id bigint NOT NULL,
    receiver_id bigint NOT NULL,
    notice jsonb NOT NULL,
    created_at timestamp with time zone NOT NULL
);
ALTER TABLE public.notices ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.notices_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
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
CREATE TABLE public.quarantine_uses (
    attempt_id bigint NOT NULL,
    quarantine_id bigint NOT NULL
);
ALTER TABLE public.quarantines ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.quarantines_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.ready (
    cell_id bigint NOT NULL,
    run_id bigint NOT NULL,
    class bigint NOT NULL,
    requirement jsonb NOT NULL,
    rank timestamp with time zone NOT NULL,
    since timestamp with time zone NOT NULL,
    avoid_runner bigint,
    expected_secs double precision,
    chain_secs double precision DEFAULT 0 NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');
CREATE TABLE public.receivers (
    id bigint NOT NULL,
    sealed bytea NOT NULL,
    host text NOT NULL,
    events text[] NOT NULL,
    repo_id bigint,
    created_at timestamp with time zone NOT NULL,
    delivered_at timestamp with time zone,
    problem text
);
ALTER TABLE public.receivers ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.receivers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.release_boards (
    repo_id bigint NOT NULL,
    branch text NOT NULL,
    board jsonb NOT NULL,
    made_at timestamp with time zone NOT NULL,
    known_tips text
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
    tags_known boolean DEFAULT false NOT NULL,
    quiet boolean DEFAULT false NOT NULL,
    auto_approve jsonb DEFAULT '[]'::jsonb NOT NULL,
    has_pipeline boolean DEFAULT true NOT NULL,
    dormant boolean DEFAULT false NOT NULL,
    private_on_forge boolean,
    polled_at timestamp with time zone,
    failed_polls integer DEFAULT 0 NOT NULL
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
    head_branch text,
    idle interval DEFAULT '00:00:00'::interval NOT NULL,
    front_rank timestamp with time zone,
    pipeline_is_stored boolean DEFAULT false NOT NULL,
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
CREATE TABLE public.tag_records (
    repo_id bigint NOT NULL,
    tag text NOT NULL,
    commit text NOT NULL,
    board jsonb NOT NULL,
    sizes jsonb NOT NULL,
    recorded_at timestamp with time zone NOT NULL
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
    judged_end timestamp with time zone,
    group_id bigint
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
    deal_id bigint,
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
    needed boolean,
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
INSERT INTO public._sqlx_migrations VALUES (1, 'core', '2026-12-31 06:05:20.764463+00', true, '\x699d4b3f71782b82e2318974ea2ac6df9241d5cb16b94f299d0ed1b8950c7ad698de4c2730c0cfbc290013e1fcab83e6', 118638898);
INSERT INTO public._sqlx_migrations VALUES (2, 'github', '2026-12-31 06:05:20.88468+00', true, '\xa890fa429e5ba20266036f55c969f69e4e98ef0a65e7904a7972d106cbb3e112b575327aca4f076be16cb2bf10383823', 12859781);
INSERT INTO public._sqlx_migrations VALUES (3, 'results', '2026-12-31 06:05:20.899986+00', true, '\x028683660f96c9bbf84a10ec98e05f51fd56d30b0bcc2873247637bc6b2d8756c6981e4cc7f3673b6658947019d43626', 47262552);
INSERT INTO public._sqlx_migrations VALUES (4, 'picks', '2026-12-31 06:05:20.946173+00', true, '\x684670c168a508da3333eff6d54eba601ef6288eda05a7a2198e799e511f5e1aeca1fd462f8bf5ba20ba2ea9fc29e7e7', 23286882);
INSERT INTO public._sqlx_migrations VALUES (5, 'dashboard', '2026-12-31 06:05:20.969943+00', true, '\x813793feefa52c5a5a7e0055ca469db9a96f6f89c6e7f473743d77ec2e06ec0974c7671930dcac6d77f447b2edf8c79d', 9153192);
INSERT INTO public._sqlx_migrations VALUES (6, 'unfinished cells', '2026-12-31 06:05:20.980196+00', true, '\x1733f57f96068ae4d6c363f55f10d85caea35ae895c1801eb850a074e6040a4e7a61876679fb832561ca14b35a862e80', 5373725);
INSERT INTO public._sqlx_migrations VALUES (7, 'branch runs', '2026-12-31 06:05:20.99033+00', true, '\x331d8042f6877a1f0db364b15cafc89b59545ab340a13088aa4109ff686c420a61c4d6b37b51cbaf9c42b61abcce058d', 7263553);
INSERT INTO public._sqlx_migrations VALUES (8, 'run state', '2026-12-31 06:05:20.999726+00', true, '\xf9988070b093d8633f78089d220dc243bb7f84c50f541ef951eb52a3aaa8b57dd8a07a4b157a1a21edfd8893a6597942', 61769298);
INSERT INTO public._sqlx_migrations VALUES (9, 'evidence', '2026-12-31 06:05:21.062349+00', true, '\x55068b294a7d14fd6792161050f1311d16827f0e91c7127aeeb1c0d6b550294954a4c20421b6cba0e45e3b41ac20b43d', 1223494);
INSERT INTO public._sqlx_migrations VALUES (10, 'binaries', '2026-12-31 06:05:21.063779+00', true, '\x566400e92f0a7d1cac7d8645718120b9034e562ae7545f6a8af1e9d59b33e31fc52294743bf172e47faf17941f2590fa', 24428384);
INSERT INTO public._sqlx_migrations VALUES (11, 'deploys', '2026-12-31 06:05:21.089376+00', true, '\x02fe31ec517b3dd2cea56e4f724aead3ab3b48816f182a3950577fcea842a1f29795bf115d9a1ab68d6a5e06cd4143ea', 10364869);
INSERT INTO public._sqlx_migrations VALUES (12, 'caches', '2026-12-31 06:05:21.100194+00', true, '\xe65af5538bfa79c53e17377cd1246662c2698ebde1af6bf0ed88216a762e1457c9172dd94ebe1a381d1fae8973e24f55', 8408211);
INSERT INTO public._sqlx_migrations VALUES (13, 'public', '2026-12-31 06:05:21.111975+00', true, '\x5300f2c36a57ed62e294b674370d412535ecc87ef1ca1145db636243c03ad12f70a5a7b1bb143de0d1bf12bf2dd33f54', 33862996);
INSERT INTO public._sqlx_migrations VALUES (14, 'releases', '2026-12-31 06:05:21.142982+00', true, '\x5e99a5954a6dc35769bcf6e93db226af860a52a955306101d4a54e8c0cd8e764f91ebb09395c4a5574f3ccfbbe4804ed', 19535657);
INSERT INTO public._sqlx_migrations VALUES (15, 'finding runs', '2026-12-31 06:05:21.162714+00', true, '\x14c96b74e68dce905e25aee9280ac7094bc8f61a2cda436c1f50e7daa65564cc72ad0fb55d5ee423f81533e25976d4da', 5484751);
INSERT INTO public._sqlx_migrations VALUES (16, 'shorter waits', '2026-12-31 06:05:21.168397+00', true, '\xd34d1109e5e63b93555d07d53f8de46c3718baad1ae7c22e903689c372f1209501fac6899ace3d922bb07b22563fa455', 28240761);
INSERT INTO public._sqlx_migrations VALUES (17, 'benchmarks', '2026-12-31 06:05:21.197072+00', true, '\xd5b1e7db56c201e27a72924e7954c65e7a59fafadbdf11f3f83ce06987301994cc2ee50925840e161d4d3283fccb1c94', 34647637);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (1, 1, 1, 1, '9d4f57ca31728afbed35947d0f99de82', 'passed', NULL, 0, NULL, '[]', '12.8', 'x64', true, '{}', '2026-12-31 06:06:26.516987+00', 6, false, NULL, NULL, false, '2026-12-31 06:05:26.234102+00', '2026-12-31 06:05:26.516987+00', '2026-12-31 06:05:26.968599+00', 1082441045127024153, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (2, 2, 1, 1, 'c8f08fb8c13f1394e9e88ed0b2280fe3', 'passed', NULL, 0, NULL, '[]', '6.4', 'x64', true, '{}', '2026-12-31 06:06:27.110124+00', 6, false, NULL, NULL, false, '2026-12-31 06:05:26.234102+00', '2026-12-31 06:05:27.110124+00', '2026-12-31 06:05:27.33429+00', 5447288637536226023, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (3, 3, 1, 1, '01f8bd9f0de443d93ed724650cdbe235', 'passed', '1 passed', 0, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-31 06:06:27.394419+00', 0, false, NULL, NULL, false, '2026-12-31 06:05:26.968599+00', '2026-12-31 06:05:27.394419+00', '2026-12-31 06:05:27.647952+00', 5512032725657301143, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (4, 4, 2, 1, '0dd53152aec56285d5b6e3d853d4b7ac', 'passed', NULL, 0, NULL, '[]', '12.8', 'x64', true, '{}', '2026-12-31 06:06:29.590712+00', 6, false, NULL, NULL, false, '2026-12-31 06:05:29.49448+00', '2026-12-31 06:05:29.590712+00', '2026-12-31 06:05:29.89965+00', 4042745093438422425, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (5, 6, 2, 1, '37887c01d93372cc99dba7ab1fc2d008', 'failed', 'ops.conv failed', 1, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-31 06:06:29.965368+00', 0, false, NULL, NULL, false, '2026-12-31 06:05:29.89965+00', '2026-12-31 06:05:29.965368+00', '2026-12-31 06:05:30.164264+00', 2576820351362881627, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (6, 5, 2, 1, '2632abe9dd50facb321bccae4e8d605c', 'passed', NULL, 0, NULL, '[]', '6.4', 'x64', true, '{}', '2026-12-31 06:06:30.268557+00', 6, false, NULL, NULL, false, '2026-12-31 06:05:29.49448+00', '2026-12-31 06:05:30.268557+00', '2026-12-31 06:05:30.664195+00', 2535334671423198889, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (7, 9, 3, 1, '9e4a992679b3647b857ee348737a26e0', 'failed', 'ops.conv failed', 1, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-31 06:06:35.138795+00', 0, false, NULL, NULL, false, '2026-12-31 06:05:34.945011+00', '2026-12-31 06:05:35.138795+00', '2026-12-31 06:05:35.576575+00', 2900269642031203126, NULL, NULL, NULL);
INSERT INTO public.attempts OVERRIDING SYSTEM VALUE VALUES (8, 11, 4, 1, '937c54f5fb9c6642feef68c25788c4a0', 'failed', 'ops.conv failed', 1, NULL, '[{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}]', '12.8', 'x64', true, '{}', '2026-12-31 06:06:36.961785+00', 0, false, NULL, NULL, false, '2026-12-31 06:05:36.790418+00', '2026-12-31 06:05:36.961785+00', '2026-12-31 06:05:37.228288+00', 1046509334143958103, NULL, NULL, NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (1, '2026-12-31 06:05:22.852749+00', 'admin', 1, 'repo.add', 'acme/kernels', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (2, '2026-12-31 06:05:24.092588+00', 'admin', 1, 'secret.set', 'HUB_KEY', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (3, '2026-12-31 06:05:24.326537+00', 'admin', NULL, 'token.create', 'viewer-2 (viewer)', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (4, '2026-12-31 06:05:24.36648+00', 'admin', NULL, 'token.create', 'worker-3 (worker)', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (5, '2026-12-31 06:05:25.888513+00', 'admin', 1, 'run.start', 'run 1, main at 558dba8d06ae7f882763e37dcba6acfa4de7c8c4', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (6, '2026-12-31 06:05:31.536134+00', 'admin', 1, 'run.waive', 'run 2, commit 22606f167714b3455901e2898a323ef524244332, test/sm_90/cuda-12.8: the test is wrong', NULL);
INSERT INTO public.audit_log OVERRIDING SYSTEM VALUE VALUES (7, '2026-12-31 06:05:34.396419+00', 'admin', 1, 'pick.start', 'validation 1, #1 onto rel-1.0', NULL);
INSERT INTO public.branch_cells VALUES (1, 'main', '', '{"archs": [], "result": {"run": 1, "health": "built", "declared": false}, "tried_in": 1}');
INSERT INTO public.branch_cells VALUES (1, 'main', 'test/sm_90/cuda-12.8', '{"archs": ["sm_90"], "result": {"run": 1, "health": "tested", "declared": true}, "tried_in": 1}');
INSERT INTO public.branch_cells VALUES (1, 'main', 'build/gfx90a/rocm-6.4', '{"archs": ["gfx90a"], "result": {"run": 1, "health": "built", "declared": false}, "tried_in": 1}');
INSERT INTO public.branch_cells VALUES (1, 'main', 'build/sm_90/cuda-12.8', '{"archs": ["sm_90"], "result": {"run": 1, "health": "built", "declared": false}, "tried_in": 1}');
INSERT INTO public.branches VALUES (1, 'rel-1.0', '558dba8d06ae7f882763e37dcba6acfa4de7c8c4', 1);
INSERT INTO public.branches VALUES (1, 'pr-1', '22606f167714b3455901e2898a323ef524244332', 2);
INSERT INTO public.branches VALUES (1, 'main', '9b9a2ce24e00e03cb59dbbfd8dad885dde1c5fa9', 2);
INSERT INTO public.cell_need_groups VALUES (3, 2);
INSERT INTO public.cell_need_groups VALUES (6, 3);
INSERT INTO public.cell_need_groups VALUES (9, 4);
INSERT INTO public.cell_need_groups VALUES (11, 5);
INSERT INTO public.cell_times VALUES (1, 'test/sm_90/cuda-12.8', 'test', 0.253533, '2026-12-31 06:05:27.85497+00');
INSERT INTO public.cell_times VALUES (1, 'build/gfx90a/rocm-6.4', 'build', 0.35277000000000003, '2026-12-31 06:05:31.781321+00');
INSERT INTO public.cell_times VALUES (1, 'build/sm_90/cuda-12.8', 'build', 0.34460650000000004, '2026-12-31 06:05:31.781321+00');
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (1, 1, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every manual run", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\xfe8aa708ef3fec5ed22ebd0142a1780f020a0a5896382c538525e72fdf49eb7a', 7200, 'passed', NULL, NULL, 1, NULL, 0, 0, '2026-12-31 06:05:26.968599+00', false, false, false, NULL, 120);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (2, 1, 'build/gfx90a/rocm-6.4', 1, true, 'build', 'amd', 'gfx90a', '{gfx90a}', '6.4', 0, true, '{"id": "build/gfx90a/rocm-6.4", "os": "linux", "cpu": null, "env": {"CI": "true", "USE_ASM": "0", "WEFT_JOB": "build", "WEFT_ARCH": "gfx90a", "WEFT_CELL": "build/gfx90a/rocm-6.4", "WEFT_SHARD": "1", "GPU_TARGETS": "gfx90a", "WEFT_SHARDS": "1", "WEFT_VENDOR": "amd", "WEFT_TOOLKIT": "6.4", "AMDGPU_TARGETS": "gfx90a", "PYTORCH_ROCM_ARCH": "gfx90a"}, "job": "build", "run": ["echo built"], "why": "the job runs on every manual run", "arch": "gfx90a", "gpus": 0, "archs": ["gfx90a"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "amd", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "6.4", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [{"issue": "#1", "until": null, "expect_failure": []}], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "amd", "version": "6.4"}, "container": null}', '\xd4acab3a0c958a384d4ed39f1e95e24e2452e38f35e9770f9f2ef7f5b8091722', 7200, 'passed', NULL, NULL, 2, NULL, 0, 0, '2026-12-31 06:05:27.33429+00', false, false, false, NULL, 60);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (3, 1, 'test/sm_90/cuda-12.8', 2, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every manual run", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\xebf18014deba0f3748f1def8f8af9344d672e5db229bfea0e124de1f3cd3bf31', 7200, 'passed', '1 passed', NULL, 3, NULL, 0, 0, '2026-12-31 06:05:27.647952+00', false, false, false, NULL, 60);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (4, 2, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every pull request", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x2a73690d75d88b63f429f8b5e771a48b2bee5eeb6d90c473906e83e0cd97a180', 7200, 'passed', NULL, NULL, 4, NULL, 0, 0, '2026-12-31 06:05:29.89965+00', false, false, false, 0.451612, 0.705145);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (5, 2, 'build/gfx90a/rocm-6.4', 1, true, 'build', 'amd', 'gfx90a', '{gfx90a}', '6.4', 0, true, '{"id": "build/gfx90a/rocm-6.4", "os": "linux", "cpu": null, "env": {"CI": "true", "USE_ASM": "0", "WEFT_JOB": "build", "WEFT_ARCH": "gfx90a", "WEFT_CELL": "build/gfx90a/rocm-6.4", "WEFT_SHARD": "1", "GPU_TARGETS": "gfx90a", "WEFT_SHARDS": "1", "WEFT_VENDOR": "amd", "WEFT_TOOLKIT": "6.4", "AMDGPU_TARGETS": "gfx90a", "PYTORCH_ROCM_ARCH": "gfx90a"}, "job": "build", "run": ["echo built"], "why": "AMD guard: conv.cu is CUDA code", "arch": "gfx90a", "gpus": 0, "archs": ["gfx90a"], "cache": [], "guard": "amd", "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "amd", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "6.4", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [{"issue": "#1", "until": null, "expect_failure": []}], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "amd", "version": "6.4"}, "container": null}', '\x54ab718a1f53f7d709594a61b548911a087238ef27e63e0486271448311f20a0', 7200, 'passed', NULL, NULL, 6, NULL, 0, 0, '2026-12-31 06:05:30.664195+00', false, false, true, 0.224166, 0.224166);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (6, 2, 'test/sm_90/cuda-12.8', 2, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every pull request", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\xeed80a862c8b152f3b99802fa47ce512ee3b41cb14324f802886c74a56719efa', 7200, 'waived', 'waived by admin, not tested: the test is wrong', 'new', 5, NULL, 1, 0, '2026-12-31 06:05:30.164264+00', false, false, false, 0.253533, 0.253533);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (7, 3, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x2a73690d75d88b63f429f8b5e771a48b2bee5eeb6d90c473906e83e0cd97a180', 0, 'passed', 'reused from run 2, where it passed on the same tree, on declared hardware', NULL, 4, 2, 0, 0, '2026-12-31 06:05:34.945011+00', false, false, false, 0.34460650000000004, 0.5981395);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (8, 3, 'build/gfx90a/rocm-6.4', 1, true, 'build', 'amd', 'gfx90a', '{gfx90a}', '6.4', 0, true, '{"id": "build/gfx90a/rocm-6.4", "os": "linux", "cpu": null, "env": {"CI": "true", "USE_ASM": "0", "WEFT_JOB": "build", "WEFT_ARCH": "gfx90a", "WEFT_CELL": "build/gfx90a/rocm-6.4", "WEFT_SHARD": "1", "GPU_TARGETS": "gfx90a", "WEFT_SHARDS": "1", "WEFT_VENDOR": "amd", "WEFT_TOOLKIT": "6.4", "AMDGPU_TARGETS": "gfx90a", "PYTORCH_ROCM_ARCH": "gfx90a"}, "job": "build", "run": ["echo built"], "why": "AMD guard: conv.cu is CUDA code", "arch": "gfx90a", "gpus": 0, "archs": ["gfx90a"], "cache": [], "guard": "amd", "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "amd", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "6.4", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [{"issue": "#1", "until": null, "expect_failure": []}], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "amd", "version": "6.4"}, "container": null}', '\x54ab718a1f53f7d709594a61b548911a087238ef27e63e0486271448311f20a0', 0, 'passed', 'reused from run 2, where it passed on the same tree, on declared hardware', NULL, 6, 2, 0, 0, '2026-12-31 06:05:34.945011+00', false, false, true, 0.35277000000000003, 0.35277000000000003);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (9, 3, 'test/sm_90/cuda-12.8', 2, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\xeed80a862c8b152f3b99802fa47ce512ee3b41cb14324f802886c74a56719efa', 0, 'failed', 'ops.conv failed', 'new', 7, NULL, 1, 0, '2026-12-31 06:05:35.576575+00', false, false, false, 0.253533, 0.253533);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (10, 4, 'build/sm_90/cuda-12.8', 0, true, 'build', 'nvidia', 'sm_90', '{sm_90}', '12.8', 0, true, '{"id": "build/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "build", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "build/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "build", "run": ["echo built"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 0, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": [], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": [], "retries": 0, "runs_on": [], "secrets": [], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": null, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\x2a73690d75d88b63f429f8b5e771a48b2bee5eeb6d90c473906e83e0cd97a180', 0, 'passed', 'reused from run 2, where it passed on the same tree, on declared hardware', NULL, 4, 2, 0, 0, '2026-12-31 06:05:36.790418+00', false, false, false, 0.34460650000000004, 0.5981395);
INSERT INTO public.cells OVERRIDING SYSTEM VALUE VALUES (11, 4, 'test/sm_90/cuda-12.8', 1, true, 'test', 'nvidia', 'sm_90', '{sm_90}', '12.8', 1, true, '{"id": "test/sm_90/cuda-12.8", "os": "linux", "cpu": null, "env": {"CI": "true", "WEFT_JOB": "test", "CUDAARCHS": "90-real", "WEFT_ARCH": "sm_90", "WEFT_CELL": "test/sm_90/cuda-12.8", "WEFT_SHARD": "1", "WEFT_SHARDS": "1", "WEFT_VENDOR": "nvidia", "WEFT_TOOLKIT": "12.8", "TORCH_CUDA_ARCH_LIST": "9.0"}, "job": "test", "run": ["test -e broken && failure=''<failure message=\"wrong\"/>''\necho \"<testsuite><testcase classname=''ops'' name=''conv''>$failure</testcase></testsuite>\" > junit.xml\ntest ! -e broken\n"], "why": "the job runs on every pick", "arch": "sm_90", "gpus": 1, "archs": ["sm_90"], "cache": [], "guard": null, "image": null, "needs": ["build/sm_90/cuda-12.8"], "shard": null, "shell": null, "matrix": {}, "vendor": "nvidia", "reports": ["junit.xml"], "retries": 0, "runs_on": [], "secrets": ["HUB_KEY"], "toolkit": "12.8", "checkout": {"lfs": false, "submodules": false}, "probe_of": null, "required": true, "artifacts": [], "arch_facts": [{"like": null, "build_only": false, "newest_toolkit": true, "oldest_toolkit": true}], "own_toolkit": false, "workarounds": [], "silence_secs": null, "timeout_secs": 3600}', '{"os": "linux", "cpu": null, "fork": false, "gpus": {"chip": "sm_90", "count": 1, "driver": "525", "vendor": "nvidia"}, "tags": [], "toolkit": {"vendor": "nvidia", "version": "12.8"}, "container": null}', '\xeed80a862c8b152f3b99802fa47ce512ee3b41cb14324f802886c74a56719efa', 0, 'failed', 'ops.conv failed', 'new', 8, NULL, 1, 0, '2026-12-31 06:05:37.228288+00', false, false, false, 0.253533, 0.253533);
INSERT INTO public.deliveries VALUES ('41a107e5b4a24e2a93f66365b4b27fb5', 'push', '2026-12-31 06:05:25.544348+00');
INSERT INTO public.deliveries VALUES ('06a017fa6689ceab2aa7711fe252a347', 'push', '2026-12-31 06:05:28.433559+00');
INSERT INTO public.deliveries VALUES ('03bfa68c3e7e488c3eb8ed1cde326b0a', 'pull_request', '2026-12-31 06:05:28.637673+00');
INSERT INTO public.deliveries VALUES ('026a66debe3a8c6c8d729d181338b0df', 'issue_comment', '2026-12-31 06:05:31.444496+00');
INSERT INTO public.deliveries VALUES ('22c6ed2da5fc3390a124949a212b7be6', 'pull_request', '2026-12-31 06:05:32.175484+00');
INSERT INTO public.deliveries VALUES ('fbc8c3a79869b3d12ddb94796a434b29', 'push', '2026-12-31 06:05:32.292911+00');
INSERT INTO public.failed_inputs VALUES ('\xeed80a862c8b152f3b99802fa47ce512ee3b41cb14324f802886c74a56719efa', 8);
INSERT INTO public.findings VALUES (6, 2, '{"why": "ops.conv did not fail on main at 558dba8 (run 1).", "pattern": null, "baseline": 1, "new_tests": ["ops.conv"]}');
INSERT INTO public.findings VALUES (11, 4, '{"why": "ops.conv did not fail at 558dba8 (run 1 of main).", "pattern": null, "baseline": 1, "new_tests": ["ops.conv"]}');
INSERT INTO public.findings VALUES (9, 3, '{"why": "ops.conv did not fail at 558dba8 (run 1 of main).", "pattern": null, "baseline": 1, "new_tests": ["ops.conv"]}');
INSERT INTO public.github_checks VALUES (1, '22606f167714b3455901e2898a323ef524244332', 'weft', '{"id": null, "title": "2 cells passed; 1 waived, not tested.", "milestone": "47100d6c26bc27163a5e5f445e415a8c", "conclusion": "success", "annotations": [], "external_id": ""}', false, '2026-12-31 06:05:32.3491+00', false, false);
INSERT INTO public.github_checks VALUES (1, '22606f167714b3455901e2898a323ef524244332', 'weft / sm_90', '{"id": null, "title": "1 cell waived, not tested.", "milestone": "45b23f02bf4276499cccb6d6de8c3d14", "conclusion": "neutral", "annotations": [], "external_id": ""}', false, '2026-12-31 06:05:34.899656+00', false, false);
INSERT INTO public.github_checks VALUES (1, '22606f167714b3455901e2898a323ef524244332', 'weft / gfx90a', '{"id": null, "title": "Built, not run: 1 cell passed. Unproved: no job names its binaries.", "milestone": "b88e41a1e348696fd33b815c256af9fb", "conclusion": "success", "annotations": [], "external_id": ""}', false, '2026-12-31 06:05:36.224443+00', false, false);
INSERT INTO public.github_comments VALUES (1, 1, 'report', 8589934601, 'aff5795f5deef77310a167a1375e37ed');
INSERT INTO public.github_pace VALUES (0, '2026-12-31 06:05:43.028093+00', NULL, 0, NULL);
INSERT INTO public.github_replies VALUES ('token', '/repositories/5000000001', 'W/"a8bc0e1c8f"', NULL, '\x7b22617263686976655f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f61726368697665222c226172636869766564223a66616c73652c2261737369676e6565735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f61737369676e656573222c22626c6f62735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f626c6f6273222c226272616e636865735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6272616e63686573222c22636c6f6e655f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f61636d652f6b65726e656c732e676974222c22636f6c6c61626f7261746f72735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f636f6c6c61626f7261746f7273222c22636f6d6d656e74735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f636f6d6d656e7473222c22636f6d6d6974735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f636f6d6d697473222c22636f6d706172655f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f636f6d70617265222c22636f6e74656e74735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f636f6e74656e7473222c22636f6e7472696275746f72735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f636f6e7472696275746f7273222c22637265617465645f6174223a22323032302d30312d30315430303a30303a30305a222c2264656661756c745f6272616e6368223a226d61696e222c226465706c6f796d656e74735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6465706c6f796d656e7473222c226465736372697074696f6e223a6e756c6c2c2264697361626c6564223a66616c73652c22646f776e6c6f6164735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f646f776e6c6f616473222c226576656e74735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6576656e7473222c22666f726b223a66616c73652c22666f726b73223a302c22666f726b735f636f756e74223a302c22666f726b735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f666f726b73222c2266756c6c5f6e616d65223a2261636d652f6b65726e656c73222c226769745f636f6d6d6974735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6769745f636f6d6d697473222c226769745f726566735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6769745f72656673222c226769745f746167735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6769745f74616773222c226769745f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f676974222c226861735f64697363757373696f6e73223a66616c73652c226861735f646f776e6c6f616473223a66616c73652c226861735f697373756573223a66616c73652c226861735f7061676573223a66616c73652c226861735f70726f6a65637473223a66616c73652c226861735f70756c6c5f7265717565737473223a747275652c226861735f77696b69223a66616c73652c22686f6d6570616765223a6e756c6c2c22686f6f6b735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f686f6f6b73222c2268746d6c5f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f61636d652f6b65726e656c73222c226964223a353030303030303030312c2269737375655f636f6d6d656e745f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f69737375655f636f6d6d656e74222c2269737375655f6576656e74735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f69737375655f6576656e7473222c226973737565735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f697373756573222c226b6579735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6b657973222c226c6162656c735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6c6162656c73222c226c616e6775616765223a6e756c6c2c226c616e6775616765735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6c616e677561676573222c226c6963656e7365223a6e756c6c2c226d65726765735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6d6572676573222c226d696c6573746f6e65735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6d696c6573746f6e6573222c226d6972726f725f75726c223a6e756c6c2c226e616d65223a226b65726e656c73222c226e6574776f726b5f636f756e74223a302c226e6f64655f6964223a224e5f35303030303030303031222c226e6f74696669636174696f6e735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f6e6f74696669636174696f6e73222c226f70656e5f697373756573223a302c226f70656e5f6973737565735f636f756e74223a302c226f776e6572223a7b226176617461725f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f363537363234343838392f617661746172222c226576656e74735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f363537363234343838392f6576656e7473222c22666f6c6c6f776572735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f363537363234343838392f666f6c6c6f77657273222c22666f6c6c6f77696e675f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f363537363234343838392f666f6c6c6f77696e67222c2267697374735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f363537363234343838392f6769737473222c2267726176617461725f6964223a22222c2268746d6c5f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f36353736323434383839222c226964223a363537363234343838392c226c6f67696e223a2261636d65222c226e6f64655f6964223a224e5f36353736323434383839222c226f7267616e697a6174696f6e735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f363537363234343838392f6f7267616e697a6174696f6e73222c2272656365697665645f6576656e74735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f363537363234343838392f72656365697665645f6576656e7473222c227265706f735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f363537363234343838392f7265706f73222c22736974655f61646d696e223a66616c73652c22737461727265645f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f363537363234343838392f73746172726564222c22737562736372697074696f6e735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f363537363234343838392f737562736372697074696f6e73222c2274797065223a2255736572222c2275726c223a22687474703a2f2f3132372e302e302e313a34313532312f757365722f36353736323434383839227d2c227065726d697373696f6e73223a7b2261646d696e223a66616c73652c2270756c6c223a747275652c2270757368223a747275657d2c2270726976617465223a747275652c2270756c6c735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f70756c6c73222c227075736865645f6174223a22323032302d30312d30315430303a30303a30305a222c2272656c65617365735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f72656c6561736573222c2273697a65223a302c227373685f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f737368222c227374617267617a6572735f636f756e74223a302c227374617267617a6572735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f7374617267617a657273222c2273746174757365735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f7374617475736573222c2273756273637269626572735f636f756e74223a302c2273756273637269626572735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f7375627363726962657273222c22737562736372697074696f6e5f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f737562736372697074696f6e222c2273766e5f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f73766e222c22746167735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f74616773222c227465616d735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f7465616d73222c2274726565735f75726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c732f7472656573222c22757064617465645f6174223a22323032302d30312d30315430303a30303a30305a222c2275726c223a22687474703a2f2f3132372e302e302e313a34313532312f7265706f732f61636d652f6b65726e656c73222c227761746368657273223a302c2277617463686572735f636f756e74223a307d', '2026-12-31 06:05:23.06683+00');
INSERT INTO public.github_replies VALUES ('token', '/repos/acme/kernels/pulls?state=open&per_page=100', 'W/"7eae3b19d5"', NULL, '\x5b5d', '2026-12-31 06:05:23.13957+00');
INSERT INTO public.log_chunks VALUES (1, 0, '\x6275696c740a');
INSERT INTO public.log_chunks VALUES (2, 0, '\x6275696c740a');
INSERT INTO public.log_chunks VALUES (4, 0, '\x6275696c740a');
INSERT INTO public.log_chunks VALUES (6, 0, '\x6275696c740a');
INSERT INTO public.made_commits VALUES (1, 'f443e077514515391c3a1c6526c855602846e0ca', '558dba8d06ae7f882763e37dcba6acfa4de7c8c4', '2026-12-31 06:05:29.413128+00');
INSERT INTO public.made_commits VALUES (1, '990ff52ea4e64bd1f1f58cd23935b13afdae2791', '558dba8d06ae7f882763e37dcba6acfa4de7c8c4', '2026-12-31 06:05:36.384301+00');
INSERT INTO public.need_groups VALUES (2, 1);
INSERT INTO public.need_groups VALUES (3, 4);
INSERT INTO public.need_groups VALUES (4, 7);
INSERT INTO public.need_groups VALUES (5, 10);
INSERT INTO public.pulls VALUES (1, 1, '22606f167714b3455901e2898a323ef524244332', 'main', false, 2, '2026-12-31 06:05:32.270561+00', '2026-12-31 06:05:32+00', 2, NULL);
INSERT INTO public.repos OVERRIDING SYSTEM VALUE VALUES (1, 'acme/kernels', 5000000001, NULL, 'file:///nowhere/acme/kernels.git', 'main', false, true, true, '2026-12-31 06:05:22.852749+00', true, false, '[]', true, false, true, '2026-12-31 06:05:23.052868+00', 0);
INSERT INTO public.runners OVERRIDING SYSTEM VALUE VALUES (1, 'box', '40447af9b4338db855c0c97452b3f3d4', 3, '{"os": "linux", "cpu": "x64", "cpus": 2, "gpus": [{"id": "0", "arch": "sm_90", "driver": null, "vendor": "nvidia", "product": null, "memory_mib": null, "quarantine": null}], "tags": ["linux", "x64"], "slots": 1, "engine": "host", "paused": null, "sandbox": true, "version": "0.1.0", "declared": true, "protocol": 2, "toolkits": [{"vendor": "nvidia", "version": "12.8"}, {"vendor": "amd", "version": "6.4"}], "containers": true, "memory_mib": 24102, "image_options": [], "max_gpus_per_job": null}', false, 0, false, '2026-12-31 06:05:35.488532+00');
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (1, 1, 'manual', NULL, NULL, 'main', '558dba8d06ae7f882763e37dcba6acfa4de7c8c4', NULL, '558dba8d06ae7f882763e37dcba6acfa4de7c8c4', 'f48129040bdf898ded0e024d074ec83c1c45cc56', '{}', 'Start', 'admin', false, NULL, '{"only": null, "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": null, "schedule": null, "requested": [], "queued_pull": null}', 'passed', false, false, NULL, 'All 3 cells passed, on declared GPUs.', '0.1.0', '{"code": {"hip": [], "cuda": [], "sycl": [], "build": []}, "skipped": [], "warnings": [], "guard_warning": false}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', false, 0, '2026-12-31 06:05:25.888513+00', '2026-12-31 06:05:25.888513+00', '2026-12-31 06:05:27.647952+00', 0, 0, false, '{"reads": {"draft": false, "labels": [], "recorded": true}, "shows_title": false}', 'Start', NULL, NULL, false, NULL, false, false, NULL, '00:00:00', NULL, false);
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (2, 1, 'pull_request', 1, NULL, 'main', '22606f167714b3455901e2898a323ef524244332', '558dba8d06ae7f882763e37dcba6acfa4de7c8c4', 'f443e077514515391c3a1c6526c855602846e0ca', '13e9cc5697222ec51e95103ca606c4fd957629dc', '{558dba8d06ae7f882763e37dcba6acfa4de7c8c4}', 'Change', 'maintainer', false, NULL, '{"only": null, "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": null, "schedule": null, "requested": [], "queued_pull": null}', 'passed', false, false, NULL, '2 cells passed; 1 waived, not tested.', '0.1.0', '{"code": {"hip": [], "cuda": [{"why": "a .cu file", "path": "conv.cu"}], "sycl": [], "build": []}, "skipped": [], "warnings": [], "guard_warning": false}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', false, 0, '2026-12-31 06:05:28.832391+00', '2026-12-31 06:05:31.536134+00', '2026-12-31 06:05:31.536134+00', 0, 0, false, '{"reads": {"draft": false, "labels": [], "recorded": true}, "shows_title": false}', 'Change', NULL, NULL, false, NULL, false, false, 'pr-1', '00:00:00.871939', NULL, false);
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (3, 1, 'pick', NULL, NULL, 'rel-1.0', '990ff52ea4e64bd1f1f58cd23935b13afdae2791', '558dba8d06ae7f882763e37dcba6acfa4de7c8c4', '990ff52ea4e64bd1f1f58cd23935b13afdae2791', '13e9cc5697222ec51e95103ca606c4fd957629dc', '{558dba8d06ae7f882763e37dcba6acfa4de7c8c4}', 'Cherry-pick #1 onto rel-1.0', 'admin', false, NULL, '{"only": null, "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": null, "schedule": null, "requested": [], "queued_pull": null}', 'failed', false, false, NULL, 'test/sm_90/cuda-12.8 failed: ops.conv failed.', '0.1.0', '{"code": {"hip": [], "cuda": [{"why": "a .cu file", "path": "conv.cu"}], "sycl": [], "build": []}, "skipped": [], "warnings": [], "guard_warning": false}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', true, 0, '2026-12-31 06:05:34.396419+00', '2026-12-31 06:05:34.396419+00', '2026-12-31 06:05:35.576575+00', 0, 0, false, '{"reads": {"draft": false, "labels": [], "recorded": true}, "shows_title": false}', 'Cherry-pick #1 onto rel-1.0', NULL, NULL, false, 'New in this change: test/sm_90/cuda-12.8 fails (ops.conv).', false, false, NULL, '00:00:00', NULL, false);
INSERT INTO public.runs OVERRIDING SYSTEM VALUE VALUES (4, 1, 'bisect', NULL, 3, 'rel-1.0', '990ff52ea4e64bd1f1f58cd23935b13afdae2791', '558dba8d06ae7f882763e37dcba6acfa4de7c8c4', '990ff52ea4e64bd1f1f58cd23935b13afdae2791', '13e9cc5697222ec51e95103ca606c4fd957629dc', '{558dba8d06ae7f882763e37dcba6acfa4de7c8c4}', 'The picks of run 3 as far as #1', 'admin', false, NULL, '{"only": ["test/sm_90/cuda-12.8"], "cells": null, "draft": false, "fresh": false, "labels": [], "plan_as": "pick", "schedule": null, "requested": [], "queued_pull": null}', 'failed', false, false, NULL, 'test/sm_90/cuda-12.8 failed: ops.conv failed.', '0.1.0', '{"code": {"hip": [], "cuda": [{"why": "a .cu file", "path": "conv.cu"}], "sycl": [], "build": []}, "skipped": [{"id": "build/gfx90a/rocm-6.4", "job": "build", "why": "not among the cells asked for", "arch": "gfx90a", "gpus": 0, "kind": "not_selected", "archs": ["gfx90a"], "vendor": "amd", "toolkit": "6.4"}], "warnings": [], "guard_warning": false}', '\x0a746172676574733a0a20206e76696469613a207b61726368733a205b736d5f39305d2c20746f6f6c6b6974733a205b31322e385d7d0a2020616d643a207b61726368733a205b6766783930615d2c20746f6f6c6b6974733a205b362e345d7d0a74726967676572733a207b707573683a2066616c73657d0a6a6f62733a0a20206275696c643a207b72756e3a206563686f206275696c747d0a2020746573743a0a202020206f6e6c793a206e76696469610a202020206e656564733a206275696c640a20202020677075733a20310a20202020736563726574733a205b4855425f4b45595d0a202020207265706f7274733a205b6a756e69742e786d6c5d0a2020202072756e3a207c0a20202020202074657374202d652062726f6b656e202626206661696c7572653d273c6661696c757265206d6573736167653d2277726f6e67222f3e270a2020202020206563686f20223c7465737473756974653e3c746573746361736520636c6173736e616d653d276f707327206e616d653d27636f6e76273e246661696c7572653c2f74657374636173653e3c2f7465737473756974653e22203e206a756e69742e786d6c0a202020202020746573742021202d652062726f6b656e0a776f726b61726f756e64733a205b7b63656c6c733a206766783930612c2069737375653a20222331222c20656e763a207b5553455f41534d3a202230227d7d5d0a', true, 0, '2026-12-31 06:05:36.400219+00', '2026-12-31 06:05:36.400219+00', '2026-12-31 06:05:37.228288+00', 0, 0, false, '{"reads": {"draft": false, "labels": [], "recorded": true}, "shows_title": false}', 'The picks of run 3 as far as #1', NULL, NULL, false, 'New in this change: test/sm_90/cuda-12.8 fails (ops.conv).', false, false, NULL, '00:00:00', NULL, false);
INSERT INTO public.secrets VALUES (1, 'HUB_KEY', '\x3d9e2f37a6841a8732a872ba3f665912f7daa1ffed30759c26f41e696952a04a4f98814f026e5cb4e3', '2026-12-31 06:05:24.092588+00');
INSERT INTO public.settings VALUES ('signing_key', '\x0f351a50c1be7db8ccbe89c0e539a1ed89f5f0396c83da4fe0e1da8a4911777c');
INSERT INTO public.settings VALUES ('database_identity', '\x313739383639373132302e353739353431203136353139');
INSERT INTO public.tasks VALUES ('github upkeep', 'upkeep', NULL, '{"job": "upkeep", "task": "github"}', 1, '2026-12-31 06:05:22.174054+00', '2026-12-31 06:10:22.670855+00', NULL, NULL, 0, NULL, 1, '2026-12-31 06:05:22.822631+00');
INSERT INTO public.tasks VALUES ('retention', 'upkeep', NULL, '{"task": "retention"}', 1, '2026-12-31 06:05:22.136425+00', '2026-12-31 07:05:22.595187+00', NULL, NULL, 0, NULL, 1, '2026-12-31 06:05:22.92465+00');
INSERT INTO public.tasks VALUES ('tidy 1', 'upkeep', 1, '{"repo": 1, "task": "tidy_mirror"}', 1, '2026-12-31 06:05:22.852749+00', '2026-12-31 12:05:22.852749+00', NULL, NULL, 0, NULL, 1, '2026-12-31 06:05:22.852749+00');
INSERT INTO public.tasks VALUES ('reconcile 1', 'upkeep', 1, '{"repo": 1, "task": "reconcile"}', 1, '2026-12-31 06:05:22.852749+00', '2026-12-31 06:10:23.956459+00', NULL, NULL, 0, NULL, 1, '2026-12-31 06:05:23.95654+00');
INSERT INTO public.tasks VALUES ('watch fleet', 'upkeep', NULL, '{"task": "watch_fleet"}', 1, '2026-12-31 06:05:22.144093+00', '2026-12-31 06:05:42.813698+00', NULL, NULL, 0, NULL, 1, '2026-12-31 06:05:37.813808+00');
INSERT INTO public.tasks VALUES ('watch database', 'upkeep', NULL, '{"job": "watch_database", "task": "github"}', 1, '2026-12-31 06:05:22.155156+00', '2026-12-31 06:05:52.92129+00', NULL, NULL, 0, NULL, 1, '2026-12-31 06:05:37.921373+00');
INSERT INTO public.test_reports VALUES (3, 1, 1, 0, 0, 0, 0);
INSERT INTO public.test_reports VALUES (5, 2, 0, 1, 0, 0, 0);
INSERT INTO public.test_reports VALUES (7, 3, 0, 1, 0, 0, 0);
INSERT INTO public.test_reports VALUES (8, 4, 0, 1, 0, 0, 0);
INSERT INTO public.test_results VALUES (3, 5103401482358908382, NULL, 'passed', NULL);
INSERT INTO public.test_results VALUES (5, 5103401482358908382, NULL, 'failed', 'wrong');
INSERT INTO public.test_results VALUES (7, 5103401482358908382, NULL, 'failed', 'wrong');
INSERT INTO public.test_results VALUES (8, 5103401482358908382, NULL, 'failed', 'wrong');
INSERT INTO public.tests VALUES (5103401482358908382, 1, 'ops.conv');
INSERT INTO public.tokens OVERRIDING SYSTEM VALUE VALUES (1, 'admin', '\xcaadf9bb500e19ec756eb7644a7d600cb635d6442e0cb31fa334163050940966', 'admin', false, true, '2026-12-31 06:05:22.07761+00', NULL);
INSERT INTO public.tokens OVERRIDING SYSTEM VALUE VALUES (2, 'viewer-2', '\xebbf2b1f841b0ffde027d527ef2f97e51d77193bdb5658a202064aa220951e92', 'viewer', false, false, '2026-12-31 06:05:24.326537+00', NULL);
INSERT INTO public.tokens OVERRIDING SYSTEM VALUE VALUES (3, 'worker-3', '\x548e8c087a397718d8c9469f183239a5d6dc471e38d840b124a5b3ecd8fe4ab4', 'worker', false, false, '2026-12-31 06:05:24.36648+00', NULL);
INSERT INTO public.validations OVERRIDING SYSTEM VALUE VALUES (1, 1, 'rel-1.0', 3, '990ff52ea4e64bd1f1f58cd23935b13afdae2791', '[{"adds": {"pr": 1, "commit": "9b9a2ce24e00e03cb59dbbfd8dad885dde1c5fa9", "subject": "Change (#1)"}, "commit": "990ff52ea4e64bd1f1f58cd23935b13afdae2791"}]', NULL, false, NULL, '{"id": 1, "run": 3, "base": "558dba8d06ae7f882763e37dcba6acfa4de7c8c4", "from": "main", "head": null, "next": [], "onto": "rel-1.0", "repo": "acme/kernels", "tree": "13e9cc5697222ec51e95103ca606c4fd957629dc", "actor": "admin", "flaky": [], "picks": [{"pr": 1, "why": "", "commit": "9b9a2ce24e00e03cb59dbbfd8dad885dde1c5fa9", "status": "applied", "commits": ["9b9a2ce24e00e03cb59dbbfd8dad885dde1c5fa9"], "subject": "Change (#1)", "conflicts": [], "follow_ups": [], "reverted_by": null, "prerequisites": [], "chosen_by_commit": false}], "beyond": null, "revert": false, "kernels": [], "problem": null, "summary": "#1 breaks test/sm_90/cuda-12.8.", "verdict": "regression", "declared": true, "finished": true, "siblings": [], "untested": [], "warnings": [], "benchmarks": [], "created_at": "2026-12-31T06:05:34.396419229Z", "preexisting": [], "regressions": [{"why": "it passes before #1, and fails once #1 is picked", "cell": "test/sm_90/cuda-12.8", "tests": ["ops.conv"], "culprit": {"pr": 1, "commit": "9b9a2ce24e00e03cb59dbbfd8dad885dde1c5fa9", "subject": "Change (#1)"}}], "further_runs": [4], "inconclusive": [], "pull_request": null}', '2026-12-31 06:05:35.576575+00', NULL);
INSERT INTO public.waivers OVERRIDING SYSTEM VALUE VALUES (1, 1, 'main', '22606f167714b3455901e2898a323ef524244332', 'test/sm_90/cuda-12.8', 'admin', 'the test is wrong', '2026-12-31 06:05:31.536134+00', 'pull', 1, NULL);
INSERT INTO public.workarounds OVERRIDING SYSTEM VALUE VALUES (1, 1, 'main', '#1', 'gfx90a', '2026-12-31 06:05:18+00', NULL);
SELECT pg_catalog.setval('public.attempts_id_seq', 8, true);
SELECT pg_catalog.setval('public.audit_log_id_seq', 7, true);
SELECT pg_catalog.setval('public.caches_id_seq', 1, false);
SELECT pg_catalog.setval('public.cells_id_seq', 11, true);
SELECT pg_catalog.setval('public.deals_id_seq', 1, false);
SELECT pg_catalog.setval('public.ended_waits_id_seq', 1, false);
SELECT pg_catalog.setval('public.need_group_ids', 5, true);
SELECT pg_catalog.setval('public.notices_id_seq', 1, false);
SELECT pg_catalog.setval('public.quarantines_id_seq', 1, false);
SELECT pg_catalog.setval('public.receivers_id_seq', 1, false);
SELECT pg_catalog.setval('public.repos_id_seq', 1, true);
SELECT pg_catalog.setval('public.runners_id_seq', 3, true);
SELECT pg_catalog.setval('public.runs_id_seq', 4, true);
SELECT pg_catalog.setval('public.tokens_id_seq', 3, true);
SELECT pg_catalog.setval('public.validations_id_seq', 1, true);
SELECT pg_catalog.setval('public.waivers_id_seq', 1, true);
SELECT pg_catalog.setval('public.workarounds_id_seq', 1, true);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.accepted_picks
    ADD CONSTRAINT accepted_picks_pkey PRIMARY KEY (repo_id, branch, source, revert);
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
ALTER TABLE ONLY public.benchmark_reports
    ADD CONSTRAINT benchmark_reports_pkey PRIMARY KEY (cell_id);
ALTER TABLE ONLY public.benchmark_rounds
    ADD CONSTRAINT benchmark_rounds_pkey PRIMARY KEY (attempt_id);
ALTER TABLE ONLY public.benchmark_values
    ADD CONSTRAINT benchmark_values_pkey PRIMARY KEY (attempt_id, name);
ALTER TABLE ONLY public.bisections
    ADD CONSTRAINT bisections_pkey PRIMARY KEY (cell_id);
ALTER TABLE ONLY public.branch_cells
    ADD CONSTRAINT branch_cells_pkey PRIMARY KEY (repo_id, branch, cell);
ALTER TABLE ONLY public.branches
    ADD CONSTRAINT branches_pkey PRIMARY KEY (repo_id, name);
ALTER TABLE ONLY public.caches
    ADD CONSTRAINT caches_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.cell_inputs
    ADD CONSTRAINT cell_inputs_pkey PRIMARY KEY (cell_id);
ALTER TABLE ONLY public.cell_need_groups
    ADD CONSTRAINT cell_need_groups_pkey PRIMARY KEY (cell_id, group_id);
ALTER TABLE ONLY public.cell_times
    ADD CONSTRAINT cell_times_pkey PRIMARY KEY (repo_id, cell);
ALTER TABLE ONLY public.cells
    ADD CONSTRAINT cells_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.conditions
    ADD CONSTRAINT conditions_pkey PRIMARY KEY (event, subject);
ALTER TABLE ONLY public.culprits
    ADD CONSTRAINT culprits_pkey PRIMARY KEY (run_id, commit);
ALTER TABLE ONLY public.deals
    ADD CONSTRAINT deals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.ended_waits
    ADD CONSTRAINT ended_waits_pkey PRIMARY KEY (id);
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
ALTER TABLE ONLY public.github_replies
    ADD CONSTRAINT github_replies_pkey PRIMARY KEY (credential, uri);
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
ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.picked
    ADD CONSTRAINT picked_pkey PRIMARY KEY (repo_id, branch, source, carrier);
ALTER TABLE ONLY public.pull_events
    ADD CONSTRAINT pull_events_pkey PRIMARY KEY (repo_id, number);
ALTER TABLE ONLY public.pulls
    ADD CONSTRAINT pulls_pkey PRIMARY KEY (repo_id, number);
ALTER TABLE ONLY public.quarantine_uses
    ADD CONSTRAINT quarantine_uses_pkey PRIMARY KEY (attempt_id, quarantine_id);
ALTER TABLE ONLY public.quarantines
    ADD CONSTRAINT quarantines_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.ready
    ADD CONSTRAINT ready_pkey PRIMARY KEY (cell_id);
ALTER TABLE ONLY public.receivers
    ADD CONSTRAINT receivers_pkey PRIMARY KEY (id);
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
ALTER TABLE ONLY public.shares
    ADD CONSTRAINT shares_pkey PRIMARY KEY (attempt_id);
ALTER TABLE ONLY public.stored_pipelines
    ADD CONSTRAINT stored_pipelines_pkey PRIMARY KEY (repo_id, branches);
ALTER TABLE ONLY public.tag_records
    ADD CONSTRAINT tag_records_pkey PRIMARY KEY (repo_id, tag, commit);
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
CREATE INDEX benchmark_reports_by_run ON public.benchmark_reports USING btree (run_id);
CREATE INDEX benchmark_rounds_by_change ON public.benchmark_rounds USING btree (compared_with, base);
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
CREATE INDEX deals_by_job ON public.deals USING btree (repo_id, job, id);
CREATE INDEX deals_by_run ON public.deals USING btree (run_id);
CREATE INDEX deliveries_age ON public.deliveries USING btree (received_at);
CREATE INDEX ended_waits_age ON public.ended_waits USING btree (ended_at);
CREATE INDEX findings_by_run ON public.findings USING btree (run_id);
CREATE INDEX flakes_by_repo ON public.flakes USING btree (repo_id, seen_at);
CREATE INDEX flakes_by_run ON public.flakes USING btree (run_id);
CREATE INDEX github_checks_age ON public.github_checks USING btree (written_at);
CREATE INDEX github_pulls_by_head ON public.github_pulls USING btree (repo_id, head);
CREATE INDEX made_commits_by_base ON public.made_commits USING btree (repo_id, base);
CREATE INDEX merge_groups_present ON public.merge_groups USING btree (repo_id) WHERE (state <> 'gone'::text);
CREATE INDEX need_groups_by_need ON public.need_groups USING btree (need_id);
CREATE INDEX notices_by_receiver ON public.notices USING btree (receiver_id, id);
CREATE INDEX pulls_by_run ON public.pulls USING btree (run_id);
CREATE INDEX pulls_open_by_head ON public.pulls USING btree (repo_id, head) WHERE open;
CREATE INDEX quarantine_uses_by_quarantine ON public.quarantine_uses USING btree (quarantine_id, attempt_id);
CREATE INDEX quarantines_by_repo ON public.quarantines USING btree (repo_id, until);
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
CREATE INDEX shares_by_deal ON public.shares USING btree (deal_id);
CREATE INDEX tags_by_commit ON public.tags USING btree (repo_id, commit);
CREATE INDEX tasks_by_track ON public.tasks USING btree (lane, track, due_at);
CREATE INDEX tasks_due ON public.tasks USING btree (lane, due_at);
CREATE INDEX test_reports_by_run ON public.test_reports USING btree (run_id);
CREATE INDEX test_results_notable ON public.test_results USING btree (attempt_id, outcome) WHERE (outcome <> ALL (ARRAY['passed'::text, 'skipped'::text]));
CREATE INDEX validations_by_branch ON public.validations USING btree (repo_id, branch, id);
CREATE INDEX validations_by_group ON public.validations USING btree (group_id) WHERE (group_id IS NOT NULL);
CREATE UNIQUE INDEX waivers_once ON public.waivers USING btree (repo_id, commit, branch, cell, scope, COALESCE(pr, (0)::bigint));
CREATE INDEX workarounds_by_branch ON public.workarounds USING btree (repo_id, branch);
ALTER TABLE ONLY public.accepted_picks
    ADD CONSTRAINT accepted_picks_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.artifact_digests
    ADD CONSTRAINT artifact_digests_attempt_id_fkey FOREIGN KEY (attempt_id) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.attempt_kernels
    ADD CONSTRAINT attempt_kernels_attempt_id_fkey FOREIGN KEY (attempt_id) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.attempts
    ADD CONSTRAINT attempts_cell_id_fkey FOREIGN KEY (cell_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.benchmark_reports
    ADD CONSTRAINT benchmark_reports_cell_id_fkey FOREIGN KEY (cell_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.benchmark_reports
    ADD CONSTRAINT benchmark_reports_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.benchmark_rounds
    ADD CONSTRAINT benchmark_rounds_attempt_id_fkey FOREIGN KEY (attempt_id) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.benchmark_rounds
    ADD CONSTRAINT benchmark_rounds_compared_with_fkey FOREIGN KEY (compared_with) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.bisections
    ADD CONSTRAINT bisections_cell_id_fkey FOREIGN KEY (cell_id) REFERENCES public.cells(id);
ALTER TABLE ONLY public.bisections
    ADD CONSTRAINT bisections_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.branch_cells
    ADD CONSTRAINT branch_cells_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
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
ALTER TABLE ONLY public.culprits
    ADD CONSTRAINT culprits_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.deals
    ADD CONSTRAINT deals_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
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
ALTER TABLE ONLY public.notices
    ADD CONSTRAINT notices_receiver_id_fkey FOREIGN KEY (receiver_id) REFERENCES public.receivers(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.picked
    ADD CONSTRAINT picked_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.pull_events
    ADD CONSTRAINT pull_events_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.pulls
    ADD CONSTRAINT pulls_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.pulls
    ADD CONSTRAINT pulls_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.quarantine_uses
    ADD CONSTRAINT quarantine_uses_attempt_id_fkey FOREIGN KEY (attempt_id) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.quarantine_uses
    ADD CONSTRAINT quarantine_uses_quarantine_id_fkey FOREIGN KEY (quarantine_id) REFERENCES public.quarantines(id);
ALTER TABLE ONLY public.quarantines
    ADD CONSTRAINT quarantines_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.receivers
    ADD CONSTRAINT receivers_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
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
ALTER TABLE ONLY public.shares
    ADD CONSTRAINT shares_attempt_id_fkey FOREIGN KEY (attempt_id) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.shares
    ADD CONSTRAINT shares_deal_id_fkey FOREIGN KEY (deal_id) REFERENCES public.deals(id);
ALTER TABLE ONLY public.shares
    ADD CONSTRAINT shares_kept_from_fkey FOREIGN KEY (kept_from) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.stored_pipelines
    ADD CONSTRAINT stored_pipelines_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.tag_records
    ADD CONSTRAINT tag_records_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.tags
    ADD CONSTRAINT tags_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.test_reports
    ADD CONSTRAINT test_reports_attempt_id_fkey FOREIGN KEY (attempt_id) REFERENCES public.attempts(id);
ALTER TABLE ONLY public.validations
    ADD CONSTRAINT validations_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.validations
    ADD CONSTRAINT validations_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.waivers
    ADD CONSTRAINT waivers_deal_id_fkey FOREIGN KEY (deal_id) REFERENCES public.deals(id);
ALTER TABLE ONLY public.waivers
    ADD CONSTRAINT waivers_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
ALTER TABLE ONLY public.workaround_trials
    ADD CONSTRAINT workaround_trials_run_id_fkey FOREIGN KEY (run_id) REFERENCES public.runs(id);
ALTER TABLE ONLY public.workaround_trials
    ADD CONSTRAINT workaround_trials_workaround_id_fkey FOREIGN KEY (workaround_id) REFERENCES public.workarounds(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.workarounds
    ADD CONSTRAINT workarounds_repo_id_fkey FOREIGN KEY (repo_id) REFERENCES public.repos(id);
