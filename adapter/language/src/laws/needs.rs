//! Works out each task's needs from its verb and its arguments.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;
use url::Url;

use super::origin::{Origins, dotted};
use super::resolve::{Resolved, Resolver};
use super::survey::{Basis, Need};
use crate::catalogue::{self, Access};
use crate::expr::{Data, DataKind, Template};
use crate::model::{Agent, Child, Invoke, Program, Prompting, Target, Verb, Vision};
use crate::permits::{self, Grant};
use crate::{Name, Span, Task, TaskId, Workflow};

/// The most items of a known list for which a fan-out's targets are worked out one by one.
const MAX_EXPANDED_ITEMS: usize = 64;

/// The needs of each workflow that is called, so that one called many times is surveyed once.
type Children = FxHashMap<*const Workflow, Rc<[Need]>>;

pub(super) fn of(workflow: &Workflow) -> Vec<Need> {
    needs_of(workflow, &mut Children::default())
}

/// For each task, the first to call the same workflow, or else itself. Only that one lists the needs.
pub(super) fn first_callers(workflow: &Workflow) -> impl Iterator<Item = TaskId> {
    let mut callers = FxHashMap::default();
    workflow.tasks.iter().map(move |task| {
        match task
            .verb
            .child()
            .and_then(|child| child.workflow.as_deref())
        {
            Some(child) => *callers.entry(std::ptr::from_ref(child)).or_insert(task.id),
            None => task.id,
        }
    })
}

fn needs_of(workflow: &Workflow, children: &mut Children) -> Vec<Need> {
    let mut needs = Vec::new();
    for (task, first) in workflow.tasks.iter().zip(first_callers(workflow)) {
        if first != task.id {
            continue;
        }
        let origins = Origins::of(task);
        let resolver = Resolver::new(workflow, &origins);
        Collector {
            task,
            origins: &origins,
            resolver: &resolver,
            needs: &mut needs,
        }
        .verb(children);
    }
    needs
}

struct Collector<'a> {
    task: &'a Task,
    origins: &'a Origins<'a>,
    resolver: &'a Resolver<'a>,
    needs: &'a mut Vec<Need>,
}

impl<'a> Collector<'a> {
    fn verb(&mut self, children: &mut Children) {
        if let Some(prompting) = self.task.verb.prompting() {
            self.project_files(prompting);
        }
        match &self.task.verb {
            Verb::Exec(exec) => match &exec.program {
                Program::Shell(line) => self.push(line.span, Grant::AnyProgram, Basis::Written),
                Program::Command(argv) => argv
                    .iter()
                    .take(1)
                    .for_each(|program| self.program(program)),
            },
            Verb::Infer(infer) => {
                for image in &infer.vision {
                    if let Vision::File(path) = image {
                        self.target(Access::Read, path);
                    }
                }
            }
            Verb::Agent(agent) => self.agent(agent),
            Verb::Invoke(invoke) => match &invoke.target {
                Target::Tool(tool) => self.tool(tool, invoke),
                Target::Workflow(child) => self.child(child, children),
                Target::Registry(_) => {}
            },
            Verb::Missing => {}
        }
    }

    fn project_files(&mut self, prompting: &Prompting) {
        let texts = prompting
            .system
            .iter()
            .chain([&prompting.prompt])
            .filter_map(|text| text.file.as_deref());
        for file in texts.chain(
            prompting
                .schema
                .iter()
                .filter_map(|schema| schema.file.as_ref()),
        ) {
            self.push(file.span, Grant::Read(file.value.clone()), Basis::Loaded);
        }
    }

    fn program(&mut self, template: &'a Template) {
        let (program, basis) = match self.resolver.whole(template) {
            Some(program) => (program.into_owned(), self.basis(template)),
            None => (template.text().to_owned(), Basis::Unknown),
        };
        self.push(template.span, Grant::Program(program), basis);
    }

    fn agent(&mut self, agent: &Agent) {
        for skill in &agent.skills {
            self.push(
                skill.path.span,
                Grant::Read(skill.path.value.clone()),
                Basis::Loaded,
            );
        }
        let offered: permits::Tools = agent.tools.iter().map(Template::text).collect();
        for entry in &agent.tools {
            let Some(pattern) = entry.as_literal() else {
                continue;
            };
            let builtins = catalogue::builtins()
                .filter(|builtin| builtin.needs_grant())
                .map(|builtin| builtin.name);
            let builtins = builtins.filter(|tool| permits::whitelist_admits([pattern], tool));
            let others = (pattern.starts_with("mcp:") || pattern == "**").then_some(pattern);
            for tool in builtins.chain(others).filter(|tool| offered.admits(tool)) {
                self.push(entry.span, Grant::Tool(tool.to_owned()), Basis::Written);
            }
        }
    }

    fn tool(&mut self, tool: &Name, invoke: &'a Invoke) {
        let builtin = catalogue::builtin(tool);
        if builtin.map_or(tool.starts_with("mcp:"), catalogue::Builtin::needs_grant) {
            self.push(tool.span, Grant::Tool(tool.value.clone()), Basis::Written);
        }
        let Some(builtin) = builtin else { return };
        let channel = invoke.arg("channel").and_then(Data::as_str);
        let names_no_target = match builtin.name {
            "nika:notify" => channel.is_some_and(|channel| channel != "webhook"),
            "nika:decide" => !self.is_text(invoke.arg("bundle")),
            _ => false,
        };
        for arg in builtin.args.iter().filter(|_| !names_no_target) {
            for template in invoke
                .arg(arg.name)
                .map_or(&[][..], items)
                .iter()
                .filter_map(Data::as_template)
            {
                arg.access
                    .iter()
                    .for_each(|&access| self.target(access, template));
            }
        }
        match builtin.name {
            "nika:grep" if invoke.arg("path").is_none() => {
                self.add(Access::Walk, tool.span, ".", Basis::Written);
            }
            "nika:chart" => self.nested_paths(invoke.arg("data").map_or(&[], std::slice::from_ref)),
            "nika:fetch" => {
                let first = self.needs.len();
                self.nested_paths(invoke.arg("multipart").map_or(&[], items));
                // The language judges an upload's files only when they are opened.
                for need in self.needs[first..]
                    .iter_mut()
                    .filter(|need| need.is_static())
                {
                    need.basis = Basis::Outline;
                }
            }
            _ => {}
        }
    }

    /// Whether `data` is certain to be a string.
    fn is_text(&self, data: Option<&Data>) -> bool {
        data.and_then(Data::as_template).is_some_and(|template| {
            template.as_expr().is_none_or(|expr| {
                self.resolver
                    .value(expr)
                    .is_some_and(|value| value.is_string())
            })
        })
    }

    fn nested_paths(&mut self, parts: &'a [Data]) {
        for path in parts
            .iter()
            .filter_map(|part| part.get("path")?.as_template())
        {
            self.target(Access::Read, path);
        }
    }

    fn child(&mut self, child: &Child, children: &mut Children) {
        let Some(workflow) = child.workflow.as_deref() else {
            return;
        };
        let key = std::ptr::from_ref(workflow);
        let needs = children.get(&key).cloned().unwrap_or_else(|| {
            let mut needs = needs_of(workflow, children);
            let mut seen = FxHashSet::default();
            needs.retain(|need| {
                need.basis != Basis::Loaded && seen.insert((need.grant.clone(), need.basis.clone()))
            });
            Rc::clone(children.entry(key).or_insert(needs.into()))
        });
        self.needs.extend(needs.iter().map(|need| Need {
            task: self.task.id,
            span: child.path.span,
            // The call may well replace a default.
            basis: match (&need.basis, &need.grant) {
                (Basis::Default(_), Grant::Program(_)) => Basis::Unknown,
                (Basis::Default(_), _) => Basis::Outline,
                (basis, _) => basis.clone(),
            },
            in_child: true,
            ..need.clone()
        }));
    }

    /// Notes the path or the URL in `template`.
    fn target(&mut self, access: Access, template: &'a Template) {
        let Resolved { text, is_whole } = self.resolver.text(template);
        if is_whole {
            return self.add(access, template.span, &text, self.basis(template));
        }
        let items = self
            .task
            .for_each
            .as_ref()
            .and_then(|each| match each.items.as_expr() {
                Some(expr) => self.resolver.value(expr),
                None => each.items.to_literal().map(Cow::Owned),
            });
        let items = items
            .as_deref()
            .and_then(Value::as_array)
            .filter(|items| items.len() <= MAX_EXPANDED_ITEMS);
        let outlines = match items {
            Some(items) => items
                .iter()
                .map(|item| self.resolver.for_item(item).text(template).text)
                .collect(),
            None => vec![text],
        };
        for outline in outlines {
            let is_known = match access {
                Access::Request => host_of(&outline).is_some_and(|host| !host.contains('*')),
                _ => !outline.starts_with('*'),
            };
            if is_known {
                self.add(access, template.span, &outline, Basis::Outline);
            } else {
                self.push(
                    template.span,
                    grant(access, template.text().to_owned()),
                    Basis::Unknown,
                );
            }
        }
    }

    fn add(&mut self, access: Access, span: Span, text: &str, basis: Basis) {
        let target = match access {
            Access::Request => host_of(text),
            Access::Walk => Some(permits::literal_prefix(text).to_owned()),
            _ => Some(text.to_owned()),
        };
        let Some(target) = target else { return };
        self.needs.push(Need {
            task: self.task.id,
            span,
            grant: grant(access, target),
            basis,
            is_folder: matches!(access, Access::Walk | Access::WriteInto),
            in_child: false,
        });
    }

    fn push(&mut self, span: Span, grant: Grant, basis: Basis) {
        self.needs.push(Need {
            task: self.task.id,
            span,
            grant,
            basis,
            is_folder: false,
            in_child: false,
        });
    }

    fn basis(&self, template: &'a Template) -> Basis {
        self.origins
            .untrusted(template)
            .map_or(Basis::Written, |source| Basis::Default(dotted(source)))
    }
}

fn grant(access: Access, target: String) -> Grant {
    match access {
        Access::Read | Access::Walk => Grant::Read(target),
        Access::Write | Access::WriteInto => Grant::Write(target),
        Access::Request => Grant::Host(target),
    }
}

/// The items of a list, or any other value alone.
fn items(data: &Data) -> &[Data] {
    match &data.kind {
        DataKind::List(items) => items,
        _ => std::slice::from_ref(data),
    }
}

pub(super) fn host_of(url: &str) -> Option<String> {
    Some(permits::canonical_host(Url::parse(url).ok()?.host_str()?).into_owned())
}
