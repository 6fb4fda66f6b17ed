//! The `feed` and `sitemap` modes.

use std::sync::LazyLock;

use feed_rs::model::{Entry, Link, MediaContent, Text};
use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::Event;
use regex::bytes::Regex;
use serde_json::{Map, Value};

use super::present;
use crate::net::Response;

/// The library makes a record of nearly a kilobyte of even an empty item.
const MAX_ITEMS: usize = 100_000;

/// What each item of RSS, Atom or JSON Feed has once.
static ITEM: LazyLock<Result<Regex, regex::Error>> =
    LazyLock::new(|| Regex::new(r#"(?-u)<(\w+:)?(item|entry)[\s/>]|"id"\s*:"#));

pub(super) fn feed(response: &Response) -> Result<Value, String> {
    let mut items = ITEM.iter().flat_map(|item| item.find_iter(&response.body));
    if items.nth(MAX_ITEMS).is_some() {
        return Err(format!("the feed has more than {MAX_ITEMS} items"));
    }
    let parser = feed_rs::parser::Builder::new()
        .base_uri(Some(&response.url))
        // The library would invent ids, some of them at random.
        .id_generator(|_, _, _| String::new())
        .build();
    let feed = parser
        .parse(response.body.as_slice())
        .map_err(|error| format!("the response is not a feed: {error}"))?;
    let mut output = present([
        ("title", text(feed.title)),
        ("description", text(feed.description)),
        ("link", page_link(&feed.links)),
        ("updated", moment(feed.updated.map(|time| time.timestamp()))),
    ]);
    output["items"] = feed.entries.into_iter().map(entry).collect();
    Ok(output)
}

fn entry(entry: Entry) -> Value {
    let author = entry
        .authors
        .into_iter()
        .find_map(|who| who.name.or(who.email));
    let media = entry.media.into_iter().flat_map(|object| {
        let contents = object.content.into_iter();
        contents.map(move |content| MediaContent {
            duration: content.duration.or(object.duration),
            ..content
        })
    });
    present([
        ("id", entry.id.into()),
        ("title", text(entry.title)),
        ("link", page_link(&entry.links)),
        ("author", author.into()),
        ("summary", text(entry.summary)),
        (
            "content",
            entry.content.and_then(|content| content.body).into(),
        ),
        (
            "published",
            moment(entry.published.map(|time| time.timestamp())),
        ),
        (
            "updated",
            moment(entry.updated.map(|time| time.timestamp())),
        ),
        (
            "categories",
            entry
                .categories
                .into_iter()
                .map(|category| category.term)
                .collect(),
        ),
        ("media", media.filter_map(attachment).collect()),
    ])
}

fn attachment(media: MediaContent) -> Option<Value> {
    Some(present([
        ("url", String::from(media.url?).into()),
        (
            "type",
            media.content_type.map(|kind| kind.to_string()).into(),
        ),
        ("size", media.size.into()),
        (
            "duration_secs",
            media.duration.map(|length| length.as_secs()).into(),
        ),
    ]))
}

fn text(text: Option<Text>) -> Value {
    text.map(|text| text.content).into()
}

fn moment(unix_seconds: Option<i64>) -> Value {
    let instant = unix_seconds.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    instant.map(|instant| instant.to_string()).into()
}

/// The link for people to follow, rather than the feed's link to itself.
fn page_link(links: &[Link]) -> Value {
    let page = links
        .iter()
        .find(|link| matches!(link.rel.as_deref(), None | Some("alternate")));
    page.map(|link| link.href.as_str()).into()
}

/// The entries of a sitemap or of a sitemap index.
pub(super) fn sitemap(xml: &str) -> Result<Value, String> {
    entries(xml).map_err(|why| format!("the response is not a sitemap: {why}"))
}

fn entries(xml: &str) -> Result<Value, Box<dyn std::error::Error>> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    let mut entries = Vec::new();
    let mut fields = Map::new();
    let mut content = String::new();
    let mut depth = 0_usize;
    loop {
        match reader.read_event()? {
            Event::Start(tag) => {
                if depth == 0 && !matches!(tag.local_name().as_ref(), "urlset" | "sitemapindex") {
                    return Err("it is no <urlset> or <sitemapindex>".into());
                }
                depth += 1;
                content.clear();
            }
            Event::Text(text) => content += &text.xml10_content(),
            Event::CData(text) => content += &text.xml10_content(),
            Event::GeneralRef(name) => content += &unescape(&format!("&{};", &*name))?,
            Event::End(tag) => {
                match (depth, tag.local_name().as_ref()) {
                    (0 | 1, _) => return Ok(entries.into()),
                    (2, _) => {
                        let fields = std::mem::take(&mut fields);
                        entries.extend(fields.contains_key("loc").then_some(Value::Object(fields)));
                    }
                    (3, name @ ("loc" | "lastmod" | "changefreq" | "priority")) => {
                        fields.insert(name.to_owned(), content.trim().into());
                    }
                    _ => {}
                }
                depth -= 1;
            }
            Event::Eof => return Err("it is not a whole XML document".into()),
            _ => {}
        }
    }
}
