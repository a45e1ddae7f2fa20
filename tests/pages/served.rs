//! A rosmon with `--web`, and plain HTTP to it from inside its host.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use rosmon_bed::{Host, Process, Stream, WAIT_TIMEOUT};
use rustix::thread::move_into_link_name_space;
use serde_json::Value;

use crate::replay::Replay;

pub const ROSMON: &str = env!("CARGO_BIN_EXE_rosmon");
pub const ADDRESS: &str = "127.0.0.1:9311";

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect(&self.body)
    }

    pub fn lines(&self) -> Vec<Value> {
        let lines = self.body.lines();
        lines
            .map(|it| serde_json::from_str(it).expect(it))
            .collect()
    }
}

/// A connection to a port on the host's own loopback interface.
pub fn connect(host: &Host, port: u16) -> std::io::Result<TcpStream> {
    let namespace = File::open(format!("/proc/{}/ns/net", host.id()))?;
    let inside = thread::spawn(move || {
        move_into_link_name_space(namespace.as_fd(), None)?;
        TcpStream::connect(("127.0.0.1", port))
    });
    let stream = inside.join().unwrap()?;
    stream.set_read_timeout(Some(WAIT_TIMEOUT))?;
    Ok(stream)
}

/// In HTTP/1.0, so that the reply comes in one piece and ends with its connection.
pub fn request(line: &str, headers: &[String], body: &str) -> String {
    let headers: String = headers.iter().map(|it| format!("{it}\r\n")).collect();
    format!(
        "{line} HTTP/1.0\r\n{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

pub fn exchange(mut stream: TcpStream, request: &str) -> Reply {
    // A refusal may cut the request short, and reset the connection behind its reply.
    let mut reply = Vec::new();
    let _ = stream.write_all(request.as_bytes());
    let _ = stream.read_to_end(&mut reply);
    let reply = String::from_utf8(reply).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").expect(&reply);
    Reply {
        status: head[9..12].parse().unwrap(),
        head: head.to_lowercase(),
        body: body.to_owned(),
    }
}

/// Asks until the answer is there.
pub fn eventually<T>(what: &str, mut answer: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    loop {
        if let Some(answer) = answer() {
            return answer;
        }
        assert!(Instant::now() < deadline, "never came true: {what}");
        thread::sleep(Duration::from_millis(30));
    }
}

pub struct Served<'h> {
    pub host: &'h Host,
    pub process: Process,
    pub link: String,
    pub token: String,
}

impl<'h> Served<'h> {
    pub fn start(host: &'h Host, mut command: Command) -> Self {
        let process = Process::start("rosmon", command.args(["--web", ADDRESS])).unwrap();
        let line = process.await_text(Stream::Stderr, "console at ").unwrap();
        let said = process.lines(Stream::Stderr);
        let file = said.iter().find_map(|it| it.split_once("token is in "));
        let token = file.map(|(_, path)| fs::read_to_string(path).unwrap());
        let token = token.unwrap_or_default().trim().to_owned();
        let link = format!("{}#token={token}", line.rsplit(' ').next().unwrap());
        Self {
            host,
            process,
            link,
            token,
        }
    }

    /// Once the recording has been read.
    pub fn replaying(replay: &'h Replay, flags: &str) -> Self {
        let served = Self::start(&replay.host, replay.command(flags));
        served
            .process
            .await_text(Stream::Stderr, "has ended")
            .unwrap();
        served
    }

    /// Once it has attached.
    pub fn live(host: &'h Host, arguments: &[&str]) -> Self {
        let mut command = host.command(ROSMON);
        command.args(["run", "--json"]).args(arguments);
        let served = Self::start(host, command);
        served
            .process
            .await_text(Stream::Stdout, "\"ready\"")
            .unwrap();
        served
    }

    pub fn connect(&self) -> TcpStream {
        connect(self.host, 9311).unwrap()
    }

    /// Those of a client that belongs.
    pub fn headers(&self) -> [String; 2] {
        [
            format!("Host: {ADDRESS}"),
            format!("Authorization: Bearer {}", self.token),
        ]
    }

    pub fn send_with(&self, line: &str, headers: &[String], body: &str) -> Reply {
        exchange(self.connect(), &request(line, headers, body))
    }

    pub fn send(&self, line: &str, body: &str) -> Reply {
        self.send_with(line, &self.headers(), body)
    }

    pub fn get(&self, path: &str) -> Reply {
        let reply = self.send(&format!("GET {path}"), "");
        assert_eq!(reply.status, 200, "{path}: {}", reply.body);
        reply
    }

    pub fn put(&self, name: &str, scenario: &str) {
        let reply = self.send(&format!("PUT /api/scenarios/{name}"), scenario);
        assert_eq!(reply.status, 200, "{}", reply.body);
    }

    /// Null if none of that name runs.
    pub fn property(&self, name: &str) -> Value {
        let all = self.get("/api/properties").json();
        let mut properties = all["properties"].as_array().unwrap().iter();
        properties
            .find(|it| it["name"] == name)
            .cloned()
            .unwrap_or_default()
    }

    /// Waits for its steps, and gives its status and violations then.
    pub fn after_steps(&self, name: &str, steps: u64) -> (String, u64) {
        let property = eventually(&format!("{name} takes {steps} steps"), || {
            Some(self.property(name)).filter(|it| it["steps"].as_u64() >= Some(steps))
        });
        assert_eq!(property["steps"], steps, "{property}");
        (
            property["status"].as_str().unwrap().to_owned(),
            property["violations"].as_u64().unwrap(),
        )
    }
}
