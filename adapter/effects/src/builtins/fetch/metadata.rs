//! The `metadata` mode: what a page says about itself.

use scraper::ElementRef;
use serde_json::{Map, Value};

use super::page::{Page, words};
use super::present;
use crate::net::MAX_BODY_BYTES;
use crate::value::parse_response;

const MAX_ITEM_DEPTH: usize = 16;

pub(super) fn metadata(page: &Page) -> Result<Value, String> {
    let (og, twitter) = (cards(page, "og:"), cards(page, "twitter:"));
    let or_card = |own: Option<String>, key: &str| match own {
        Some(own) => own.into(),
        None => og
            .get(key)
            .or(twitter.get(key))
            .cloned()
            .unwrap_or_default(),
    };
    let link = |css| page.urls(css, "href").next().map(String::from);
    let alternates = page
        .select("link[rel~=alternate i][hreflang]")
        .filter_map(|link| {
            let href = String::from(page.base.join(link.attr("href")?).ok()?);
            Some(present([
                ("href", href.into()),
                ("hreflang", link.attr("hreflang").into()),
            ]))
        });
    let scripts = page.select("script[type='application/ld+json' i]");
    let jsonld =
        scripts.filter_map(|script| parse_response(&script.text().collect::<String>()).ok());
    let mut budget = MAX_BODY_BYTES;
    let items = page.select("[itemscope]:not([itemprop])");
    let microdata = items.map(|scope| item(page, scope, 0, &mut budget));
    Ok(present([
        ("title", or_card(title(page), "title")),
        (
            "description",
            or_card(meta(page, "description"), "description"),
        ),
        ("og", og.clone().into()),
        ("twitter", twitter.clone().into()),
        ("canonical", link("link[rel~=canonical i]").into()),
        ("lang", page.html.root_element().attr("lang").into()),
        ("author", meta(page, "author").into()),
        (
            "published_time",
            meta(page, "article:published_time").into(),
        ),
        ("favicon", link("link[rel~=icon i]").into()),
        ("alternates", alternates.collect()),
        ("jsonld", jsonld.collect()),
        ("microdata", microdata.collect::<Result<_, _>>()?),
    ]))
}

pub(super) fn title(page: &Page) -> Option<String> {
    page.select("title:not(svg title)")
        .map(words)
        .find(|title| !title.is_empty())
}

pub(super) fn meta(page: &Page, name: &str) -> Option<String> {
    metas(page)
        .find(|(key, _)| key == name)
        .map(|(_, content)| content.to_owned())
}

/// Each `<meta>` that has content, under its `property` and under its `name`.
fn metas(page: &Page) -> impl Iterator<Item = (String, &str)> {
    page.select("meta[content]").flat_map(|tag| {
        let content = tag.attr("content").unwrap_or_default().trim();
        let keys = ["property", "name"]
            .into_iter()
            .filter_map(move |key| tag.attr(key));
        keys.filter(move |_| !content.is_empty())
            .map(move |key| (key.to_lowercase(), content))
    })
}

fn cards(page: &Page, prefix: &str) -> Map<String, Value> {
    let mut cards = Map::new();
    for (key, content) in metas(page) {
        if let Some(key) = key.strip_prefix(prefix) {
            let url = matches!(key, "image" | "url").then(|| page.base.join(content).ok());
            let content = url
                .flatten()
                .map_or_else(|| content.to_owned(), String::from);
            cards.entry(key).or_insert(content.into());
        }
    }
    cards
}

/// A microdata item. Properties inside properties repeat their text, so `budget` bounds the whole.
fn item(page: &Page, scope: ElementRef, depth: usize, budget: &mut usize) -> Result<Value, String> {
    let mut properties = Map::new();
    let mut pending: Vec<_> = scope.child_elements().collect();
    pending.reverse();
    while let Some(element) = pending.pop() {
        let is_item = element.attr("itemscope").is_some();
        for name in element
            .attr("itemprop")
            .unwrap_or_default()
            .split_whitespace()
        {
            let value = if is_item && depth < MAX_ITEM_DEPTH {
                item(page, element, depth + 1, budget)?
            } else {
                property(page, element).into()
            };
            let cost = size_of::<Value>() + name.len() + value.as_str().map_or(0, str::len);
            *budget = budget
                .checked_sub(cost)
                .ok_or("the page's microdata is too large")?;
            if let Value::Array(values) = properties.entry(name).or_insert(Value::Array(Vec::new()))
            {
                values.push(value);
            }
        }
        if !is_item {
            pending.extend(element.children().rev().filter_map(ElementRef::wrap));
        }
    }
    let types = scope
        .attr("itemtype")
        .unwrap_or_default()
        .split_whitespace();
    Ok(present([
        ("type", types.collect()),
        ("id", scope.attr("itemid").into()),
        ("properties", properties.into()),
    ]))
}

/// A property's value, from where the HTML standard says that each element keeps it.
fn property(page: &Page, element: ElementRef) -> String {
    let url = |name| Some(page.base.join(element.attr(name)?).ok()?.into());
    let text = |name| element.attr(name).map(str::to_owned);
    let value = match element.value().name() {
        "audio" | "embed" | "iframe" | "img" | "source" | "track" | "video" => url("src"),
        "a" | "area" | "link" => url("href"),
        "object" => url("data"),
        "data" | "meter" => text("value"),
        "time" => text("datetime"),
        _ => text("content"),
    };
    value.unwrap_or_else(|| words(element))
}
