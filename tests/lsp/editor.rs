//! A small editor: it keeps its documents, counts positions for itself and applies edits.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use holdpoint_test_support::{Process, Project, column, framed, list, read_framed, text};
use serde_json::{Value, json};

/// Marks the cursor in a test's text, or in a piece of text to look for.
pub(crate) const CURSOR: char = '§';
/// The document that requests are about, unless they name another.
pub(crate) const FLOW: &str = "flow.nika";

pub(crate) const VSCODE: &str = include_str!("clients/vscode.lsp-initialize.json");

/// A workflow with one of everything that has a name.
pub(crate) const SAMPLE: &str = r#"nika: sample
model: mock/echo
inputs:
  topic:
    type: string
    default: café
    description: What to write *about*
const:
  limit: 3
permits:
  tools: ["nika:prompt"]
tasks:
  page:
    infer:
      prompt: "😀 Describe ${{ inputs.topic }}"
      max_tokens: 50
    returns:
      object:
        title: string
        tags: { array: string }
    extract:
      first: ".tags[0]"
  approve:
    with:
      page: ${{ tasks.page.output }}
      tag: ${{ tasks.page.first }}
    invoke:
      tool: nika:prompt
      args:
        message: "é ${{ with.page.title }} (${{ with.tag }})"
  note:
    after: { page: success }
    with:
      ok: ${{ tasks.approve.output }}
    when: ${{ with.ok == true && size(inputs.topic) > const.limit }}
    invoke:
      tool: nika:log
      args: { message: done }
outputs:
  title: ${{ tasks.page.output.title }}
"#;

pub(crate) const PARENT: &str = r"nika: parent
permits: {}
tasks:
  call:
    invoke:
      workflow: ./lib/child.nika
      args:
        who: world
outputs:
  said: ${{ tasks.call.output.greeting }}
";

pub(crate) const CHILD: &str = r#"nika: child
model: mock/echo
inputs:
  who: { type: string, required: true, description: Whom to greet }
  tone: { type: { enum: [warm, dry] }, default: warm }
permits: {}
tasks:
  greet:
    infer:
      prompt: "Hello ${{ inputs.who }}, ${{ inputs.tone }}"
      max_tokens: 9
outputs:
  greeting:
    value: ${{ tasks.greet.output }}
    type: string
"#;

pub(crate) struct Editor {
    pub(crate) project: Project,
    pub(crate) server: Process,
    /// What the server said that it offers.
    pub(crate) capabilities: Value,
    /// The answer to `workspace/configuration`.
    pub(crate) settings: Value,
    /// The version and text of each open document, by its name in the project.
    documents: BTreeMap<String, (i64, String)>,
    /// Messages from the server that no test has taken yet.
    unread: VecDeque<Value>,
    last_id: i64,
}

impl Editor {
    /// VS Code, with `text` open as [`FLOW`].
    pub(crate) fn with(text: &str) -> Self {
        let mut editor = Self::start(Project::new(), VSCODE);
        editor.open(FLOW, text);
        editor
    }

    /// [`PARENT`] open as [`FLOW`], and [`CHILD`] on disk.
    pub(crate) fn with_child() -> Self {
        let project = Project::new().with_file("lib/child.nika", CHILD);
        let mut editor = Self::start(project, VSCODE);
        editor.open(FLOW, PARENT);
        editor
    }

    /// Sends `initialize` with `params`, in which `/project` stands for the project's root.
    pub(crate) fn start(project: Project, params: &str) -> Self {
        let root = project.root().to_str().unwrap();
        let params = serde_json::from_str(&params.replace("/project", root)).unwrap();
        let mut editor = Self::spawn(project);
        editor.capabilities = editor.request("initialize", params)["capabilities"].take();
        editor.notify("initialized", json!({}));
        editor
    }

    pub(crate) fn spawn(project: Project) -> Self {
        Self {
            server: project.spawn(&["lsp"]),
            project,
            capabilities: Value::Null,
            settings: Value::Null,
            documents: BTreeMap::new(),
            unread: VecDeque::new(),
            last_id: 0,
        }
    }

    pub(crate) fn uri(&self, name: &str) -> String {
        format!("file://{}", self.project.path(name).display()).replace(' ', "%20")
    }

    /// The name in the project of the file at `uri`.
    pub(crate) fn name(&self, uri: &Value) -> String {
        let name = uri.as_str().unwrap().strip_prefix(&self.uri(""));
        name.unwrap().replace("%20", " ")
    }

    /// The text of a document, or of a file that is not open.
    pub(crate) fn text(&self, name: &str) -> String {
        let open = self.documents.get(name).map(|(_, text)| text.clone());
        open.unwrap_or_else(|| self.project.read(name))
    }

    pub(crate) fn open(&mut self, name: &str, text: &str) {
        self.documents.insert(name.to_owned(), (1, text.to_owned()));
        let item = json!({"uri": self.uri(name), "languageId": "nika", "version": 1, "text": text});
        self.notify("textDocument/didOpen", json!({"textDocument": item}));
    }

    pub(crate) fn close(&mut self, name: &str) {
        self.documents.remove(name);
        self.notify("textDocument/didClose", self.about(name));
    }

    /// Sends one incremental change.
    pub(crate) fn splice(&mut self, name: &str, bytes: Range<usize>, new: &str) {
        let range = json!({"start": self.position(name, bytes.start), "end": self.position(name, bytes.end)});
        let uri = self.uri(name);
        let (version, text) = self.documents.get_mut(name).unwrap();
        text.replace_range(bytes, new);
        *version += 1;
        let params = json!({
            "textDocument": {"uri": uri, "version": version},
            "contentChanges": [{"range": range, "text": new}],
        });
        self.notify("textDocument/didChange", params);
    }

    #[track_caller]
    pub(crate) fn replace(&mut self, name: &str, old: &str, new: &str) {
        let start = self.text(name).find(old).expect(old);
        self.splice(name, start..start + old.len(), new);
    }

    /// Applies a workspace edit, each part of which must name the version that is open.
    pub(crate) fn apply(&mut self, edit: &Value) {
        for change in list(&edit["documentChanges"]) {
            let name = self.name(&change["textDocument"]["uri"]);
            let version = self.documents.get(&name).map(|(version, _)| *version);
            assert_eq!(change["textDocument"]["version"], json!(version));
            if version.is_none() {
                self.open(&name, &self.text(&name));
            }
            let edits = list(&change["edits"]).iter();
            let mut edits: Vec<_> = edits
                .map(|it| (self.bytes(&name, &it["range"]), text(&it["newText"])))
                .collect();
            edits.sort_by_key(|(bytes, _)| bytes.start);
            for (bytes, new) in edits.into_iter().rev() {
                self.splice(&name, bytes, new);
            }
        }
    }

    /// The next diagnostics that are published for the present version of `name`.
    pub(crate) fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        let (uri, version) = (
            self.uri(name),
            json!(self.documents.get(name).map(|it| it.0)),
        );
        let is_current = |message: &Value| {
            let params = &message["params"];
            message["method"] == "textDocument/publishDiagnostics"
                && params["uri"] == uri
                && params["version"] == version
        };
        list(&self.take(is_current)["params"]["diagnostics"]).to_vec()
    }

    /// The next errors of `name`, each as its code and the text that it marks.
    pub(crate) fn errors(&mut self, name: &str) -> Vec<String> {
        let diagnostics = self.diagnostics(name);
        let errors = diagnostics.iter().filter(|it| it["severity"] == 1);
        errors
            .map(|it| format!("{} {}", text(&it["code"]), self.slice(name, &it["range"])))
            .collect()
    }

    /// The parameters that name a document.
    pub(crate) fn about(&self, name: &str) -> Value {
        json!({"textDocument": {"uri": self.uri(name)}})
    }

    /// The parameters that name the [`CURSOR`] of `needle`, where that is first found in `name`.
    #[track_caller]
    pub(crate) fn place(&self, name: &str, needle: &str) -> Value {
        let start = self
            .text(name)
            .find(&needle.replace(CURSOR, ""))
            .expect(needle);
        self.place_at(name, start + needle.find(CURSOR).expect("a cursor"))
    }

    pub(crate) fn place_at(&self, name: &str, offset: usize) -> Value {
        merge(
            self.about(name),
            json!({"position": self.position(name, offset)}),
        )
    }

    /// The parameters that name the whole of a document.
    pub(crate) fn all_of(&self, name: &str) -> Value {
        let end = self.position(name, self.text(name).len());
        merge(
            self.about(name),
            json!({"range": {"start": self.position(name, 0), "end": end}}),
        )
    }

    /// Asks `textDocument/METHOD` at a place in [`FLOW`].
    #[track_caller]
    pub(crate) fn ask_at(&mut self, method: &str, needle: &str) -> Value {
        self.request(&format!("textDocument/{method}"), self.place(FLOW, needle))
    }

    /// Asks `textDocument/METHOD` of the whole of [`FLOW`].
    #[track_caller]
    pub(crate) fn ask(&mut self, method: &str) -> Value {
        self.request(&format!("textDocument/{method}"), self.all_of(FLOW))
    }

    pub(crate) fn position(&self, name: &str, offset: usize) -> Value {
        let before = &self.text(name)[..offset];
        let line = before.rsplit('\n').next().unwrap();
        let character: usize = line.chars().map(|letter| self.width(letter)).sum();
        json!({"line": before.matches('\n').count(), "character": character})
    }

    pub(crate) fn slice(&self, name: &str, range: &Value) -> String {
        self.text(name)[self.bytes(name, range)].to_owned()
    }

    pub(crate) fn bytes(&self, name: &str, range: &Value) -> Range<usize> {
        let text = self.text(name);
        let offset = |position: &Value| {
            let lines = text.split_inclusive('\n').take(number(&position["line"]));
            let (mut offset, mut left) = (
                lines.map(str::len).sum::<usize>(),
                number(&position["character"]),
            );
            while left > 0 {
                let letter = text[offset..]
                    .chars()
                    .next()
                    .expect("a position inside the text");
                (offset, left) = (offset + letter.len_utf8(), left - self.width(letter));
            }
            offset
        };
        offset(&range["start"])..offset(&range["end"])
    }

    /// A location as `file:line text`, with lines counted from one.
    pub(crate) fn show(&self, location: &Value) -> String {
        let (name, range) = (self.name(&location["uri"]), &location["range"]);
        format!(
            "{name}:{} {}",
            number(&range["start"]["line"]) + 1,
            self.slice(&name, range)
        )
    }

    fn width(&self, letter: char) -> usize {
        match text(&self.capabilities["positionEncoding"]) {
            "utf-8" => letter.len_utf8(),
            "utf-32" => 1,
            _ => letter.len_utf16(),
        }
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send(&merge(
            json!({"method": method}),
            Value::from_iter([("params", params)]),
        ));
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let mut response = self.call(method, params);
        assert!(response.get("error").is_none(), "{method}: {response}");
        response["result"].take()
    }

    /// The whole response to a request.
    pub(crate) fn call(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let id = self.last_id;
        self.send(&merge(
            json!({"id": id, "method": method}),
            Value::from_iter([("params", params)]),
        ));
        self.take(|message| message["id"] == id && message.get("method").is_none())
    }

    /// The first unread message that is `wanted`. The server's requests are answered on the way.
    pub(crate) fn take(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.unread.iter().position(&wanted) {
            return self.unread.remove(index).unwrap();
        }
        loop {
            let message = self.receive();
            if let (Some(id), Some(method)) = (message.get("id"), message.get("method")) {
                let result = (method == "workspace/configuration").then_some([&self.settings]);
                self.send(&json!({"id": id, "result": result}));
            }
            if wanted(&message) {
                return message;
            }
            self.unread.push_back(message);
        }
    }

    fn send(&mut self, message: &Value) {
        self.send_frame(&merge(json!({"jsonrpc": "2.0"}), message.clone()).to_string());
    }

    pub(crate) fn send_frame(&mut self, content: &str) {
        self.server.send(framed(content));
    }

    fn receive(&mut self) -> Value {
        read_framed(self.server.stdout())
            .unwrap()
            .expect("the server ended")
    }
}

/// `object` with the fields of `more`.
pub(crate) fn merge(mut object: Value, more: Value) -> Value {
    let Value::Object(more) = more else {
        panic!("not an object: {more}");
    };
    object.as_object_mut().unwrap().extend(more);
    object
}

pub(crate) fn number(value: &Value) -> usize {
    value.as_u64().unwrap().try_into().unwrap()
}

/// The text at `pointer` in each item of a list.
#[track_caller]
pub(crate) fn each<'a>(items: &'a Value, pointer: &str) -> Vec<&'a str> {
    column(list(items), pointer)
}
