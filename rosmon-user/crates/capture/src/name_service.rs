//! Looking up hosts and users from a binary that may be linked statically.
//!
//! A static glibc would load the modules that /etc/nsswitch.conf names, and with them
//! the system's own glibc. That crashes unless both are of one version.

use std::ffi::{c_char, c_int};
use std::net::{IpAddr, ToSocketAddrs};
use std::process::{Command, Stdio};

const IS_STATIC_GLIBC: bool = cfg!(all(target_env = "gnu", target_feature = "crt-static"));

/// Keeps a static glibc to /etc/passwd, /etc/group and /etc/hosts. Call it before any look-up.
#[allow(unsafe_code, reason = "no crate wraps this function of <nss.h>")]
pub fn load_no_modules() {
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    if IS_STATIC_GLIBC {
        for database in [c"passwd", c"group", c"initgroups", c"hosts"] {
            // SAFETY: both are C strings that live for ever.
            unsafe { __nss_configure_lookup(database.as_ptr(), c"files".as_ptr()) };
        }
    }
}

/// As the system's own programs find them: robots go by mDNS names such as `base.local`.
pub fn addresses_of(host: &str) -> Vec<IpAddr> {
    let found = (host, 0).to_socket_addrs().into_iter().flatten();
    let found: Vec<_> = found.map(|address| address.ip().to_canonical()).collect();
    if found.is_empty() && IS_STATIC_GLIBC {
        return ask_getent(host);
    }
    found
}

fn ask_getent(host: &str) -> Vec<IpAddr> {
    let answer = Command::new("/usr/bin/getent")
        .args(["ahosts", "--", host])
        .env_clear()
        .stderr(Stdio::null())
        .output();
    let lines = answer.map(|answer| answer.stdout).unwrap_or_default();
    // A line for each address and kind of socket. A link-local address has its zone after a `%`.
    let mut addresses: Vec<_> = (String::from_utf8_lossy(&lines).lines())
        .filter_map(|line| line.split([' ', '%']).next()?.parse::<IpAddr>().ok())
        .map(|address| address.to_canonical())
        .collect();
    addresses.dedup();
    addresses
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn getent_gives_each_address_once_and_takes_no_name_for_a_flag() {
        assert_eq!(ask_getent("127.0.0.7"), [IpAddr::from([127, 0, 0, 7])]);
        // With no name, or with this as a flag, it would list all of /etc/hosts.
        assert!(ask_getent("--service=files").is_empty());
    }
}
