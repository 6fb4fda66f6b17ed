//! Input past a stated limit is refused clearly, under a cap on memory and time.

mod capped;
mod data;
mod runs;
mod services;
mod settings;
mod workflows;
