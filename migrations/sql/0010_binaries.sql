-- One row for each cell with `reuse: inputs`.
create table cell_inputs (
    cell_id bigint primary key references cells,
    own jsonb, -- hashes of what was known when it was planned; null if it can never be reused
    may_reuse boolean not null,
    fingerprint bytea, -- of all its inputs, as they were when it was last queued
    need_attempts bigint[] not null default '{}', -- those whose artifacts the fingerprint covers
    not_reused text
);
create index cell_inputs_by_fingerprint on cell_inputs (fingerprint) where fingerprint is not null;

create table artifact_digests (
    attempt_id bigint primary key references attempts,
    digests jsonb not null
);

-- Each distinct kernel is stored once, under a hash of all that is known of it.
create table kernels (
    id bigint primary key,
    used_on date not null, -- when a build last had it, to within a week
    registers bigint,
    stack bigint,
    shared bigint,
    spills bigint,
    code_bytes bigint,
    arch text not null,
    name text not null,
    fingerprint text
);

-- So is each distinct set of kernels.
create table kernel_sets (
    id bytea primary key,
    used_on date not null,
    kernels bigint[] not null
);
-- Hashes do not compress.
alter table kernel_sets alter kernels set storage external;

create table attempt_kernels (
    attempt_id bigint primary key references attempts,
    set_id bytea not null,
    kernels integer not null
);

create table kernel_changes (
    run_id bigint not null references runs,
    cell_id bigint not null references cells,
    attempt_id bigint not null, -- the cell's result when it was compared
    summary jsonb not null,
    changes jsonb not null,
    primary key (run_id, cell_id)
);
