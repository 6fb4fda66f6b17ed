//! The helper process that starts a child, waits for it, and leaves nothing of it behind.

use std::io::{self, BufRead, BufReader, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use rustix::io::retry_on_intr;
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::process::{self, Pid, Signal, WaitOptions};

use super::{Ending, Launch, SUPERVISOR_FLAG};
use crate::sandbox::Sandbox;

pub(crate) fn supervise_if_asked() {
    if env::args_os()
        .nth(1)
        .is_some_and(|flag| flag == SUPERVISOR_FLAG)
    {
        std::process::exit(i32::from(supervise().is_err()));
    }
}

fn supervise() -> io::Result<()> {
    let mut control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // With no terminal, the child neither reads the user's keys nor takes their Ctrl-C.
    process::setsid()?;
    // A daemon that the child leaves behind becomes our child, not init's.
    process::set_child_subreaper(Some(process::getpid()))?;
    let stdin = receive_descriptor(&control)?;
    let mut orders = String::new();
    BufReader::new(&control).read_line(&mut orders)?;
    let ending = run(&serde_json::from_str(&orders)?, stdin, control.try_clone()?);
    control.write_all(&serde_json::to_vec(&ending)?)
}

fn run(launch: &Launch, stdin: OwnedFd, control: UnixStream) -> Ending {
    let Some((program, arguments)) = launch.argv.split_first() else {
        return Ending::NotStarted("the command is empty".to_owned());
    };
    if let Err(error) = env::set_current_dir(&launch.cwd) {
        return Ending::NotStarted(format!("cannot enter {}: {error}", launch.cwd.display()));
    }
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_clear()
        .envs(&launch.env)
        .stdin(stdin)
        .process_group(0);
    // The sandbox's scratch folder lasts until this function returns.
    let sandbox = match launch
        .jail
        .as_ref()
        .map(|jail| Sandbox::new(jail, program))
        .transpose()
    {
        Ok(sandbox) => sandbox,
        Err(failure) => return Ending::Refused(failure),
    };
    let child = match &sandbox {
        Some(sandbox) => sandbox.spawn(&mut command),
        None => command.spawn(),
    };
    // Our copy of the child's input would keep its writer from learning that nobody reads.
    drop(command);
    let ending = child.and_then(|child| outlast(Pid::from_child(&child), control));
    end_descendants();
    ending.unwrap_or_else(|error| Ending::NotStarted(why_not(program, &error)))
}

/// The system says "No such file" of every program that it cannot find, whatever the mistake.
fn why_not(program: &str, error: &io::Error) -> String {
    if error.kind() != io::ErrorKind::NotFound {
        return error.to_string();
    }
    match (program.contains('/'), Path::new(program).is_file()) {
        (true, true) => "its `#!` line names no program, or ends in CRLF".to_owned(),
        (false, true) => format!("it is not on PATH; write `./{program}`"),
        _ if program.contains(' ') => {
            "there is no such program; list each argument apart".to_owned()
        }
        (false, false) => "it is not on PATH".to_owned(),
        (true, false) => "there is no such file".to_owned(),
    }
}

/// Waits for the child, which is killed if the owner goes away first.
fn outlast(child: Pid, mut control: UnixStream) -> io::Result<Ending> {
    thread::Builder::new().spawn(move || {
        let _ = io::copy(&mut control, &mut io::sink());
        let _ = process::kill_process(child, Signal::KILL);
    })?;
    let status = loop {
        match retry_on_intr(|| process::wait(WaitOptions::empty()))? {
            Some((pid, status)) if pid == child => break status,
            _ => {}
        }
    };
    // Fails when the group is empty, as it usually is.
    let _ = process::kill_process_group(child, Signal::KILL);
    Ok(match status.terminating_signal() {
        Some(signal) => Ending::Signalled(signal),
        None => Ending::Exited(status.exit_status().unwrap_or(1)),
    })
}

/// Kills our children, then the orphans that this gives us, until there are none.
fn end_descendants() {
    while let Ok(reaped) = process::wait(WaitOptions::NOHANG) {
        if reaped.is_none() {
            let killed =
                children().filter(|&child| process::kill_process(child, Signal::KILL).is_ok());
            if killed.count() == 0 {
                // Whatever is left runs as another user, and is not ours to wait for.
                return;
            }
            let _ = process::wait(WaitOptions::empty());
        }
    }
}

fn children() -> impl Iterator<Item = Pid> {
    let us = std::process::id().to_string();
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(move |entry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            // `pid (name) state parent …`, where the name may hold anything.
            let stat = fs::read(entry.path().join("stat")).ok()?;
            let fields = stat.rsplit(|&byte| byte == b')').next()?;
            (fields.split(|&byte| byte == b' ').nth(2)? == us.as_bytes()).then_some(pid)
        })
}

fn receive_descriptor(socket: &UnixStream) -> io::Result<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(
        socket,
        &mut [IoSliceMut::new(&mut [0])],
        &mut ancillary,
        RecvFlags::CMSG_CLOEXEC,
    )?;
    let descriptor = ancillary.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    descriptor.ok_or_else(|| io::Error::other("no standard input was sent"))
}
