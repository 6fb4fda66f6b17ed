//! `completions`.

use holdpoint_protocol::dap::requests::CompletionsArguments;
use holdpoint_protocol::dap::responses::CompletionsResponse;
use holdpoint_protocol::dap::types::{CompletionItem, CompletionItemType};

use super::number;
use crate::Error;
use crate::console::{check_length, complete};
use crate::dap::Adapter;

pub(super) fn completions(
    adapter: &mut Adapter,
    arguments: &CompletionsArguments,
) -> Result<CompletionsResponse, Error> {
    check_length(&arguments.text)?;
    let point = adapter.point_of(arguments.frame_id).ok();
    let editor = &adapter.editor;
    let line = arguments.line.map_or(1, |line| editor.read_line(line));
    let line = arguments
        .text
        .lines()
        .nth(line.saturating_sub(1) as usize)
        .unwrap_or_default();
    // Columns count UTF-16 units.
    let column =
        usize::try_from(arguments.column.saturating_sub(editor.first_column())).unwrap_or(0);
    let typed = String::from_utf16_lossy(&line.encode_utf16().take(column).collect::<Vec<_>>());
    let (start, completions) = complete(&adapter.session, point.as_ref(), &typed);
    let (before, word) = typed.split_at(start);
    let [before, word] = [before, word].map(|text| number(text.encode_utf16().count()));
    let targets = completions.into_iter().map(|completion| CompletionItem {
        label: completion.text,
        type_field: Some(match completion.detail {
            Some(_) => CompletionItemType::Keyword,
            None => CompletionItemType::Property,
        }),
        detail: completion.detail.map(str::to_owned),
        start: Some(before + editor.first_column()),
        length: Some(word),
        ..CompletionItem::default()
    });
    Ok(CompletionsResponse {
        targets: targets.collect(),
    })
}
