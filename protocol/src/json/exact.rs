//! Reads JSON into a value without losing any of it in silence.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::shape::unquoted;
use crate::storable::RESERVED_KEY;

/// Reads JSON text, unless the value would lose a part of it: a repeated key, or an integer's digits.
pub fn parse_exact(text: &str) -> Result<Value, serde_json::Error> {
    let Exact(value) = serde_json::from_str(text)?;
    match line_of_rounded_integer(text) {
        Some(line) => Err(Error::custom(format_args!("{WIDE_INTEGER} at line {line}"))),
        None => Ok(value),
    }
}

fn line_of_rounded_integer(text: &str) -> Option<usize> {
    /// An integer of fewer digits fits in 64 bits.
    const WIDE_DIGITS: usize = 19;
    let is_rounded = |number: &str| {
        number.len() >= WIDE_DIGITS
            && !number.contains(['.', 'e', 'E'])
            && number.parse::<i64>().is_err()
            && number.parse::<u64>().is_err()
            // Some programs write a float such as 1e20 in full.
            && !number.parse::<f64>().is_ok_and(|float| float.to_string() == number)
    };
    let (mut number, mut line) = (String::new(), 1);
    for byte in unquoted(text).chain([b' ']) {
        if matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E') {
            number.push(byte.into());
        } else if is_rounded(&number) {
            return Some(line);
        } else {
            number.clear();
            line += usize::from(byte == b'\n');
        }
    }
    None
}

/// Why such an integer is refused.
pub const WIDE_INTEGER: &str = "an integer beyond 64 bits must be quoted";

/// A value in which no object has a key twice.
pub struct Exact(pub Value);

/// A value in which the last of a repeated key counts, as in jq.
pub struct Lenient(pub Value);

impl<'de> Deserialize<'de> for Exact {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Reader::Exact.deserialize(source).map(Self)
    }
}

impl<'de> Deserialize<'de> for Lenient {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Reader::Lenient.deserialize(source).map(Self)
    }
}

/// Builds a value, and refuses the key that `Value`'s own reader would take as an order.
#[derive(Clone, Copy)]
enum Reader {
    Exact,
    Lenient,
}

impl<'de> DeserializeSeed<'de> for Reader {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<Value, D::Error> {
        source.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Value, E> {
        Ok(integer.into())
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Value, E> {
        Ok(integer.into())
    }

    fn visit_i128<E: Error>(self, _: i128) -> Result<Value, E> {
        Err(E::custom(WIDE_INTEGER))
    }

    fn visit_u128<E: Error>(self, _: u128) -> Result<Value, E> {
        Err(E::custom(WIDE_INTEGER))
    }

    fn visit_f64<E>(self, float: f64) -> Result<Value, E> {
        Ok(float.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = entries.next_key_seed(Key(self, &object))? {
            object.insert(key, entries.next_value_seed(self)?);
        }
        Ok(object.into())
    }
}

/// The next key of an object. It is judged as it is read, so that a fault has the key's place.
struct Key<'a>(Reader, &'a Map<String, Value>);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, source: D) -> Result<String, D::Error> {
        source.deserialize_string(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text as a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<String, E> {
        match self {
            _ if key == RESERVED_KEY => Err(E::custom(format_args!("the key `{key}` is reserved"))),
            // It is not quoted: it may be a part of a secret, which no mask would know.
            Self(Reader::Exact, object) if object.contains_key(key) => {
                Err(E::custom("a key is repeated"))
            }
            _ => Ok(key.to_owned()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_value_would_lose_is_refused() {
        for (text, fault) in [
            ("[{\"a\": 1,\n\"a\": 2}]", "a key is repeated at line 2"),
            ("[1,\n12345678901234567890123]", "quoted at line 2"),
            ("18446744073709551616", "64 bits"),
            ("-9223372036854775809", "64 bits"),
        ] {
            let error = parse_exact(text).unwrap_err().to_string();
            assert!(error.contains(fault), "{text}: {error}");
            assert!(serde_json::from_str::<Lenient>(text).is_ok());
        }
    }

    #[test]
    fn all_else_is_read_as_it_stands() {
        let text = r#"[18446744073709551615, -9223372036854775808, 100000000000000000000, null,
            0.12345678901234567890123, 12345678901234567890123e-3, "12345678901234567890123",
            {"b": {"b": true}, "a": []}]"#;
        let expected = text.parse::<Value>().unwrap().to_string();
        assert_eq!(parse_exact(text).unwrap().to_string(), expected);
    }

    #[test]
    fn the_reserved_key_is_refused_however_it_is_spelt() {
        let text = r#"{"\u0024serde_json::private::RawValue": "[1]"}"#;
        assert!(
            parse_exact(text)
                .unwrap_err()
                .to_string()
                .contains("reserved")
        );
        assert!(serde_json::from_str::<Lenient>(text).is_err());
    }
}
