//! Reads the files whose text reaches a model: prompts, schemas and skills.
//!
//! A path is judged against `permits.fs.read` first. One that is not granted is never opened.

use std::io;
use std::path::{Component, Path, PathBuf};

use super::inside::Inside;
use super::session::{Session, beside, reason};
use crate::expr::Template;
use crate::files::normalize;
use crate::laws::grant;
use crate::model::{Prompting, Schema, Skill, Verb};
use crate::permits::{Grant, Permits};
use crate::yaml::{self, Kind, MAX_SCALAR_BYTES, OffsetMap};
use crate::{Diagnostic, Name, Workflow, parse};

/// The file that marks a project's root.
const PROJECT_FILE: &str = "nika.yaml";
/// How many folders above a workflow the project's root may be.
const MAX_CLIMB: usize = 16;
/// How many files that lack a permit come with a fix. The rest get theirs as these are mended.
const MAX_FIXES: usize = 16;

/// Reads for one workflow.
struct Attacher<'a, 'f> {
    session: &'a mut Session<'f>,
    path: &'a Path,
    permits: Option<&'a Permits>,
    findings: &'a mut Vec<Diagnostic>,
    denials: Vec<Denial>,
    inside: Inside,
}

/// A file that was not read for want of a permit.
pub(super) struct Denial {
    /// The position of its finding.
    finding: usize,
    grant: Grant,
}

/// Adds the fix to the first few `denials`. It needs the children too, if it writes a whole block.
pub(super) fn offer_permits(
    workflow: &Workflow,
    denials: Vec<Denial>,
    findings: &mut [Diagnostic],
) {
    for Denial { finding, grant } in denials.into_iter().take(MAX_FIXES) {
        findings[finding].fixes.extend(grant::add(workflow, grant));
    }
}

impl Session<'_> {
    pub(super) fn attach(
        &mut self,
        workflow: &mut Workflow,
        findings: &mut Vec<Diagnostic>,
    ) -> Vec<Denial> {
        let mut attacher = Attacher {
            session: self,
            path: &workflow.path,
            permits: workflow.permits.as_deref(),
            findings,
            denials: Vec::new(),
            inside: Inside::default(),
        };
        for task in &mut workflow.tasks {
            match &mut task.verb {
                Verb::Infer(infer) => attacher.prompting(&mut infer.prompting),
                Verb::Agent(agent) => {
                    attacher.prompting(&mut agent.prompting);
                    for skill in &mut agent.skills {
                        attacher.skill(skill);
                    }
                }
                _ => {}
            }
        }
        attacher.denials
    }

    /// The folder that holds `target` and is no higher than the project's root. That root is the
    /// nearest folder with a project file, or else the first workflow's own.
    fn folder_holding(&mut self, target: &Path) -> Option<PathBuf> {
        let holds = |folder: &PathBuf| {
            target
                .strip_prefix(folder)
                .is_ok_and(|rest| !rest.starts_with(Component::ParentDir))
        };
        if holds(&self.home) {
            return Some(self.home.clone());
        }
        let mut holder = None;
        for folder in std::iter::successors(Some(self.home.clone()), |folder| {
            Some(normalize(&folder.join("..")))
        })
        .take(MAX_CLIMB)
        {
            let is_root = self.read(&folder.join(PROJECT_FILE)).is_ok();
            holder = holder.or(Some(folder).filter(holds));
            if is_root {
                return holder;
            }
        }
        None
    }
}

impl Attacher<'_, '_> {
    fn prompting(&mut self, prompting: &mut Prompting) {
        for template in [&mut prompting.prompt]
            .into_iter()
            .chain(&mut prompting.system)
        {
            let Some(file) = template.file.clone() else {
                continue;
            };
            if let Some(text) = self.project_file(&file) {
                let (span, mut found) = (template.span, Vec::new());
                *template = Template::parse(&text, span, &OffsetMap::Fixed(file.span), &mut found);
                if !found.is_empty() {
                    // Once more, for the places of the faults in the file itself.
                    found.clear();
                    Template::parse(&text, span, &OffsetMap::Shifted(0), &mut found);
                    self.report_inside(&file, &text, found, None);
                }
                template.file = Some(file);
            }
        }
        if let Some(schema) = &mut prompting.schema {
            self.schema(schema);
        }
    }

    fn schema(&mut self, schema: &mut Schema) -> Option<()> {
        const CODE: &str = "NIKA-TYPE-007";
        let file = schema.file.as_ref()?;
        let (document, faults) = yaml::parse(self.project_file(file)?);
        if !faults.is_empty() {
            self.report_inside(file, document.text(), faults, Some(CODE));
            return None;
        }
        let Some(root) = document.root().filter(|root| root.kind() == Kind::Map) else {
            return self.refuse(CODE, file, "does not hold a JSON Schema, which is a map");
        };
        let mut found = Vec::new();
        let read = parse::read_schema(root, &mut found);
        self.report_inside(file, document.text(), found, None);
        if read.refers_outside() {
            return self.refuse(CODE, file, "has a `$ref` to something outside it");
        }
        (schema.value, schema.shape) = (read.value, read.shape);
        Some(())
    }

    fn project_file(&mut self, file: &Name) -> Option<String> {
        const PATH_LAW: &str = "NIKA-FILE-001";
        let relative = file.strip_prefix("./").unwrap_or(file);
        let is_plain =
            |segment: &str| segment == ".." || !segment.is_empty() && !segment.starts_with('.');
        if !is_static(file) {
            return self.refuse(
                PATH_LAW,
                file,
                "must name one file, with no expression or pattern",
            );
        }
        if file.contains(['\\', ':']) || !relative.split('/').all(is_plain) {
            return self.refuse(
                PATH_LAW,
                file,
                "must be a relative path with no hidden or empty part",
            );
        }
        let target = beside(self.path, file);
        let Some(folder) = self.session.folder_holding(&target) else {
            return self.refuse(PATH_LAW, file, "is outside the project");
        };
        self.granted(file)?;
        if target
            .ancestors()
            .take_while(|part| *part != folder)
            .any(|part| self.session.files.is_link(part))
        {
            return self.refuse(PATH_LAW, file, "goes through a symbolic link");
        }
        match self.session.read(&target) {
            Ok(text) if text.len() <= MAX_SCALAR_BYTES => Some(clean(&text)),
            Ok(_) => self.refuse(
                "NIKA-FILE-003",
                file,
                &format!("has more than {MAX_SCALAR_BYTES} bytes"),
            ),
            Err(error) => {
                let is_content = matches!(
                    error.kind(),
                    io::ErrorKind::InvalidData | io::ErrorKind::FileTooLarge
                );
                let code = if is_content {
                    "NIKA-FILE-003"
                } else {
                    "NIKA-FILE-002"
                };
                self.refuse(code, file, &format!("cannot be read: {}", reason(&error)))
            }
        }
    }

    fn skill(&mut self, skill: &mut Skill) -> Option<()> {
        const UNRESOLVED: &str = "NIKA-AGENT-003";
        let file = &skill.path;
        if !is_static(file) {
            return self.refuse(
                UNRESOLVED,
                file,
                "must name one skill file, with no expression or pattern",
            );
        }
        self.granted(file)?;
        let text = match self.session.read(&beside(self.path, file)) {
            Ok(text) => clean(&text),
            Err(error) => {
                return self.refuse(
                    UNRESOLVED,
                    file,
                    &format!("cannot be read: {}", reason(&error)),
                );
            }
        };
        match read_skill(&text) {
            Ok([name, description, body]) => {
                (skill.name, skill.description, skill.body) = (name, description, body);
            }
            Err(problem) => {
                return self.refuse(
                    "NIKA-AGENT-004",
                    file,
                    &format!("is not an Agent Skill: {problem}"),
                );
            }
        }
        Some(())
    }

    fn granted(&mut self, file: &Name) -> Option<()> {
        let grant = Grant::Read(file.value.clone());
        let (code, problem) = match self.permits {
            Some(permits) if permits.allows(&grant) => return Some(()),
            Some(_) => ("NIKA-SEC-004", "is outside `permits.fs.read`"),
            None => (
                "NIKA-AUTH-006",
                "needs a permit, and the workflow has no `permits` block",
            ),
        };
        let finding = self.findings.len();
        self.denials.push(Denial { finding, grant });
        let finding = Diagnostic::new(code, file.span, format!("reading `{file}` {problem}"));
        self.findings.push(
            finding.with_help("its text reaches the model, so list it under `permits.fs.read`"),
        );
        None
    }

    fn refuse<T>(&mut self, code: &'static str, file: &Name, problem: &str) -> Option<T> {
        self.findings.push(Diagnostic::new(
            code,
            file.span,
            format!("`{file}` {problem}"),
        ));
        None
    }

    /// Reports at `written` what was found in that file's `text`.
    fn report_inside(
        &mut self,
        written: &Name,
        text: &str,
        found: Vec<Diagnostic>,
        code: Option<&'static str>,
    ) {
        let faults = found.into_iter().map(|fault| Diagnostic {
            code: code.unwrap_or(fault.code),
            also: None,
            ..fault
        });
        self.findings
            .extend(self.inside.report(self.path, written, text, faults));
    }
}

fn is_static(path: &str) -> bool {
    !Template::is_in(path) && !path.contains(['*', '?', '['])
}

/// The text as it would be had an editor added no mark and no carriage returns.
fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

/// The name, description and body of a `SKILL.md`.
fn read_skill(text: &str) -> Result<[String; 3], &'static str> {
    let mut lines = text.split_inclusive('\n');
    let is_fence = |line: &str| line.trim_end() == "---";
    lines
        .next()
        .filter(|line| is_fence(line))
        .ok_or("it does not start with `---`")?;
    let count = lines
        .clone()
        .position(is_fence)
        .ok_or("its front matter is never closed")?;
    let (front, faults) = yaml::parse(lines.by_ref().take(count).collect::<String>());
    let parses = faults.iter().all(|fault| fault.code != "NIKA-PARSE-001");
    let map = front
        .root()
        .filter(|root| parses && root.kind() == Kind::Map)
        .ok_or("its front matter is not a YAML map")?;
    let filled =
        |key| Some(map.get(key)?.as_str()?.trim().to_owned()).filter(|text| !text.is_empty());
    Ok([
        filled("name").ok_or("it has no `name`")?,
        filled("description").ok_or("it has no `description`")?,
        lines.skip(1).collect::<String>().trim().to_owned(),
    ])
}
