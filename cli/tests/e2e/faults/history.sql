-- Notes every change to a run or a cell, as its transaction commits. Postgres's clock is never stepped.
create table history (
    id bigint generated always as identity,
    at timestamptz not null default clock_timestamp(),
    run bigint not null,
    cell bigint, -- null for the run itself
    ended_as text, -- its status before the change, if it had ended
    status text not null,
    is_current boolean not null, -- a run is not superseded, or a cell is still planned
    is_labelled boolean not null default false,
    is_unreachable boolean not null default false
);

create function note_run() returns trigger language plpgsql as $$ begin
    insert into history (run, ended_as, status, is_current, is_labelled, is_unreachable)
    values (new.id, case when old.finished_at is not null then old.status end, new.status, not new.superseded,
        coalesce(new.inputs->'labels' ? 'strict', false), new.unreachable);
    return null;
end $$;
create constraint trigger note after insert or update on runs initially deferred
    for each row execute function note_run();

create function note_cell() returns trigger language plpgsql as $$ begin
    insert into history (run, cell, ended_as, status, is_current)
    values (new.run_id, new.id, case when old.finished_at is not null then old.status end, new.status, new.planned);
    return null;
end $$;
create constraint trigger note after insert or update on cells initially deferred
    for each row execute function note_cell();

-- What must never happen to an attempt, whatever anybody does.
create table breaches (what text not null);

create function note_late_change() returns trigger language plpgsql as $$ begin
    insert into breaches values (format('attempt %s changed after its end: %s to %s', old.id, old.status, new.status));
    return null;
end $$;
create trigger note_late_change after update on attempts for each row when (old.finished_at is not null
    and (old.status, old.finished_at, old.log_bytes) is distinct from (new.status, new.finished_at, new.log_bytes))
    execute function note_late_change();

create function note_overlap() returns trigger language plpgsql as $$ begin
    insert into breaches select format('attempts %s and %s were live at once', id, new.id)
    from attempts where run_id = new.run_id and cell_id = new.cell_id and id <> new.id and finished_at is null;
    return null;
end $$;
create trigger note_overlap after insert on attempts for each row execute function note_overlap();
