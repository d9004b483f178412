-- With equal keys, Postgres packs entries together and cannot mark the dead among them, so each look for a run's
-- unfinished cells would visit hundreds of finished ones.
create index cells_unfinished_by_id on cells (run_id, required, id) where finished_at is null;
drop index cells_unfinished;
