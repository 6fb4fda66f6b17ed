//! A child process that cannot hang a test, nor outlive it.

use std::io::{self, BufRead, BufReader, Cursor, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;

pub use rustix::process::Signal;

use crate::{Output, PATIENCE};

/// A running program with piped streams. Every wait fails after [`PATIENCE`]; dropping it kills it.
pub struct Process {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Stream,
    stderr: Stream,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        command.stdin(Stdio::piped());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command
            .spawn()
            .unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self {
            stdin: child.stdin.take(),
            stdout: Stream::new(child.stdout.take().unwrap()),
            stderr: Stream::new(child.stderr.take().unwrap()),
            child,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The most memory that it has held so far.
    pub fn peak_mib(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        let (_, peak) = status.split_once("VmHWM:").unwrap();
        let kib = peak.split_whitespace().next().unwrap();
        kib.parse::<u64>().unwrap() / 1024
    }

    /// Writes to its standard input.
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        let stdin = self.stdin.as_mut().expect("input is open");
        stdin.write_all(bytes.as_ref()).unwrap();
    }

    pub fn close_input(&mut self) {
        self.stdin = None;
    }

    pub fn signal(&self, signal: Signal) {
        let pid = rustix::process::Pid::from_child(&self.child);
        rustix::process::kill_process(pid, signal).unwrap();
    }

    /// Its standard output, as a reader with the same patience.
    pub fn stdout(&mut self) -> &mut (impl BufRead + use<>) {
        &mut self.stdout.reader
    }

    /// Reads standard output up to the next line that contains `text`, and returns that line.
    #[track_caller]
    pub fn await_stdout(&mut self, text: &str) -> String {
        let line = self.stdout.find(text);
        line.unwrap_or_else(|| self.fail(&format!("never printed {text:?}")))
    }

    /// Reads standard error up to the next line that contains `text`, and returns that line.
    #[track_caller]
    pub fn await_stderr(&mut self, text: &str) -> String {
        let line = self.stderr.find(text);
        line.unwrap_or_else(|| self.fail(&format!("never reported {text:?}")))
    }

    /// Closes its input and waits for its end. The output includes the lines awaited so far.
    #[track_caller]
    pub fn finish(mut self) -> Output {
        self.close_input();
        self.wait()
    }

    /// Waits for its end with its input left open.
    #[track_caller]
    pub fn wait(mut self) -> Output {
        if !(self.stdout.drain() && self.stderr.drain()) {
            self.fail("never ended");
        }
        self.output()
    }

    /// Ends it with `SIGKILL`.
    #[track_caller]
    pub fn kill(self) -> Output {
        self.signal(Signal::KILL);
        self.wait()
    }

    fn output(&mut self) -> Output {
        let status = self.child.wait().unwrap();
        let by_signal = status.signal().map(|signal| 128 + signal);
        Output {
            status: status.code().or(by_signal).unwrap(),
            stdout: String::from_utf8_lossy(&self.stdout.seen).into_owned(),
            stderr: String::from_utf8_lossy(&self.stderr.seen).into_owned(),
        }
    }

    #[track_caller]
    fn fail(&mut self, what: &str) -> ! {
        self.child.kill().ok();
        self.stdout.drain();
        self.stderr.drain();
        panic!("the process {what}\n{}", self.output());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// One output stream, and what has been taken from it.
struct Stream {
    reader: BufReader<Patient>,
    seen: Vec<u8>,
}

impl Stream {
    fn new(mut pipe: impl Read + Send + 'static) -> Self {
        let (sender, chunks) = mpsc::channel();
        thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                sender.send(buffer[..length].to_vec()).ok();
            }
        });
        let current = Cursor::default();
        Self {
            reader: BufReader::new(Patient { chunks, current }),
            seen: Vec::new(),
        }
    }

    fn find(&mut self, text: &str) -> Option<String> {
        loop {
            let start = self.seen.len();
            let length = self.reader.read_until(b'\n', &mut self.seen).ok()?;
            let line = String::from_utf8_lossy(&self.seen[start..]);
            if length == 0 {
                return None;
            } else if line.contains(text) {
                return Some(line.trim_end().to_owned());
            }
        }
    }

    /// False if the stream is still open when patience runs out.
    fn drain(&mut self) -> bool {
        self.reader.read_to_end(&mut self.seen).is_ok()
    }
}

/// Gives a pipe a read timeout.
struct Patient {
    chunks: Receiver<Vec<u8>>,
    current: Cursor<Vec<u8>>,
}

impl Read for Patient {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.current.fill_buf()?.is_empty() {
            self.current = match self.chunks.recv_timeout(PATIENCE) {
                Ok(chunk) => Cursor::new(chunk),
                Err(RecvTimeoutError::Disconnected) => return Ok(0),
                Err(RecvTimeoutError::Timeout) => return Err(io::ErrorKind::TimedOut.into()),
            };
        }
        self.current.read(buffer)
    }
}
