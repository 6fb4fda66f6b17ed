//! Resolves every name: that it is declared, that it may be read where it stands, and that a path
//! into a typed value exists.

use rustc_hash::{FxHashMap, FxHashSet};

use super::hoist;
use super::inside::{Inside, MAX_INSIDE};
use super::paths::{invalid_path, missing_field, output_type};
use crate::expr::{Data, Expr, Reference, Root, Template};
use crate::model::Surface;
use crate::suggest::MAX_SUGGESTIONS;
use crate::{Diagnostic, Edit, Fix, Name, Span, Task, TaskId, Workflow};

const UNRESOLVED: &str = "NIKA-VAR-001";
const NO_SUCH_TASK: &str = "NIKA-DAG-002";
pub(super) const OUTSIDE_BOUNDARY: &str = "NIKA-VAR-021";
/// Past this many findings, a stray reference is reported without its fix, which searches the graph.
const MAX_HOISTS: usize = 500;

pub(super) fn check(workflow: &Workflow, findings: &mut Vec<Diagnostic>) {
    let extracts = workflow.tasks.iter().flat_map(|task| {
        task.extract
            .iter()
            .map(|binding| (task.id, binding.name.as_str()))
    });
    let mut resolver = Resolver {
        workflow,
        extracts: extracts.collect(),
        bindings: FxHashMap::default(),
        inside: Inside::default(),
        findings,
    };
    if let Some(model) = &workflow.model {
        resolver.template(Site::Model, model);
    }
    for output in workflow.outputs.values() {
        resolver.template(Site::Output, &output.value);
    }
    for task in &workflow.tasks {
        resolver.task(task);
    }
}

/// Where a reference stands.
#[derive(Clone, Copy)]
enum Site<'a> {
    Model,
    Output,
    Task(&'a Task, Surface),
}

struct Resolver<'a> {
    workflow: &'a Workflow,
    extracts: FxHashSet<(TaskId, &'a str)>,
    /// Those of the task at hand.
    bindings: FxHashMap<&'a str, &'a Data>,
    inside: Inside,
    findings: &'a mut Vec<Diagnostic>,
}

impl<'a> Resolver<'a> {
    fn task(&mut self, task: &'a Task) {
        self.bindings.clear();
        self.bindings.extend(
            task.with
                .iter()
                .map(|binding| (binding.name.as_str(), &binding.value)),
        );
        for after in &task.after {
            if self.workflow.task_id(&after.task).is_none() {
                self.findings.push(self.unknown_wait(task, &after.task));
            }
        }
        let first = self.findings.len();
        task.each_template(&mut |surface, template| {
            self.template(Site::Task(task, surface), template);
        });
        if first < MAX_HOISTS {
            hoist::offer(self.workflow, task, &mut self.findings[first..]);
        }
    }

    fn template(&mut self, site: Site<'a>, template: &Template) {
        let Some(written) = &template.file else {
            return template.each_reference(&mut |reference| {
                let fault = self.fault(site, reference);
                self.findings.extend(fault);
            });
        };
        let mut faults = Vec::new();
        for island in template.islands() {
            let span = Span::new(island.range.start, island.range.end);
            island.expr.each_reference(&mut |reference| {
                if faults.len() < MAX_INSIDE {
                    let fault = self.fault(site, reference);
                    faults.extend(fault.map(|fault| Diagnostic { span, ..fault }));
                }
            });
        }
        let (path, text) = (&self.workflow.path, template.text());
        self.findings
            .extend(self.inside.report(path, written, text, faults));
    }

    fn fault(&self, site: Site<'a>, reference: &Reference) -> Option<Diagnostic> {
        let (workflow, root) = (self.workflow, &reference.root);
        let name = match (root, reference.name()) {
            (Root::Tasks, _) => return self.task_fault(site, reference),
            (Root::Group, _) => return self.group_fault(site, reference),
            (Root::Item | Root::Index, _) => return local_fault(site, reference),
            (Root::Unknown(word), _) => return Some(self.foreign_root(word, reference)),
            (_, Some(name)) => name,
            (Root::Inputs | Root::Const, None) => return None,
            (Root::With, None) if matches!(site, Site::Task(..)) => return None,
            (_, None) => {
                let root = root.as_str();
                let message =
                    format!("`{root}` cannot be read as a whole here, or by a computed name");
                let help = format!("write out the name to read, as in `{root}.NAME`");
                return Some(
                    Diagnostic::new(UNRESOLVED, reference.span(), message).with_help(help),
                );
            }
        };
        let undeclared = || Some(self.undeclared(UNRESOLVED, root, name, None));
        match root {
            Root::With => self.binding_fault(site, name, reference),
            Root::Inputs => match workflow.inputs.get(name.as_str()) {
                Some(input) => missing_field(&input.ty, reference, 1),
                None => undeclared(),
            },
            Root::Const if workflow.constants.contains_key(name.as_str()) => None,
            Root::Secrets if workflow.secrets.contains_key(name.as_str()) => None,
            Root::Run if workflow.names_under(root, None).contains(&name.as_str()) => None,
            _ => undeclared(),
        }
    }

    fn binding_fault(
        &self,
        site: Site<'a>,
        name: &Name,
        reference: &Reference,
    ) -> Option<Diagnostic> {
        let refuse = |code, message: &str| Some(Diagnostic::new(code, reference.span(), message));
        let Site::Task(task, surface) = site else {
            return refuse(
                UNRESOLVED,
                "`with` belongs to a task, and cannot be read outside one",
            );
        };
        let Some(binding) = self.bindings.get(name.as_str()) else {
            return Some(self.undeclared(UNRESOLVED, &Root::With, name, Some(task)));
        };
        if surface == Surface::Items && reads_locals(binding) {
            return refuse(
                "NIKA-VAR-005",
                "the list cannot come from a binding that reads `item` or `index`",
            );
        }
        // Only `returns` is held at run time, so only there is a path through a binding provably wrong.
        let source = binding
            .as_expr()
            .and_then(Expr::as_reference)
            .filter(|_| reference.steps.len() > 1)?;
        let producer = self.workflow.task(source.name_under(&Root::Tasks)?)?;
        producer
            .returns
            .as_ref()
            .filter(|_| producer.recover().is_none())?;
        let (ty, taken) = output_type(producer, source)?;
        missing_field(&*ty.walk(&source.steps[taken..]).ok()?, reference, 1)
    }

    fn task_fault(&self, site: Site<'a>, reference: &Reference) -> Option<Diagnostic> {
        let span = reference.span();
        if let Some(help) = self.boundary_rule(site, reference) {
            let finding = Diagnostic::new(
                OUTSIDE_BOUNDARY,
                span,
                format!("`{}` cannot be read here", reference.prefix(2)),
            );
            return Some(finding.with_help(help));
        }
        let Some(name) = reference.name() else {
            let finding =
                Diagnostic::new("NIKA-VAR-020", span, "`tasks` is a namespace, not a value");
            return Some(
                finding
                    .with_help("write `tasks.NAME.output`, or read several tasks as `group.NAME`"),
            );
        };
        let Some(producer) = self.workflow.task(name) else {
            let makes_edge = matches!(site, Site::Task(_, Surface::With(_)));
            let [code, also] = if makes_edge {
                [NO_SUCH_TASK, UNRESOLVED]
            } else {
                [UNRESOLVED, NO_SUCH_TASK]
            };
            let reader = match site {
                Site::Task(task, _) => Some(task),
                Site::Model | Site::Output => None,
            };
            return Some(
                self.undeclared(code, &Root::Tasks, name, reader)
                    .answering_to(also),
            );
        };
        let Some(field) = reference.field() else {
            let fix = Fix::suggested(
                "Read its output",
                vec![Edit::insert(reference.steps[0].end, ".output")],
            );
            let finding = Diagnostic::new(
                "NIKA-VAR-020",
                span,
                format!("`tasks.{name}` is a record, not a value"),
            );
            return Some(
                finding
                    .with_help("pick a field, such as `.output` or `.status`")
                    .with_fix(fix),
            );
        };
        let is_extracted = self.extracts.contains(&(producer.id, field.as_str()));
        if !is_extracted && !producer.readable_fields().any(|known| known == field.value) {
            let finding = Diagnostic::new(
                UNRESOLVED,
                field.span,
                format!("the task `{name}` has no field `{field}`"),
            )
            .with_help(format!(
                "read `tasks.{name}.output.{field}`, or declare `{field}` under its `extract`"
            ));
            return Some(self.suggesting(finding, field, || producer.readable_fields()));
        }
        let (ty, taken) = output_type(producer, reference)?;
        let bad = ty.walk(&reference.steps[taken..]).err()?;
        Some(
            invalid_path(reference, taken, &bad)
                .with_related(producer.name.span, "this task declares the shape"),
        )
    }

    /// The rule that keeps `tasks` from being read at `site`, if one does.
    fn boundary_rule(&self, site: Site<'a>, reference: &Reference) -> Option<&'static str> {
        match site {
            Site::Model => Some("the default model is chosen before any task runs"),
            Site::Output | Site::Task(_, Surface::Recover) => None,
            Site::Task(task, _) if task.is_cleanup() => {
                let source = reference
                    .name()
                    .and_then(|name| self.workflow.task_id(name));
                let is_sibling = source.is_some_and(|source| !task.unwinds.contains(&source));
                is_sibling.then_some("cleanup reads only the task that it unwinds, since others may still be running")
            }
            Site::Task(_, Surface::With(_)) => None,
            Site::Task(..) => Some(
                "bind it under `with`, which makes the dependency visible, and read the binding",
            ),
        }
    }

    fn group_fault(&self, site: Site<'a>, reference: &Reference) -> Option<Diagnostic> {
        let span = reference.span();
        if !matches!(site, Site::Task(task, Surface::With(_)) if !task.is_cleanup()) {
            let finding = Diagnostic::new(
                OUTSIDE_BOUNDARY,
                span,
                format!("`{}` cannot be read here", reference.prefix(1)),
            );
            return Some(
                finding
                    .with_help("a group is read only under `with`, by a task that is not cleanup"),
            );
        }
        match reference.name() {
            Some(name) if self.workflow.groups.contains_key(name.as_str()) => None,
            Some(name) => Some(self.undeclared("NIKA-DAG-008", &Root::Group, name, None)),
            None => Some(Diagnostic::new(
                "NIKA-DAG-008",
                span,
                "`group` needs a name, as in `group.NAME`",
            )),
        }
    }

    fn foreign_root(&self, word: &str, reference: &Reference) -> Diagnostic {
        let span = reference.root_span;
        let code = match word {
            _ if reference.steps.is_empty() => UNRESOLVED,
            "vars" => "NIKA-VALUES-001",
            "env" => "NIKA-VALUES-002",
            _ => "NIKA-VALUES-003",
        };
        let mut finding = Diagnostic::new(
            code,
            span,
            format!("`{word}` is not a name that expressions know"),
        );
        finding.also = (code != UNRESOLVED).then_some(UNRESOLVED);
        let name = reference.name().map_or(word, |name| name.as_str());
        let home = [
            ("with", self.bindings.contains_key(name)),
            ("inputs", self.workflow.inputs.contains_key(name)),
            ("const", self.workflow.constants.contains_key(name)),
        ];
        let Some((home, _)) = home.into_iter().find(|&(_, declares)| declares) else {
            return finding
                .with_help(
                    "values are read as `inputs.NAME`, `const.NAME`, `secrets.NAME` or `with.NAME`",
                )
                .suggesting(
                    &Name::new(word.to_owned(), span),
                    Root::KNOWN.iter().map(Root::as_str),
                );
        };
        let replacement = if reference.name().is_some() {
            home.to_owned()
        } else {
            format!("{home}.{word}")
        };
        let fix = Fix::suggested(
            format!("Read `{home}.{name}`"),
            vec![Edit::replace(span, replacement)],
        );
        finding
            .with_help(format!("did you mean `{home}.{name}`?"))
            .with_fix(fix)
    }

    fn undeclared(
        &self,
        code: &'static str,
        root: &Root,
        name: &Name,
        task: Option<&Task>,
    ) -> Diagnostic {
        let message = match root {
            Root::Tasks => format!("there is no task `{name}`"),
            Root::Group => format!("no task joins a group `{name}`"),
            Root::Run => format!("`run` has no fact `{name}`"),
            _ => format!("`{name}` is not declared under `{}`", root.as_str()),
        };
        let finding = Diagnostic::new(code, name.span, message);
        self.suggesting(finding, name, || match (root, task) {
            (Root::Tasks, Some(task)) => self.possible_producers(task),
            _ => self.workflow.names_under(root, task),
        })
    }

    fn unknown_wait(&self, task: &Task, name: &Name) -> Diagnostic {
        let finding = Diagnostic::new(
            NO_SUCH_TASK,
            name.span,
            format!("there is no task `{name}`"),
        );
        self.suggesting(finding, name, || {
            let listed: FxHashSet<&str> =
                task.after.iter().map(|after| after.task.as_str()).collect();
            let mut producers = self.possible_producers(task);
            producers.retain(|producer| !listed.contains(producer));
            producers
        })
    }

    fn possible_producers(&self, task: &Task) -> Vec<&'a str> {
        let possible = self.workflow.possible_producers(task);
        let tasks = self
            .workflow
            .tasks
            .iter()
            .filter(|task| possible[task.id.index()]);
        tasks.map(|task| task.name.as_str()).collect()
    }

    fn suggesting<'n, N: IntoIterator<Item = &'n str, IntoIter: Clone>>(
        &self,
        finding: Diagnostic,
        name: &Name,
        candidates: impl FnOnce() -> N,
    ) -> Diagnostic {
        if self.findings.len() >= MAX_SUGGESTIONS {
            return finding;
        }
        finding.suggesting(name, candidates())
    }
}

fn local_fault(site: Site<'_>, reference: &Reference) -> Option<Diagnostic> {
    let (span, word) = (reference.root_span, reference.root.as_str());
    match site {
        Site::Task(_, Surface::Items) => {
            let message = format!("the list is evaluated before there is an `{word}`");
            Some(Diagnostic::new("NIKA-VAR-005", span, message).answering_to(UNRESOLVED))
        }
        Site::Task(task, _) if task.for_each.is_some() => None,
        _ => Some(Diagnostic::new(
            UNRESOLVED,
            span,
            format!("`{word}` exists only in a task with `for_each`"),
        )),
    }
}

fn reads_locals(binding: &Data) -> bool {
    let mut found = false;
    binding.each_reference(&mut |reference| {
        found |= matches!(reference.root, Root::Item | Root::Index);
    });
    found
}
