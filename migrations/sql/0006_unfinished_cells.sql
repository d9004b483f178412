-- With equal keys, Postgres packs entries together and cannot mark the dead among them, so each look for a run's
-- unfinished cells would visit hundreds of finished ones.
drop index cells_unfinished;
create index cells_unfinished on cells (run_id, required, id) where finished_at is null;
