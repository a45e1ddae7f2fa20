//! Loading and attaching the programs of the eBPF object.

use std::os::fd::AsFd;

use anyhow::{Context, Result};
use aya::Ebpf;
use aya::maps::{Map, MapError, ProgramArray};
use aya::programs::raw_trace_point::RawTracePointLinkId;
use aya::programs::{RawTracePoint, SocketFilter};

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

/// By way of `enter`, since the filter may be too large for a socket.
pub fn attach_filter(programs: &mut Ebpf, socket: impl AsFd) -> Result<()> {
    let filter = load_socket_program(programs, "filter")?.fd()?.try_clone()?;
    // The kernel empties this map once its descriptor is closed, so it stays in `programs`.
    let slot = programs.map_mut("FILTER").context("no map FILTER")?;
    ProgramArray::try_from(slot)?.set(0, &filter, 0)?;
    load_socket_program(programs, "enter")?.attach(socket)?;
    Ok(())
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
