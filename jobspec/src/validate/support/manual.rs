//! Checks `docs/job-files.md` against the table.
