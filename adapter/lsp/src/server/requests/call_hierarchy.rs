//! Call hierarchy, in which a task "calls" the tasks that it waits for.

use holdpoint_language::{Task, Workflow};
use lsp_types::{
    CallHierarchyIncomingCall, CallHierarchyIncomingCallsParams, CallHierarchyItem,
    CallHierarchyOutgoingCall, CallHierarchyOutgoingCallsParams, CallHierarchyPrepareParams, Range,
};

use crate::analysis::dependencies::{self, Links};
use crate::analysis::outline;
use crate::analysis::symbol::{self, Kind};
use crate::server::documents::File;
use crate::server::{Server, to_lsp};

pub(crate) fn prepare(
    server: &Server,
    params: &CallHierarchyPrepareParams,
) -> Option<Vec<CallHierarchyItem>> {
    let (file, offset) = server.locate(&params.text_document_position_params)?;
    let workflow = file.workflow();
    let task = match symbol::at(workflow, offset) {
        Some((symbol, _)) if symbol.kind == Kind::Task => workflow.task(&symbol.name),
        _ => workflow.task_at(offset),
    };
    Some(vec![item(&file, task?)])
}

pub(crate) fn incoming(
    server: &Server,
    params: &CallHierarchyIncomingCallsParams,
) -> Option<Vec<CallHierarchyIncomingCall>> {
    let call = |from, from_ranges| CallHierarchyIncomingCall { from, from_ranges };
    calls(server, &params.item, dependencies::consumers, call)
}

pub(crate) fn outgoing(
    server: &Server,
    params: &CallHierarchyOutgoingCallsParams,
) -> Option<Vec<CallHierarchyOutgoingCall>> {
    let call = |to, from_ranges| CallHierarchyOutgoingCall { to, from_ranges };
    calls(server, &params.item, dependencies::producers, call)
}

fn calls<Call>(
    server: &Server,
    subject: &CallHierarchyItem,
    links: fn(&Workflow, &Task) -> Links,
    call: fn(CallHierarchyItem, Vec<Range>) -> Call,
) -> Option<Vec<Call>> {
    let file = server.snapshot(&subject.uri)?;
    let workflow = file.workflow();
    let calls = links(workflow, workflow.task(&subject.name)?)
        .into_iter()
        .map(|(other, spans)| {
            let ranges = spans.into_iter().map(|span| file.text.range(span));
            call(item(&file, &workflow[other]), ranges.collect())
        });
    Some(calls.collect())
}

fn item(file: &File, task: &Task) -> CallHierarchyItem {
    CallHierarchyItem {
        name: task.name.value.clone(),
        kind: to_lsp::symbol_kind(Kind::Task),
        tags: None,
        detail: Some(outline::action(task)),
        uri: file.uri.clone(),
        range: file.text.range(task.span),
        selection_range: file.text.range(task.name.span),
        data: None,
    }
}
