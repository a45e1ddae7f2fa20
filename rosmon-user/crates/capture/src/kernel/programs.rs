//! Loading and attaching the programs of the eBPF object.

use std::os::fd::{AsFd, BorrowedFd};

use anyhow::{Context, Result};
use aya::Ebpf;
use aya::maps::{Map, MapError, ProgramArray};
use aya::programs::raw_trace_point::RawTracePointLinkId;
use aya::programs::{ProgramFd, RawTracePoint, SocketFilter};

pub fn take_map<M: TryFrom<Map, Error = MapError>>(programs: &mut Ebpf, name: &str) -> Result<M> {
    Ok(programs
        .take_map(name)
        .with_context(|| format!("no map {name}"))?
        .try_into()?)
}

fn load_socket_program<'a>(programs: &'a mut Ebpf, name: &str) -> Result<&'a mut SocketFilter> {
    let program: &mut SocketFilter = programs
        .program_mut(name)
        .with_context(|| format!("no program {name}"))?
        .try_into()?;
    program.load()?;
    Ok(program)
}

/// The places of the programs that are reached by a tail call.
pub enum Stage {
    Filter,
    Copier,
}

pub fn load_stage(object: &mut Ebpf, name: &str) -> Result<ProgramFd> {
    Ok(load_socket_program(object, name)?.fd()?.try_clone()?)
}

pub fn set_stage(programs: &mut Ebpf, stage: Stage, program: &ProgramFd) -> Result<()> {
    // The kernel empties this map once its descriptor is closed, so it stays in `programs`.
    let stages = programs.map_mut("PROGRAMS").context("no map PROGRAMS")?;
    Ok(ProgramArray::try_from(stages)?.set(stage as u32, program, 0)?)
}

/// An entry leads to the filter, which may be too large for a socket.
pub fn attach_entry(programs: &mut Ebpf, name: &str, socket: impl AsFd) -> Result<()> {
    load_socket_program(programs, name)?.attach(socket)?;
    Ok(())
}

/// For a map that is read through its descriptor.
pub fn descriptor(map: &Map) -> Option<BorrowedFd<'_>> {
    match map {
        Map::RingBuf(data) | Map::Array(data) | Map::HashMap(data) => Some(data.fd().as_fd()),
        _ => None,
    }
}

pub fn tracer<'a>(programs: &'a mut Ebpf, name: &str) -> Result<&'a mut RawTracePoint> {
    Ok(programs
        .program_mut(name)
        .with_context(|| format!("no program {name}"))?
        .try_into()?)
}

pub fn attach_tracer(
    programs: &mut Ebpf,
    name: &str,
    tracepoint: &str,
) -> Result<RawTracePointLinkId> {
    let tracer = tracer(programs, name)?;
    tracer.load()?;
    Ok(tracer.attach(tracepoint)?)
}
