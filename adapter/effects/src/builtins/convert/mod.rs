//! `nika:convert`: data between JSON, YAML, TOML and CSV.

mod csv;
mod separator;
pub(super) mod yaml;

use holdpoint_protocol::Failure;
use serde_json::{Number, Value};

use super::{Args, failed};
use crate::files::check_size;
use crate::value::{check_paths, parse_json, without_bom};

const BAD_DATA: &str = "NIKA-BUILTIN-CONVERT-002";

const NO_BREAK_SPACE: char = '\u{a0}';

/// The parser takes up to a hundred times the size of its text.
const MAX_TOML_BYTES: usize = 8 << 20;

pub(super) fn convert(args: Args) -> Result<Value, Failure> {
    let (from, to) = (args.required("from"), args.required("to"));
    let has_header = args.flag("has_header").unwrap_or(true);
    let data = match (args.get("input"), from) {
        (Value::String(text), _) => {
            read(text, from, has_header).map_err(|why| unseen_cause(text, from, why))
        }
        (_, "csv") => Err("it is not text".into()),
        (structured, _) => Ok(structured.clone()),
    };
    let data = data.map_err(|why| failed(BAD_DATA, format!("the input is not {from}: {why}")))?;
    let text = match to {
        "json" => return Ok(data),
        "yaml" => write_yaml(&data),
        "toml" => write_toml(&data),
        _ => {
            let layout = csv::Layout {
                has_header,
                columns: args.texts("columns").collect(),
                formula_guard: args.flag("formula_guard").unwrap_or(true),
            };
            csv::write(&data, &layout)
        }
    };
    text.map(Value::String)
        .map_err(|why| failed(BAD_DATA, format!("the data has no form in {to}: {why}")))
}

fn read(text: &str, format: &str, has_header: bool) -> Result<Value, String> {
    match format {
        _ if text.trim_start().starts_with("```") => {
            Err("it is inside a Markdown code fence".into())
        }
        "json" => parse_json(text),
        "yaml" => yaml::read(text),
        "toml" => parse_toml(text),
        _ => csv::read(&with_bare_line_feeds(text), has_header),
    }
}

/// Text that was copied from a web page looks right, and a parser's message would not say why not.
fn unseen_cause(text: &str, format: &str, why: String) -> String {
    let line = text.lines().position(|line| line.contains(NO_BREAK_SPACE));
    match line.filter(|_| format != "csv" && !why.contains("no-break space")) {
        Some(line) => format!("{why}; line {} has a no-break space", line + 1),
        None => why,
    }
}

/// The CSV and TOML parsers would keep a file's CRLF inside a value of several lines.
fn with_bare_line_feeds(text: &str) -> String {
    without_bom(text).replace("\r\n", "\n")
}

fn parse_toml(text: &str) -> Result<Value, String> {
    check_size(text.len(), MAX_TOML_BYTES).map_err(|error| error.to_string())?;
    let text = with_bare_line_feeds(text);
    let table = toml::from_str(&text).map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.unwrap_or_default().matches('\n').count() + 1;
        format!("{} at line {line}", error.message())
    })?;
    from_toml(toml::Value::Table(table))
}

fn from_toml(value: toml::Value) -> Result<Value, String> {
    Ok(match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(integer) => integer.into(),
        toml::Value::Float(float) => Number::from_f64(float)
            .ok_or_else(|| format!("{float} is not a JSON number"))?
            .into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect::<Result<_, _>>()?,
        toml::Value::Table(entries) => entries
            .into_iter()
            .map(|(key, value)| Ok((key, from_toml(value)?)))
            .collect::<Result<_, String>>()?,
    })
}

fn write_yaml(data: &Value) -> Result<String, String> {
    check_paths(data)?;
    serde_saphyr::to_string(data).map_err(|error| error.to_string())
}

fn write_toml(data: &Value) -> Result<String, String> {
    if !data.is_object() {
        return Err("a TOML document is an object; put the data under a key".into());
    }
    if let Some(path) = first_null(data) {
        return Err(format!("`{path}` is null, which TOML lacks"));
    }
    check_paths(data)?;
    toml::to_string(data).map_err(|error| error.to_string())
}

fn first_null(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::Array(items) => (items.iter().enumerate())
            .find_map(|(index, item)| Some(format!("[{index}]{}", first_null(item)?))),
        Value::Object(entries) => entries
            .iter()
            .find_map(|(key, value)| Some(format!(".{key}{}", first_null(value)?))),
        _ => None,
    }
}
