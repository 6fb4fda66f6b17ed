//! `initialize`.

use holdpoint_protocol::dap::requests::InitializeArguments;
use holdpoint_protocol::dap::types::{Capabilities, ExceptionBreakpointsFilter};

use crate::breakpoints::Filter;
use crate::dap::Adapter;

pub(super) fn initialize(adapter: &mut Adapter, arguments: InitializeArguments) -> Capabilities {
    adapter.editor.introduction = arguments;
    let filters = Filter::ALL.map(|filter| ExceptionBreakpointsFilter {
        filter: filter.name().to_owned(),
        label: filter.label().to_owned(),
        description: Some(filter.description().to_owned()),
        default: Some(filter == Filter::DEFAULT),
        ..ExceptionBreakpointsFilter::default()
    });
    Capabilities {
        completion_trigger_characters: Some(vec![".".to_owned()]),
        exception_breakpoint_filters: Some(filters.into()),
        support_terminate_debuggee: Some(true),
        supports_breakpoint_locations_request: Some(true),
        supports_cancel_request: Some(true),
        supports_clipboard_context: Some(true),
        supports_completions_request: Some(true),
        supports_conditional_breakpoints: Some(true),
        supports_configuration_done_request: Some(true),
        supports_data_breakpoints: Some(true),
        supports_evaluate_for_hovers: Some(true),
        supports_exception_info_request: Some(true),
        supports_function_breakpoints: Some(true),
        supports_hit_conditional_breakpoints: Some(true),
        supports_loaded_sources_request: Some(true),
        supports_log_points: Some(true),
        supports_restart_frame: Some(true),
        supports_restart_request: Some(true),
        supports_set_expression: Some(true),
        supports_set_variable: Some(true),
        supports_step_back: Some(true),
        supports_terminate_request: Some(true),
        ..Capabilities::default()
    }
}
