//! The `markdown` and `article` modes.

use dom_smoothie::Readability;
use htmd::HtmlToMarkdown;
use htmd::options::{BulletListMarker, Options};
use html5ever::{Attribute, QualName, ns};
use scraper::node::Element;
use scraper::{ElementRef, Node};
use url::Url;

use super::page::{Page, UNSEEN};

const CHROME: &str = "nav, footer, [role=navigation], [role=contentinfo], [role=dialog], \
    .ad, .ads, .advert, .advertisement, .adsbygoogle, .cookie-banner";

/// What surrounds an article. Replies are kept: on a forum they are the content.
const AROUND_ARTICLE: &str = "aside, [role=complementary], .sidebar, .share, .social, .related, \
    .newsletter, #comments, .comments";

/// Less text than this is a teaser, not an article.
const MIN_ARTICLE_BYTES: usize = 250;

/// Each quote or list indents all its lines again, so deep ones take time in the square.
const MAX_INDENTS: usize = 5_000_000;

pub(super) fn whole(mut page: Page) -> Result<String, String> {
    clean(&mut page);
    check_indents(&page)?;
    convert(&page.html.html())
}

/// The part that the page marks as its content; failing that, what Readability finds; failing that,
/// all of it.
pub(super) fn article(mut page: Page) -> Result<String, String> {
    clean(&mut page);
    check_indents(&page)?;
    page.remove(AROUND_ARTICLE);
    let zones = ["[itemprop=articleBody]", "article", "main, [role=main]"];
    if let Some(zone) = zones.iter().find_map(|css| only_substantial(&page, css)) {
        return convert(&zone.html());
    }
    let html = page.html.html();
    let found = Readability::new(html.as_str(), None, None).and_then(|mut reader| reader.parse());
    match found {
        Ok(article) if article.length >= MIN_ARTICLE_BYTES => convert(&article.content),
        _ => convert(&html),
    }
}

fn check_indents(page: &Page) -> Result<(), String> {
    fn indents(element: ElementRef, level: usize) -> usize {
        let level = level + usize::from(matches!(element.value().name(), "blockquote" | "li"));
        let below = element.children().map(|child| match child.value() {
            Node::Text(text) => level * text.lines().count(),
            _ => ElementRef::wrap(child).map_or(0, |child| indents(child, level)),
        });
        level + below.sum::<usize>()
    }
    if indents(page.html.root_element(), 0) > MAX_INDENTS {
        return Err(format!(
            "the page's quotes and lists need more than {MAX_INDENTS} indents"
        ));
    }
    Ok(())
}

fn only_substantial<'a>(page: &'a Page, css: &str) -> Option<ElementRef<'a>> {
    let mut zones = page.select(css);
    let zone = zones.next().filter(|_| zones.next().is_none())?;
    let length: usize = zone.text().map(|text| text.trim().len()).sum();
    (length >= MIN_ARTICLE_BYTES).then_some(zone)
}

/// Drops what is not content, and makes links and images work away from the page.
fn clean(page: &mut Page) {
    page.remove(&format!("{UNSEEN}, {CHROME}"));
    for node in page.html.tree.values_mut() {
        let Node::Element(element) = node else {
            continue;
        };
        let (attribute, target) = match element.name() {
            "a" => (
                "href",
                element
                    .attr("href")
                    .and_then(|href| page.base.join(href).ok()),
            ),
            "img" => ("src", image_url(element, &page.base)),
            _ => continue,
        };
        let target = target.filter(|url| !matches!(url.scheme(), "data" | "javascript"));
        let kept = element.attrs().filter(|(name, _)| *name != attribute);
        let attributes = kept.chain(target.as_ref().map(|url| (attribute, url.as_str())));
        let attributes = attributes.map(|(name, value)| Attribute {
            name: QualName::new(None, ns!(), name.into()),
            value: value.into(),
        });
        *element = Element::new(element.name.clone(), attributes.collect());
    }
}

/// The largest of an image's sources. One that loads lazily has only a placeholder in `src`.
pub(super) fn image_url(image: &Element, base: &Url) -> Option<Url> {
    let sets = ["data-srcset", "srcset"].map(|name| image.attr(name).and_then(largest));
    let sources = sets
        .into_iter()
        .chain(["data-src", "src"].map(|name| image.attr(name)));
    let mut urls = sources.filter_map(|source| base.join(source?).ok());
    urls.find(|url| url.scheme() != "data")
}

/// The URL with the greatest width or density in a `srcset`. A URL may itself hold commas.
fn largest(set: &str) -> Option<&str> {
    let mut candidates = Vec::new();
    let mut rest = set.trim();
    while !rest.is_empty() {
        let (url, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
        let (size, next) = if url.ends_with(',') {
            ("", after)
        } else {
            after.split_once(',').unwrap_or((after, ""))
        };
        let size = size
            .trim()
            .trim_end_matches(['w', 'x'])
            .parse()
            .unwrap_or(1.0_f32);
        candidates.push((url.trim_end_matches(','), size));
        rest = next.trim_start();
    }
    let largest = candidates.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    largest.map(|(url, _)| url)
}

fn convert(html: &str) -> Result<String, String> {
    let options = Options {
        bullet_list_marker: BulletListMarker::Dash,
        ul_bullet_spacing: 1,
        ol_number_spacing: 1,
        // Padding makes every cell as long as the longest.
        pad_table_cells: false,
        bare_pre_as_code_block: true,
        ..Options::default()
    };
    let converter = HtmlToMarkdown::builder().options(options).build();
    converter
        .convert(html)
        .map_err(|error| format!("the page has no Markdown form: {error}"))
}
