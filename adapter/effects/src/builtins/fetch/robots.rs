//! The rules that a `robots.txt` gives every crawler (RFC 9309).

use url::{Position, Url};

/// The RFC lets a crawler ignore what follows.
const MAX_BYTES: usize = 500 << 10;

/// With no rules, everything is allowed.
#[derive(Default)]
pub(super) struct Robots(Vec<Rule>);

struct Rule {
    pattern: String,
    allows: bool,
}

impl Robots {
    pub(super) fn parse(file: &[u8]) -> Self {
        let (text, ..) = encoding_rs::UTF_8.decode(&file[..file.len().min(MAX_BYTES)]);
        let mut rules = Vec::new();
        let (mut for_us, mut naming_agents) = (false, false);
        let lines = text.split(['\r', '\n']);
        for (key, value) in lines.filter_map(|line| line.split('#').next()?.split_once(':')) {
            let (key, value) = (key.trim().to_ascii_lowercase(), value.trim());
            match key.as_str() {
                "user-agent" => {
                    for_us = naming_agents && for_us || value == "*";
                    naming_agents = true;
                }
                "allow" | "disallow" => {
                    naming_agents = false;
                    rules.extend((for_us && !value.is_empty()).then(|| Rule {
                        pattern: value.to_owned(),
                        allows: key == "allow",
                    }));
                }
                _ => {}
            }
        }
        Self(rules)
    }

    /// The longest rule that matches decides, and of two as long the one that allows.
    pub(super) fn allow(&self, url: &Url) -> bool {
        let path = &url[Position::BeforePath..Position::AfterQuery];
        let matching = self.0.iter().filter(|rule| rule.matches(path));
        let decisive = matching.max_by_key(|rule| (rule.pattern.len(), rule.allows));
        decisive.is_none_or(|rule| rule.allows)
    }
}

impl Rule {
    /// A pattern matches the start of a path; `*` is any text, and a final `$` the path's end.
    fn matches(&self, path: &str) -> bool {
        let Some(whole) = self.pattern.strip_suffix('$') else {
            return starts_like(path, &self.pattern);
        };
        match whole.rsplit_once('*') {
            Some((start, end)) => path
                .strip_suffix(end)
                .is_some_and(|path| starts_like(path, start)),
            None => path == whole,
        }
    }
}

fn starts_like(path: &str, pattern: &str) -> bool {
    let mut pieces = pattern.split('*');
    let rest = pieces.next().and_then(|first| path.strip_prefix(first));
    rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_rule_of_the_groups_for_everyone_decides() {
        let robots = Robots::parse(
            b"User-agent: other\r\nDisallow: /\r\n\r\nUser-agent: *\r\nUser-agent: also\r\n\
              Disallow: /private # staff\r\nAllow: /private/open\r\nDisallow: /*.pdf$\r\nDisallow:",
        );
        for (path, allowed) in [
            ("/", true),
            ("/private/a", false),
            ("/private/open/a", true),
            ("/a/b.pdf", false),
            ("/a/b.pdf?page=1", true),
        ] {
            let url = format!("https://site.test{path}").parse().unwrap();
            assert_eq!(robots.allow(&url), allowed, "{path}");
        }
    }
}
