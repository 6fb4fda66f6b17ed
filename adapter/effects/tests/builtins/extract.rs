//! What each mode of `nika:fetch` takes from a response.

use holdpoint_protocol::Failure;
use serde_json::{Value, json};

use crate::Run;
use crate::server::{Server, typed};

const PAGE: &str = r##"<!doctype html><html lang="en"><head>
<base href="https://site.test/blog/"><title> Tea &amp; cake </title>
<meta property="og:description" content="A recipe"><meta property="og:image" content="/tea.png">
<meta name="author" content="Zoé"><link rel="canonical" href="tea">
<link rel="alternate" hreflang="fr" href="/fr"><script type="application/ld+json">{"@type": "Recipe"}</script>
</head><body><nav><a href="/">Home</a> <a href="#top">Top</a> <a href="mailto:a@site.test">Mail</a></nav>
<h1>Tea</h1><p class="step">Boil   <b>water</b>, then <a href="pour">pour</a>.</p><script>track()</script>
<img alt="Pot" src="data:," data-srcset="s.png 100w,w_2,h_1/l.png 900w">
<ul itemscope itemtype="https://schema.org/Offer"><li itemprop="price" content="2">Two</li></ul>
<footer><a href="/">Home</a></footer></body></html>"##;

fn fetch(content_type: &str, body: impl AsRef<[u8]>, mut args: Value) -> Result<Value, Failure> {
    let server = Server::new([("/", typed(content_type, body))]);
    args["url"] = server.url("/").into();
    Run::new().call("fetch", args)
}

fn mode(name: &str) -> Value {
    json!({"mode": name})
}

#[test]
fn each_mode_takes_its_part_of_a_page() {
    let markdown = "# Tea\n\nBoil **water**, then [pour](https://site.test/blog/pour).\n\n\
        ![Pot](https://site.test/blog/w_2,h_1/l.png)\n\n- Two";
    let metadata = json!({
        "title": "Tea & cake",
        "description": "A recipe",
        "og": {"description": "A recipe", "image": "https://site.test/tea.png"},
        "twitter": {},
        "canonical": "https://site.test/blog/tea",
        "lang": "en",
        "author": "Zoé",
        "alternates": [{"href": "https://site.test/fr", "hreflang": "fr"}],
        "jsonld": [{"@type": "Recipe"}],
        "microdata": [{"type": ["https://schema.org/Offer"], "properties": {"price": ["2"]}}],
    });
    for (args, expected) in [
        (json!({}), json!(markdown)),
        (mode("article"), json!(markdown)),
        (
            mode("text"),
            json!("Home Top Mail\nTea\nBoil water, then pour.\nTwo\nHome"),
        ),
        (
            json!({"mode": "selector", "selector": "h1, .step b"}),
            json!("<h1>Tea</h1>\n<b>water</b>"),
        ),
        (
            mode("links"),
            json!(["https://site.test/", "https://site.test/blog/pour"]),
        ),
        (mode("metadata"), metadata),
        (mode("raw"), json!(PAGE)),
    ] {
        assert_eq!(fetch("text/html", PAGE, args), Ok(expected));
    }
}

#[test]
fn an_article_is_found_with_or_without_markup() {
    let prose = "Tea is steeped, strained, and poured while it is hot. ".repeat(12);
    for tag in ["article", "div"] {
        let page = format!(
            "<div class=menu><a href=/>Shop</a></div><{tag}><p>{prose}</p><div class=share>Share</div></{tag}>"
        );
        assert_eq!(
            fetch("text/html", page, mode("article")),
            Ok(json!(prose.trim())),
            "{tag}"
        );
    }
}

#[test]
fn text_is_decoded_as_it_is_declared() {
    let latin = b"<meta charset='ISO-8859-1'>caf\xe9";
    assert_eq!(fetch("text/html", latin, mode("text")), Ok(json!("café")));
    assert_eq!(
        fetch("text/csv; charset=latin1", b"<a>,\xe9\n", json!({})),
        Ok(json!("<a>,é\n"))
    );
    assert!(
        fetch("text/html", latin, mode("raw"))
            .unwrap_err()
            .message
            .contains("not UTF-8")
    );
}

#[test]
fn json_gives_exactly_one_value() {
    let users = |program| {
        fetch(
            "application/json",
            "\u{feff}[1, 2]",
            json!({"mode": "jq", "jq": program}),
        )
    };
    assert_eq!(users("add"), Ok(json!(3)));
    assert_eq!(users(".[]").unwrap_err().code, "NIKA-BUILTIN-FETCH-001");
}

#[test]
fn feeds_have_one_shape() {
    let rss = r#"<rss version="2.0"><channel><title>Pod</title><link>https://site.test/</link><item>
        <title>One</title><guid>1</guid><description>Short</description><category>tea</category>
        <pubDate>Thu, 01 Jan 2026 10:00:00 +0100</pubDate>
        <enclosure url="https://site.test/1.mp3" type="audio/mpeg" length="9"/></item></channel></rss>"#;
    let feed = fetch("application/rss+xml", rss, mode("feed")).unwrap();
    assert_eq!(feed["link"], "https://site.test/");
    let item = &feed["items"][0];
    assert_eq!(
        (&item["id"], &item["summary"]),
        (&json!("1"), &json!("Short"))
    );
    assert_eq!(
        (&item["published"], &item["categories"]),
        (&json!("2026-01-01T09:00:00Z"), &json!(["tea"]))
    );
    assert_eq!(
        item["media"],
        json!([{"url": "https://site.test/1.mp3", "type": "audio/mpeg", "size": 9}])
    );

    let atom = r#"<feed xmlns="http://www.w3.org/2005/Atom"><link rel="self" href="https://site.test/feed"/>
        <entry><link href="https://site.test/1"/><author><name>Zoé</name></author><content>Long</content></entry></feed>"#;
    let items = json!([{"link": "https://site.test/1", "author": "Zoé", "content": "Long"}]);
    assert_eq!(
        fetch("application/xml", atom, mode("feed")),
        Ok(json!({"items": items}))
    );
    assert!(fetch("text/html", PAGE, mode("feed")).is_err());
}

#[test]
fn a_sitemap_lists_its_own_locations() {
    let xml = "<?xml version='1.0'?><urlset xmlns:i='image'><url><loc> https://site.test/?a=1&amp;b </loc>\
        <lastmod>2026-01-01</lastmod><i:image><i:loc>x.png</i:loc></i:image></url>\
        <url><loc><![CDATA[https://site.test/b]]></loc></url></urlset>";
    let expected = json!([{"loc": "https://site.test/?a=1&b", "lastmod": "2026-01-01"}, {"loc": "https://site.test/b"}]);
    assert_eq!(fetch("text/xml", xml, mode("sitemap")), Ok(expected));
    for broken in [PAGE, xml.trim_end_matches("</urlset>")] {
        assert!(
            fetch("text/xml", broken, mode("sitemap"))
                .unwrap_err()
                .message
                .contains("not a sitemap")
        );
    }
}

#[test]
fn a_page_is_read_up_to_the_nesting_limit_and_refused_past_it() {
    for name in ["markdown", "article", "text", "metadata"] {
        assert!(fetch("text/html", "<div><blockquote>x".repeat(125), mode(name)).is_ok());
        let failure = fetch("text/html", "<div>".repeat(1_000_000), mode(name)).unwrap_err();
        assert!(failure.message.contains("256 deep"), "{failure}");
    }
}

#[test]
fn deep_feeds_and_selectors_overflow_no_stack() {
    let deep = "<b>".repeat(50_000) + &"</b>".repeat(50_000);
    for item in [format!("<description>{deep}</description>"), deep] {
        let rss = format!("<rss version='2.0'><channel><item>{item}</item></channel></rss>");
        assert!(fetch("text/xml", rss, mode("feed")).is_ok());
    }
    let selector = ":is(".repeat(200) + "h1" + &")".repeat(200);
    let failure = fetch(
        "text/html",
        PAGE,
        json!({"mode": "selector", "selector": selector}),
    );
    assert!(failure.unwrap_err().message.contains("not a CSS selector"));
}
