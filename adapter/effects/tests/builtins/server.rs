//! A web server on loopback that answers from a table and keeps what it was asked.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;

pub(crate) struct Server {
    port: u16,
    requests: Receiver<String>,
}

/// A whole response. `head` is its status, and any header lines.
pub(crate) fn reply(head: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let body = body.as_ref();
    let head = format!(
        "HTTP/1.1 {head}\nconnection: close\ncontent-length: {}\n\n",
        body.len()
    );
    [head.replace('\n', "\r\n").as_bytes(), body].concat()
}

pub(crate) fn typed(content_type: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    reply(&format!("200 OK\ncontent-type: {content_type}"), body)
}

pub(crate) fn redirect(status: u16, location: &str) -> Vec<u8> {
    reply(&format!("{status} Moved\nlocation: {location}"), "")
}

impl Server {
    /// Answers each path with its bytes, and any other with 404.
    pub(crate) fn new<const N: usize>(routes: [(&'static str, Vec<u8>); N]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        let (sender, requests) = mpsc::channel();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let request = read_request(&stream);
                let path = request.split([' ', '?']).nth(1).unwrap_or_default();
                let route = routes.iter().find(|(known, _)| *known == path);
                let missing = reply("404 Not Found\ncontent-type: text/plain", "no such page");
                sender.send(request).unwrap();
                // A client that has had enough hangs up.
                let _ = stream.write_all(route.map_or(&missing, |(_, reply)| reply));
            }
        });
        Self { port, requests }
    }

    pub(crate) fn url(&self, path: &str) -> String {
        self.url_as("127.0.0.1", path)
    }

    pub(crate) fn url_as(&self, host: &str, path: &str) -> String {
        format!("http://{host}:{}{path}", self.port)
    }

    /// The requests since this was last called, each with its head and body.
    pub(crate) fn requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

fn read_request(stream: &TcpStream) -> String {
    let mut reader = BufReader::new(stream);
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") && reader.read_line(&mut request).unwrap() > 0 {}
    let length = request
        .lines()
        .find_map(|line| line.strip_prefix("content-length: "));
    let length = length.map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_string(&mut request).unwrap();
    request
}
