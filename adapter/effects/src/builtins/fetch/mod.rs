//! `nika:fetch`: an HTTP request, and what `mode` extracts from its response.

mod crawl;
mod feed;
mod markdown;
mod metadata;
mod page;
mod request;
mod robots;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use holdpoint_language::permits::code_class;
use holdpoint_protocol::Failure;
use scraper::Selector;
use serde_json::{Value, json};
use url::Url;

use super::{Args, excerpt, invalid};
use crate::files::blocking;
use crate::net::{Caller, Response};
use crate::value::parse_response;
use crate::{Context, Effects};
use page::Page;

const FAILED: &str = "NIKA-BUILTIN-FETCH-001";

/// What to take from a response.
enum Mode {
    Markdown,
    Article,
    Text,
    Selector(Selector),
    Json,
    Metadata,
    Links,
    Feed,
    Sitemap,
    Raw,
}

pub(super) async fn fetch(
    args: Args<'_>,
    effects: &Effects,
    context: &Context,
) -> Result<Value, Failure> {
    let url = Url::parse(args.required("url"))
        .map_err(|error| invalid(FAILED, format!("`url` is not a URL: {error}")))?;
    let caller = Caller {
        permits: &context.permits,
        // A call whose own URL names code gets this far only under a `lift:`.
        may_fetch_code: context.lifts_data_as_code || code_class(&url).is_some(),
        code: FAILED,
    };
    caller.permit(&url)?;
    if let Some(options) = args.given("traverse") {
        return crawl::crawl(&effects.http, caller, url, options).await;
    }
    // Whatever can be found wrong is found before the request has its effect.
    let mode = Mode::new(args)?;
    let accepted = args.get("response")["accept"].as_array();
    let program = args.text("jq").unwrap_or(".");
    effects
        .jq
        .check(program)
        .map_err(|error| invalid(FAILED, error.to_string()))?;
    let request = request::request(args, url, &effects.setup, context).await?;
    let has_effect = !request.method.is_safe();

    let response = effects.http.send(caller, request).await?;
    let status = response.status.as_u16();
    let with_policy = |failure: Failure| match accepted {
        Some(accepted) => failure.with_detail("accepted", accepted.clone()),
        None => failure,
    };
    if !accepted.map_or(response.status.is_success(), |list| {
        list.contains(&status.into())
    }) {
        let unknown = has_effect && response.may_have_acted();
        return Err(with_policy(unwanted(caller, &response).uncertain(unknown)));
    }
    let route = route(response.url.clone());
    let is_json = matches!(mode, Mode::Json);
    let mut body = blocking(move || mode.extract(&response)).await;
    if is_json && let Ok(document) = &body {
        let output = effects.jq.run(program, document, context.start()).await;
        body = output.map_err(|error| error.to_string());
    }
    let body = body.map_err(|why| {
        // The server has acted, so this is no definite failure that a resume may repeat.
        with_policy(
            caller
                .failure(why)
                .uncertain(has_effect)
                .with_detail("status_code", status),
        )
    })?;
    Ok(match accepted {
        Some(_) => json!({"status_code": status, "url": route, "body": body}),
        None => body,
    })
}

/// The failure for a status that was not asked for, with an API's explanation of it.
fn unwanted(caller: Caller, response: &Response) -> Failure {
    let answer = if response.is_page() {
        &[][..]
    } else {
        &response.body
    };
    caller.status_failure(response, &excerpt(&String::from_utf8_lossy(answer)))
}

/// `url` without the parts that may be credentials.
fn route(mut url: Url) -> String {
    url.set_query(None);
    url.set_fragment(None);
    // These fail only for a URL that has no host, and so no user.
    let _ = url.set_password(None).and(url.set_username(""));
    url.into()
}

impl Mode {
    fn new(args: Args) -> Result<Self, Failure> {
        Ok(match args.text("mode").unwrap_or("markdown") {
            "article" => Self::Article,
            "text" => Self::Text,
            "selector" => {
                let css = args.required("selector");
                let selector = page::selector(css).ok_or_else(|| {
                    invalid(FAILED, format!("`{}` is not a CSS selector", excerpt(css)))
                })?;
                Self::Selector(selector)
            }
            "jq" => Self::Json,
            "metadata" => Self::Metadata,
            "links" => Self::Links,
            "feed" => Self::Feed,
            "sitemap" => Self::Sitemap,
            "raw" => Self::Raw,
            _ => Self::Markdown,
        })
    }

    fn extract(&self, response: &Response) -> Result<Value, String> {
        let page = || Page::of(response);
        Ok(match self {
            Self::Raw => text(response)?.into(),
            Self::Markdown | Self::Article | Self::Text if !response.is_page() => {
                text(response)?.into()
            }
            Self::Markdown => markdown::whole(page()?)?.into(),
            Self::Article => markdown::article(page()?)?.into(),
            Self::Text => page()?.text().into(),
            Self::Selector(selector) => page()?.html_of(selector)?.into(),
            Self::Metadata => metadata::metadata(&page()?)?,
            Self::Links => page()?.links().map(String::from).collect(),
            Self::Json if response.body.is_empty() => Value::Null,
            Self::Json => parse_response(&text(response)?)
                .map_err(|why| format!("the response is not JSON: {why}"))?,
            Self::Feed => feed::feed(response)?,
            Self::Sitemap => feed::sitemap(&text(response)?)?,
        })
    }
}

/// The body, in the character set that its header names, or else UTF-8.
fn text(response: &Response) -> Result<Cow<'_, str>, String> {
    match charset(&response.content_type)
        .unwrap_or(UTF_8)
        .decode(&response.body)
    {
        (text, _, false) => Ok(text),
        (_, encoding, true) => Err(format!("the response is not {} text", encoding.name())),
    }
}

/// The encoding after the first `charset=` in `text`, which is in lower case.
fn charset(text: &str) -> Option<&'static Encoding> {
    let (_, rest) = text.split_once("charset=")?;
    let mut words = rest
        .trim_start_matches(['"', '\''])
        .split(['"', '\'', ';', ' ', '/', '>']);
    Encoding::for_label(words.next()?.as_bytes())
}

/// An object of the fields that hold something.
fn present<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let is_empty = |value: &Value| {
        value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
    };
    fields
        .into_iter()
        .filter(|(_, value)| !is_empty(value))
        .collect()
}
