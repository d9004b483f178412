-- Jobs' caches in the blob store. Each upload has a row before it has a blob, so that no blob is ever left unnamed.
create table caches (
    id bigint generated always as identity primary key,
    repo_id bigint not null references repos,
    key text not null, -- a hash of the worker's name for it, the cell's image, and whether it may hold a secret
    scope text not null, -- whose it is: a branch's or a pull request's
    pr bigint, -- in a pull request's scope
    workspace text, -- the one that its files name, if they do
    version text not null,
    run_id bigint not null, -- that of a later run replaces it
    blob text not null,
    bytes bigint, -- these two are null until the upload is complete
    sha256 bytea,
    used_at timestamptz not null
);
create index caches_by_key on caches (repo_id, key, scope);
