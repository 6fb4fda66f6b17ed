//! Just enough HTTP to send exact bytes. Version 1.0 makes every body end with its connection.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;

use holdpoint_test_support::PATIENCE;
use serde_json::Value;

pub(crate) type Headers<'a> = &'a [(&'a str, &'a str)];

/// A response whose body has yet to be read.
pub(crate) struct Open {
    status: u16,
    headers: BTreeMap<String, String>,
    body: BufReader<TcpStream>,
}

#[derive(Debug)]
pub(crate) struct Response {
    pub(crate) status: u16,
    /// By lowercase name.
    pub(crate) headers: BTreeMap<String, String>,
    pub(crate) body: Value,
}

/// `line` is a method and a path.
pub(crate) fn open(address: &str, line: &str, headers: Headers, body: &str) -> io::Result<Open> {
    let mut request = format!("{line} HTTP/1.0\r\ncontent-length: {}\r\n", body.len());
    for (name, value) in headers {
        write!(request, "{name}: {value}\r\n").unwrap();
    }
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.write_all(format!("{request}\r\n{body}").as_bytes())?;

    let mut body = BufReader::new(stream);
    let mut lines = (&mut body).lines();
    let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??;
    let status = first.split(' ').nth(1).unwrap().parse().unwrap();
    let header = |line: io::Result<String>| {
        let line = line.ok()?;
        let (name, value) = line.split_once(": ")?;
        Some((name.to_ascii_lowercase(), value.to_owned()))
    };
    let headers = lines.map_while(header).collect();
    Ok(Open {
        status,
        headers,
        body,
    })
}

impl Open {
    pub(crate) fn finish(self) -> io::Result<Response> {
        Ok(Response {
            status: self.status,
            headers: self.headers,
            body: io::read_to_string(self.body)?.parse().unwrap_or_default(),
        })
    }

    /// The body's lines up to the first that is a comment in an event stream.
    pub(crate) fn until_comment(self) -> Vec<String> {
        let lines = self.body.lines().map(Result::unwrap);
        lines.take_while(|line| !line.starts_with(':')).collect()
    }

    /// The data of each server-sent event, whose id must be its sequence number.
    pub(crate) fn events(self) -> impl Iterator<Item = Value> {
        assert_eq!(self.status, 200);
        assert_eq!(self.headers["content-type"], "text/event-stream");
        let mut id = None;
        self.body.lines().filter_map(move |line| {
            let line = line.unwrap();
            if let Some(number) = line.strip_prefix("id: ") {
                id = number.parse::<u64>().ok();
            }
            let event: Value = line.strip_prefix("data: ")?.parse().unwrap();
            assert_eq!(event["sequence"], id.take().unwrap());
            Some(event)
        })
    }
}

impl Response {
    /// The body, which must have come with this status.
    #[track_caller]
    pub(crate) fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.body);
        self.body.clone()
    }

    #[track_caller]
    pub(crate) fn assert_refused(&self, status: u16, code: &str) {
        let error = &self.expect(status)["error"];
        assert_eq!(error["code"], code, "{error}");
        assert!(error["message"].is_string());
    }
}

/// How many of the responses have each status.
pub(crate) fn tally(responses: &[Response]) -> Vec<(u16, usize)> {
    let mut counts = BTreeMap::new();
    for response in responses {
        *counts.entry(response.status).or_default() += 1;
    }
    counts.into_iter().collect()
}
