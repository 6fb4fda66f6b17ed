//! Holdpoint's HTTP server, job queue and schedules.
