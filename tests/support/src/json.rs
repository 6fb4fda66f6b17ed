//! Takes JSON apart, and fails the test where it has another shape.

use std::path::Path;

use serde_json::Value;

#[track_caller]
pub fn read_json(file: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap()
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    let Some(text) = value.as_str() else {
        panic!("not text: {value}");
    };
    text
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    let Some(items) = value.as_array() else {
        panic!("not a list: {value}");
    };
    items
}

/// The text at a JSON pointer in each item.
#[track_caller]
pub fn column<'a>(items: &'a [Value], pointer: &str) -> Vec<&'a str> {
    let cell = |item: &'a Value| text(item.pointer(pointer).expect(pointer));
    items.iter().map(cell).collect()
}
