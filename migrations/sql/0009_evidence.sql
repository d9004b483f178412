alter table attempts
    add log_end text, -- the log's last lines, for a failure with no first error
    add warnings text[];
