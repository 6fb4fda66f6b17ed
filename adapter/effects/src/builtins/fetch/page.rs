//! An HTML page of bounded size and depth, and the simple things that are taken from one.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use encoding_rs::UTF_8;
use html5ever::driver::{ParseOpts, parse_document};
use html5ever::tendril::TendrilSink;
use scraper::{ElementRef, Html, HtmlTreeSink, Node, Selector};
use url::Url;

use super::charset;
use crate::net::{MAX_BODY_BYTES, Response};

const MAX_PAGE_BYTES: usize = 16 << 20;
const MAX_NODES: usize = 1_000_000;
/// Parsing takes time in the square of the depth, and converting recurses.
const MAX_NESTING: usize = 256;
/// It also takes time in the square of one tag's attributes, which no count of nodes sees.
const MAX_PARSE_TIME: Duration = Duration::from_secs(30);
/// Every relative link repeats the base.
const MAX_BASE_BYTES: usize = 2 << 10;
const MAX_SELECTOR_BYTES: usize = 1 << 10;
/// How much is parsed between two looks at the limits.
const CHUNK_BYTES: usize = 4 << 10;
/// How far into a page its own `charset` may be declared.
const PRESCAN_BYTES: usize = 1024;

/// Elements whose content a reader never sees.
pub(super) const UNSEEN: &str =
    "head, script, style, noscript, template, svg, iframe, body [hidden]";

const BLOCKS: &str = "address article aside blockquote br dd details div dl dt fieldset \
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section \
    summary table tr ul";

pub(super) struct Page {
    pub html: Html,
    /// What relative links start from.
    pub base: Url,
}

pub(super) fn selector(css: &str) -> Option<Selector> {
    (css.len() <= MAX_SELECTOR_BYTES).then(|| Selector::parse(css).ok())?
}

impl Page {
    pub(super) fn of(response: &Response) -> Result<Self, String> {
        let body = &response.body;
        if body.len() > MAX_PAGE_BYTES {
            return Err(format!(
                "the page is larger than {} MiB",
                MAX_PAGE_BYTES >> 20
            ));
        }
        let start = String::from_utf8_lossy(&body[..body.len().min(PRESCAN_BYTES)]).to_lowercase();
        let encoding = charset(&response.content_type).or_else(|| charset(&start));
        let mut page = Self {
            html: parse(&encoding.unwrap_or(UTF_8).decode(body).0)?,
            base: response.url.clone(),
        };
        let declared = page.urls("base[href]", "href").next();
        let declared = declared.filter(|base| base.as_str().len() <= MAX_BASE_BYTES);
        page.base = declared.unwrap_or(page.base);
        Ok(page)
    }

    /// The elements that `css` selects, in the page's order.
    pub(super) fn select(&self, css: &str) -> impl Iterator<Item = ElementRef<'_>> + use<'_> {
        let selector = selector(css);
        let elements = self.html.root_element().descendent_elements();
        elements.filter(move |element| selector.as_ref().is_some_and(|s| s.matches(element)))
    }

    /// The absolute URLs in an attribute of the elements that `css` selects.
    pub(super) fn urls<'a>(
        &'a self,
        css: &str,
        attribute: &'a str,
    ) -> impl Iterator<Item = Url> + use<'a> {
        let elements = self.select(css);
        elements.filter_map(move |element| self.base.join(element.attr(attribute)?).ok())
    }

    /// Each web address that the page links to, once.
    pub(super) fn links(&self) -> impl Iterator<Item = Url> {
        let mut seen = HashSet::new();
        self.urls("a[href]:not([href^='#'])", "href")
            .filter(move |url| matches!(url.scheme(), "http" | "https") && seen.insert(url.clone()))
    }

    pub(super) fn html_of(&self, selector: &Selector) -> Result<String, String> {
        let mut html = String::new();
        for element in self.html.root_element().descendent_elements() {
            if selector.matches(&element) {
                html += if html.is_empty() { "" } else { "\n" };
                html += &element.html();
            }
            // Matches inside matches are repeated, so the result can outgrow the page.
            if html.len() > MAX_BODY_BYTES {
                return Err(format!(
                    "the selector finds more than {} MiB",
                    MAX_BODY_BYTES >> 20
                ));
            }
        }
        Ok(html)
    }

    /// Drops the elements that `css` selects, but never the page itself, whatever its classes say.
    pub(super) fn remove(&mut self, css: &str) {
        let parts = self
            .select(css)
            .filter(|part| !matches!(part.value().name(), "html" | "body"));
        for id in parts.map(|part| part.id()).collect::<Vec<_>>() {
            if let Some(mut node) = self.html.tree.get_mut(id) {
                node.detach();
            }
        }
    }

    /// What a reader sees, one block a line.
    pub(super) fn text(mut self) -> String {
        self.remove(UNSEEN);
        let mut text = String::new();
        append_text(self.html.root_element(), false, &mut text);
        let lines = text
            .lines()
            .map(str::trim_end)
            .filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// An element's text on one line.
pub(super) fn words(element: ElementRef) -> String {
    let text: String = element.text().collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn append_text(element: ElementRef, in_pre: bool, text: &mut String) {
    let name = element.value().name();
    let in_pre = in_pre || name == "pre";
    let is_block = BLOCKS.split(' ').any(|block| block == name);
    text.extend(is_block.then_some('\n'));
    for child in element.children() {
        match (child.value(), ElementRef::wrap(child)) {
            (_, Some(child)) => append_text(child, in_pre, text),
            (Node::Text(content), _) if in_pre => text.push_str(content),
            (Node::Text(content), _) => content.chars().for_each(|c| append_collapsed(c, text)),
            _ => {}
        }
    }
    text.extend(is_block.then_some('\n'));
    if matches!(name, "td" | "th") {
        append_collapsed(' ', text);
    }
}

fn append_collapsed(character: char, text: &mut String) {
    if !character.is_whitespace() {
        text.push(character);
    } else if text.ends_with(|last: char| !last.is_whitespace()) {
        text.push(' ');
    }
}

fn parse(mut text: &str) -> Result<Html, String> {
    let mut parser = parse_document(
        HtmlTreeSink::new(Html::new_document()),
        ParseOpts::default(),
    );
    let started = Instant::now();
    while !text.is_empty() {
        if started.elapsed() > MAX_PARSE_TIME {
            return Err(format!(
                "the page takes over {} seconds to parse",
                MAX_PARSE_TIME.as_secs()
            ));
        }
        let chunk;
        (chunk, text) = text.split_at(text.ceil_char_boundary(CHUNK_BYTES));
        parser.process(chunk.into());
        let html = parser.tokenizer.sink.sink.0.borrow();
        let newest = html.tree.nodes().next_back();
        check_limits(
            html.tree.nodes().len(),
            newest.map_or(0, |node| node.ancestors().count()),
        )?;
    }
    let html = parser.finish();
    let depths = html
        .tree
        .nodes()
        .map(|node| node.ancestors().take(MAX_NESTING + 1).count());
    check_limits(0, depths.max().unwrap_or(0))?;
    Ok(html)
}

fn check_limits(nodes: usize, depth: usize) -> Result<(), String> {
    if nodes > MAX_NODES {
        Err(format!("the page has more than {MAX_NODES} nodes"))
    } else if depth > MAX_NESTING {
        Err(format!("the page is nested more than {MAX_NESTING} deep"))
    } else {
        Ok(())
    }
}
