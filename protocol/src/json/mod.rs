//! JSON text from outside.

mod exact;
mod shape;

pub use self::exact::{Exact, Lenient, WIDE_INTEGER, parse_exact};
pub use self::shape::{MAX_REQUEST_VALUES, Shape, has_too_many_values};
