//! A loopback server that stands in for a model, and remembers what it was asked.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::Project;

/// Speaks the chat completions format, streamed or not, until the test process ends.
pub struct ModelServer {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Value>>>,
}

/// What the model does with one request.
pub enum Response {
    Text(String),
    /// Calls the offered tool whose name ends with `name`, such as `write`.
    ToolCall {
        name: &'static str,
        args: Value,
    },
    /// An HTTP error.
    Status(u16),
    /// A status, a content type and a body, sent as they are.
    Raw(u16, &'static str, String),
}

impl ModelServer {
    /// Replies with the text of the last message.
    pub fn echo() -> Self {
        Self::replying(|request| Response::Text(Self::last_message(request).to_owned()))
    }

    /// Each request's body goes to `reply` on a thread of its own, so `reply` may block.
    pub fn replying(reply: impl Fn(&Value) -> Response + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            address: listener.local_addr().unwrap(),
            requests: Arc::default(),
        };
        let requests = Arc::clone(&server.requests);
        let handle = Arc::new(move |stream: TcpStream| {
            let request = read_body(&stream)?;
            requests.lock().unwrap().push(request.clone());
            respond(&stream, &request, reply(&request))
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let handle = Arc::clone(&handle);
                thread::spawn(move || handle(stream));
            }
        });
        server
    }

    /// A new project whose `openai/…` models are all this server.
    pub fn project(&self) -> Project {
        Project::new()
            .with_env("NIKA_OPENAI_BASE_URL", self.url())
            .with_env("NIKA_OPENAI_API_KEY", "test-key")
    }

    pub fn url(&self) -> String {
        format!("http://{}/v1/chat/completions", self.address)
    }

    pub fn calls(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    /// The body of each request so far.
    pub fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().clone()
    }

    pub fn last_message(request: &Value) -> &str {
        let last = request["messages"].as_array().and_then(|all| all.last());
        last.and_then(|message| message["content"].as_str())
            .unwrap_or_default()
    }

    /// How many tool results the request's transcript holds, which tells an agent's turns apart.
    pub fn tool_results(request: &Value) -> usize {
        let messages = request["messages"].as_array().into_iter().flatten();
        messages.filter(|message| message["role"] == "tool").count()
    }
}

fn read_body(stream: &TcpStream) -> io::Result<Value> {
    let mut reader = BufReader::new(stream);
    let mut length = 0;
    for line in reader.by_ref().lines() {
        let line = line?.to_ascii_lowercase();
        if line.is_empty() {
            break;
        } else if let Some(value) = line.strip_prefix("content-length:") {
            length = value.trim().parse().unwrap();
        }
    }
    Ok(serde_json::from_reader(reader.take(length))?)
}

fn respond(mut stream: &TcpStream, request: &Value, response: Response) -> io::Result<()> {
    let (status, content_type, body) = match response {
        Response::Text(text) => completion(request, &json!({"content": text}), "stop"),
        Response::ToolCall { name, args } => {
            let tools = request["tools"].as_array().into_iter().flatten();
            let mut offered = tools.filter_map(|tool| tool["function"]["name"].as_str());
            let name = offered.find(|tool| tool.ends_with(name)).unwrap_or(name);
            let call = json!({
                "index": 0,
                "id": format!("call_{}", ModelServer::tool_results(request)),
                "type": "function",
                "function": {"name": name, "arguments": args.to_string()},
            });
            completion(request, &json!({"tool_calls": [call]}), "tool_calls")
        }
        Response::Raw(status, content_type, body) => (status, content_type, body),
        Response::Status(status) => {
            let error = json!({"error": {"message": "the test server refuses"}});
            (status, "application/json", error.to_string())
        }
    };
    let length = body.len();
    let response = format!(
        "HTTP/1.1 {status} Test\r\ncontent-type: {content_type}\r\n\
         content-length: {length}\r\nconnection: close\r\n\r\n{body}"
    );
    stream.write_all(response.as_bytes())
}

fn completion(request: &Value, message: &Value, finish: &str) -> (u16, &'static str, String) {
    let streamed = request["stream"] == true;
    let key = if streamed { "delta" } else { "message" };
    let body = json!({
        "choices": [{"index": 0, key: message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100},
    });
    if streamed {
        let events = format!("data: {body}\n\ndata: [DONE]\n\n");
        (200, "text/event-stream", events)
    } else {
        (200, "application/json", body.to_string())
    }
}
