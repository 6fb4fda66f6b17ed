//! `traverse:` a bounded, breadth-first crawl of one origin.

use std::collections::{HashSet, VecDeque};

use holdpoint_protocol::Failure;
use serde_json::{Value, json};
use url::Url;

use super::markdown::image_url;
use super::metadata::{meta, title};
use super::page::{Page, words};
use super::robots::Robots;
use super::unwanted;
use crate::files::blocking;
use crate::net::{Caller, Http, Request, Response};

/// The most links of one page that are considered for a visit.
const MAX_LINKS: usize = 10_000;

/// What a visit to one page found.
struct Visit {
    url: Url,
    digest: Value,
    links: Vec<Url>,
}

pub(super) async fn crawl(
    http: &Http,
    caller: Caller<'_>,
    root: Url,
    options: &Value,
) -> Result<Value, Failure> {
    let max_pages = options["max_pages"].as_u64().unwrap_or(1);
    let respect_robots = options["respect_robots"] != false;
    let mut robots = Robots::default();
    if respect_robots {
        robots = robots_of(http, caller, root.clone()).await;
    }
    if !robots.allow(&root) {
        return Err(caller.failure("the site's robots.txt does not allow crawling this page"));
    }
    let first = visit(http, caller, root.clone()).await?;
    let origin = first.url.origin();
    if respect_robots && origin != root.origin() {
        robots = robots_of(http, caller, first.url.clone()).await;
    }
    let mut seen = HashSet::from([root.clone(), first.url].map(without_fragment));
    let mut queue = VecDeque::from(first.links);
    let mut pages = vec![first.digest];
    while (pages.len() as u64) < max_pages
        && let Some(url) = queue.pop_front().map(without_fragment)
    {
        if url.origin() != origin || !seen.insert(url.clone()) || !robots.allow(&url) {
            continue;
        }
        pages.push(match visit(http, caller, url.clone()).await {
            Ok(visit) => {
                seen.insert(without_fragment(visit.url));
                queue.extend(visit.links);
                visit.digest
            }
            Err(failure) => super::present([
                ("url", url.as_str().into()),
                ("status", failure.detail("status_code").cloned().into()),
                ("error", failure.message.into()),
            ]),
        });
    }
    let all = |key: &str, limit| {
        let lists = pages.iter().filter_map(|page| page[key].as_array());
        distinct(lists.flatten().filter_map(Value::as_str), limit)
    };
    let assets = json!({"images": all("images", 40), "colors": all("colors", 30)});
    Ok(json!({"url": root.as_str(), "page_count": pages.len(), "pages": pages, "assets": assets}))
}

/// A file that is missing or cannot be read allows everything.
async fn robots_of(http: &Http, caller: Caller<'_>, mut site: Url) -> Robots {
    site.set_path("/robots.txt");
    site.set_query(None);
    match http.send(caller, Request::get(site)).await {
        Ok(response) if response.status.is_success() => Robots::parse(&response.body),
        _ => Robots::default(),
    }
}

async fn visit(http: &Http, caller: Caller<'_>, url: Url) -> Result<Visit, Failure> {
    let response = http.send(caller, Request::get(url)).await?;
    if !response.status.is_success() {
        return Err(unwanted(caller, &response));
    }
    let status = response.status.as_u16();
    let visit = blocking(move || summarize(response)).await;
    visit.map_err(|why| caller.failure(why).with_detail("status_code", status))
}

fn summarize(response: Response) -> Result<Visit, String> {
    if !response.is_page() {
        return Err(format!("it is {}, not a page", response.content_type));
    }
    let page = Page::of(&response)?;
    let links: Vec<_> = page.links().take(MAX_LINKS).collect();
    let images = page
        .select("img")
        .filter_map(|image| image_url(image.value(), &page.base));
    let theme = meta(&page, "theme-color");
    let sheets = page.select("style").flat_map(|sheet| sheet.text());
    let inline = page
        .select("[style]")
        .filter_map(|element| element.attr("style"));
    let styles = theme.as_deref().into_iter().chain(sheets).chain(inline);
    let mut digest = json!({
        "url": response.url.as_str(),
        "status": response.status.as_u16(),
        "title": title(&page).unwrap_or_default(),
        "description": meta(&page, "description").unwrap_or_default(),
        "headings": distinct(page.select("h1, h2, h3").map(words), 16),
        "links": distinct(links.iter().map(Url::as_str), 30),
        "images": distinct(images, 24),
        "colors": distinct(styles.flat_map(colors), 20),
    });
    digest["text"] = page.text().chars().take(4000).collect::<String>().into();
    Ok(Visit {
        url: response.url,
        digest,
        links,
    })
}

/// The hexadecimal colours in `css`.
fn colors(css: &str) -> impl Iterator<Item = String> {
    let words = css
        .split('#')
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next());
    words
        .filter(|word| {
            matches!(word.len(), 3 | 6 | 8) && word.bytes().all(|b| b.is_ascii_hexdigit())
        })
        .map(|digits| format!("#{}", digits.to_lowercase()))
}

/// The first `limit` different texts.
fn distinct(texts: impl Iterator<Item = impl Into<String>>, limit: usize) -> Vec<String> {
    let mut seen = HashSet::new();
    let texts = texts
        .map(Into::into)
        .filter(|text: &String| !text.is_empty());
    texts
        .filter(|text| seen.insert(text.clone()))
        .take(limit)
        .collect()
}

fn without_fragment(mut url: Url) -> Url {
    url.set_fragment(None);
    url
}
