//! Input past a stated limit is refused clearly, under a cap on memory and time.

mod capped;
mod runs;
mod settings;
mod workflows;
