//! The environment of a child process: composed from named parts, never inherited.

use std::collections::BTreeMap;

use super::Permits;

/// The variables that every child process gets, if the runtime has them.
pub const ENV_FLOOR: [&str; 8] = [
    "PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "TZ", "USER", "LOGNAME",
];

/// Variables that make a loader, a shell, a tool or an interpreter run code of their choosing.
const DANGEROUS_NAMES: &[&str] = &[
    "BASH_ENV",
    "BASHOPTS",
    "CDPATH",
    "ENV",
    "GCONV_PATH",
    "GIT_ASKPASS",
    "GIT_CONFIG",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_PARAMETERS",
    "GIT_CONFIG_SYSTEM",
    "GIT_EDITOR",
    "GIT_EXEC_PATH",
    "GIT_EXTERNAL_DIFF",
    "GIT_PAGER",
    "GIT_PROXY_COMMAND",
    "GIT_SEQUENCE_EDITOR",
    "GIT_SSH",
    "GIT_SSH_COMMAND",
    "GIT_TEMPLATE_DIR",
    "GLIBC_TUNABLES",
    "IFS",
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "LESSCLOSE",
    "LESSOPEN",
    "NODE_OPTIONS",
    "PERL5DB",
    "PERL5LIB",
    "PERL5OPT",
    "PROMPT_COMMAND",
    "PS4",
    "PYTHONHOME",
    "PYTHONINSPECT",
    "PYTHONPATH",
    "PYTHONSTARTUP",
    "RUBYLIB",
    "RUBYOPT",
    "SHELLOPTS",
    "SSH_ASKPASS",
    "ZDOTDIR",
    "_JAVA_OPTIONS",
];
const DANGEROUS_PREFIXES: [&str; 3] = ["LD_", "DYLD_", "BASH_FUNC_"];

/// Whether a variable is withheld from every child process, whoever asks for it.
pub fn is_dangerous_env(name: &str) -> bool {
    DANGEROUS_NAMES.contains(&name)
        || DANGEROUS_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

/// Whether `name` is a POSIX variable name.
pub fn is_env_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl Permits {
    /// The names that pass from the runtime's environment to a child process.
    pub fn passed_env(&self) -> impl Iterator<Item = &str> {
        let declared = self.env.iter().map(String::as_str);
        ENV_FLOOR
            .into_iter()
            .chain(declared.filter(|name| !is_dangerous_env(name) && !ENV_FLOOR.contains(name)))
    }

    /// The whole environment of a child: the passed names that `ambient` knows, then `authored`.
    pub fn compose_env<V: From<String>>(
        &self,
        ambient: impl Fn(&str) -> Option<V>,
        authored: &BTreeMap<String, String>,
    ) -> BTreeMap<String, V> {
        let passed = self
            .passed_env()
            .filter_map(|name| Some((name.to_owned(), ambient(name)?)));
        let authored = authored.iter().filter(|(name, _)| !is_dangerous_env(name));
        passed
            .chain(authored.map(|(name, value)| (name.clone(), value.clone().into())))
            .collect()
    }
}
