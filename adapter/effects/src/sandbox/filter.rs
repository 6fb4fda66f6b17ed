//! The seccomp filters: system calls that are denied, and those that are put to the broker.

use std::collections::BTreeMap;

use seccompiler::SeccompCmpOp::{MaskedEq, Ne};
use seccompiler::{
    BackendError, BpfProgram, Error, SeccompAction, SeccompCmpArgLen, SeccompCmpOp,
    SeccompCondition, SeccompFilter, SeccompRule, sock_filter,
};

use super::listener::Listener;
use super::syscall;

/// Calls that reach other processes or the kernel, or files and sockets by a way round the rest.
const DENIED: [i64; 12] = [
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_io_uring_setup,
    libc::SYS_keyctl,
    libc::SYS_listen,
    libc::SYS_open_by_handle_at,
    libc::SYS_perf_event_open,
    libc::SYS_pidfd_getfd,
    libc::SYS_process_vm_readv,
    libc::SYS_process_vm_writev,
    libc::SYS_ptrace,
    libc::SYS_request_key,
];

const SOCKET_TYPE_MASK: i32 = 0xf;
const DENY: u32 = libc::SECCOMP_RET_ERRNO | libc::EACCES.cast_unsigned();

/// For each call, the cases that match. A call with no cases always does.
type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// Confines the calling thread. With no listener there is no broker, and nothing may connect.
pub(super) fn confine() -> Result<Option<Listener>, Error> {
    // Landlock has already made the thread give up new privileges.
    let listener = Listener::install(&compile(
        always(syscall::brokered()),
        libc::SECCOMP_RET_USER_NOTIF,
    )?)
    .ok();
    let mut denied = always(
        DENIED
            .into_iter()
            .chain(listener.is_none().then_some(libc::SYS_connect)),
    );
    denied.extend(socket_rules()?);
    seccompiler::apply_filter(&[deny_x32(), compile(denied, DENY)?].concat())?;
    Ok(listener)
}

/// Leaves only sockets that must `connect` before they can send.
fn socket_rules() -> Result<Rules, BackendError> {
    let of_type = |kind| case(&[(1, MaskedEq(bits(SOCKET_TYPE_MASK)), kind)]);
    let other_types = (0..=SOCKET_TYPE_MASK)
        .filter(|&kind| kind != libc::SOCK_STREAM)
        .map(of_type);
    let other_families = case(&[
        (0, Ne, libc::AF_UNIX),
        (0, Ne, libc::AF_INET),
        (0, Ne, libc::AF_INET6),
    ]);
    let other_protocols = case(&[(2, Ne, 0), (2, Ne, libc::IPPROTO_TCP)]);
    let fast_open = |flags| {
        case(&[(
            flags,
            MaskedEq(bits(libc::MSG_FASTOPEN)),
            libc::MSG_FASTOPEN,
        )])
    };
    Ok(Rules::from([
        (
            libc::SYS_socket,
            other_types
                .chain([other_families, other_protocols])
                .collect::<Result<_, _>>()?,
        ),
        (
            libc::SYS_socketpair,
            vec![of_type(libc::SOCK_DGRAM)?, of_type(libc::SOCK_RAW)?],
        ),
        (libc::SYS_sendto, vec![fast_open(3)?]),
        (libc::SYS_sendmsg, vec![fast_open(2)?]),
        (libc::SYS_sendmmsg, vec![fast_open(3)?]),
    ]))
}

/// Matches when every comparison of an argument with a value holds.
fn case(comparisons: &[(u8, SeccompCmpOp, i32)]) -> Result<SeccompRule, BackendError> {
    let conditions = comparisons.iter().map(|(argument, operator, value)| {
        SeccompCondition::new(
            *argument,
            SeccompCmpArgLen::Dword,
            operator.clone(),
            bits(*value),
        )
    });
    SeccompRule::new(conditions.collect::<Result<_, _>>()?)
}

fn bits(value: i32) -> u64 {
    value.cast_unsigned().into()
}

fn always(calls: impl Iterator<Item = i64>) -> Rules {
    calls.map(|call| (call, Vec::new())).collect()
}

/// A program that gives `verdict` for what matches, and allows the rest.
fn compile(rules: Rules, verdict: u32) -> Result<BpfProgram, BackendError> {
    // The crate cannot say "notify", so another verdict holds the place.
    let placeholder = SeccompAction::Trap;
    let architecture = std::env::consts::ARCH.try_into()?;
    let mut program = BpfProgram::try_from(SeccompFilter::new(
        rules,
        SeccompAction::Allow,
        placeholder,
        architecture,
    )?)?;
    for step in program
        .iter_mut()
        .filter(|step| step.code == RETURN && step.k == libc::SECCOMP_RET_TRAP)
    {
        step.k = verdict;
    }
    Ok(program)
}

const LOAD_WORD: u16 = 0x20;
const JUMP_IF_AT_LEAST: u16 = 0x35;
const RETURN: u16 = 0x06;

/// The x32 interface has the same calls under other numbers, which no rule would match.
fn deny_x32() -> BpfProgram {
    const X32_CALLS: u32 = 0x4000_0000;
    vec![
        sock_filter {
            code: LOAD_WORD,
            jt: 0,
            jf: 0,
            k: 0,
        },
        sock_filter {
            code: JUMP_IF_AT_LEAST,
            jt: 0,
            jf: 1,
            k: X32_CALLS,
        },
        sock_filter {
            code: RETURN,
            jt: 0,
            jf: 0,
            k: DENY,
        },
    ]
}
