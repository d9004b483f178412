-- Browsers that have signed in. A session made from a token ends with that token.
create table sessions (
    hash bytea primary key,
    token_id bigint references tokens,
    person jsonb, -- a name and its roles by repository, as GitHub gave them at sign-in
    expires_at timestamptz not null,
    check ((token_id is null) <> (person is null))
);
create index sessions_expiry on sessions (expires_at);
