//! Has Fast DDS's libraries probed, so that samples in shared memory can be seen.

pub mod attacher;
mod channel;
pub mod library;
mod recall;

use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use aya::util::KernelVersion;
use rosmon_capture::kernel::Writers;
use rosmon_capture::{AnswerSender, BackgroundTasks, Host, RecordRing};
use rosmon_event::Pid;
use rosmon_ros2::graph::{Answer, Probed};
use rustix::net::{AddressFamily, SendFlags, SocketFlags, SocketType, send, socketpair};
use tokio::io::Interest;
use tokio::task::spawn_blocking;

use self::channel::Reply;

/// The hidden command that runs `attacher::run`.
pub const COMMAND: &str = "attach-probes";
/// It holds a few pieces of a large sample.
const LEAST_RING_BYTES: usize = 256 << 10;
/// For the libraries of the usual installs. Any that take longer are probed once a node uses them.
const START_TIMEOUT: Duration = Duration::from_secs(5);

/// Whether this kernel can run the probe.
pub fn support() -> Result<()> {
    let version = KernelVersion::current()?;
    ensure!(
        version >= KernelVersion::new(5, 8, 0),
        "probing takes Linux 5.8"
    );
    let has_uprobes = Path::new("/sys/bus/event_source/devices/uprobe").exists();
    ensure!(
        has_uprobes,
        "this kernel has no uprobes, or /sys is not mounted"
    );
    Ok(())
}

/// The socket of a process that has yet to be told what is watched.
pub struct Attacher(OwnedFd);

impl Attacher {
    /// It must start before rosmon gives up its privileges, and before it enters a container.
    pub fn start(packet_ring_bytes: usize) -> Result<Self> {
        let (socket, its_end) = socketpair(
            AddressFamily::UNIX,
            SocketType::SEQPACKET,
            SocketFlags::CLOEXEC,
            None,
        )?;
        let ring_bytes = 1_usize << (packet_ring_bytes / 4).max(LEAST_RING_BYTES).ilog2();
        let mut command = Command::new(std::env::current_exe()?);
        command.args([COMMAND, &ring_bytes.to_string()]).env_clear();
        command
            .stdin(its_end)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // In a group of its own it outlasts a Ctrl-C, while rosmon reads the last samples.
        command
            .process_group(0)
            .spawn()
            .context("can't start the process that attaches probes")?;
        Ok(Self(socket))
    }
}

pub struct Probes {
    socket: UnixStream,
    /// They come with the first library that is probed.
    maps: mpsc::Receiver<Vec<OwnedFd>>,
}

/// Passes the attacher's replies on.
struct Listener {
    maps: mpsc::Sender<Vec<OwnedFd>>,
    notify: fn(&str),
}

impl Listener {
    fn take(&self, (reply, maps): (Reply, Vec<OwnedFd>)) -> Answer {
        if !maps.is_empty() {
            // Only a run that has ended does not take them.
            let _ = self.maps.send(maps);
        }
        for library in reply.news {
            (self.notify)(&format!(
                "probing {library}, to see shared memory (--no-probes forbids this)"
            ));
        }
        let probed = Probed {
            has_rclcpp: reply.has_rclcpp,
        };
        Answer::Probed(Pid(reply.pid), reply.failure.map_or(Ok(probed), Err))
    }

    async fn go_on(self, socket: UnixStream, answers: AnswerSender<Answer>) -> Option<Answer> {
        if let Ok(socket) = tokio::net::UnixStream::from_std(socket) {
            let receive = || Reply::receive(&socket);
            while let Ok(reply) = socket.async_io(Interest::READABLE, receive).await {
                answers.send(self.take(reply)).await;
            }
        }
        Some(Answer::ProbesLost(
            "the process that holds the probes has ended".to_owned(),
        ))
    }
}

impl Probes {
    /// Waits for the libraries of the usual installs.
    pub fn start(
        Attacher(socket): Attacher,
        host: &Host,
        tasks: &BackgroundTasks<Answer>,
        notify: fn(&str),
    ) -> Result<Self> {
        let scope = host.kernel.owners.as_ref().and_then(|it| it.probe_scope);
        let scope = scope.context("this kernel's records of a process can't be read")?;
        send(&socket, bytemuck::bytes_of(&scope), SendFlags::NOSIGNAL)?;
        let ((sender, maps), socket) = (mpsc::channel(), UnixStream::from(socket));
        let listener = Listener {
            maps: sender,
            notify,
        };
        socket.set_read_timeout(Some(START_TIMEOUT))?;
        if let Ok(first) = Reply::receive(&socket) {
            listener.take(first);
        }
        socket.set_nonblocking(true)?;
        tasks.spawn(listener.go_on(socket.try_clone()?, tasks.sender()));
        Ok(Self { socket, maps })
    }

    /// An `Answer::Probed` follows, unless this gives it.
    pub fn request(&self, pid: Pid) -> Option<Answer> {
        let error = send(&self.socket, &pid.0.to_ne_bytes(), SendFlags::NOSIGNAL).err()?;
        Some(Answer::Probed(
            pid,
            Err(format!(
                "the process that attaches probes does not answer: {error}"
            )),
        ))
    }

    /// Comes before the graph hears of a probe.
    pub fn take_maps(&self, host: &mut Host, writers: &mut Writers) -> Result<()> {
        if let Ok(Ok([samples, state, modes, sieves])) =
            self.maps.try_recv().map(<[_; 4]>::try_from)
        {
            writers.mirror(modes, sieves)?;
            let samples = RecordRing::open(samples, state)?;
            host.listen_to(&samples)?;
            host.samples = Some(samples);
        }
        Ok(())
    }
}

/// An `Answer::Recalled` follows.
pub fn recall(pid: Pid, tasks: &BackgroundTasks<Answer>) {
    static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    tasks.spawn(async move {
        let _turn = ONE_AT_A_TIME.lock().await;
        let found = spawn_blocking(move || recall::recall(pid)).await.ok()?;
        Some(Answer::Recalled(pid, found.unwrap_or_default()))
    });
}
