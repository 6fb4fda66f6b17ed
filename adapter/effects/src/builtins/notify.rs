//! `nika:notify`: a message to a webhook.

use holdpoint_protocol::Failure;
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use serde_json::{Value, json};
use url::Url;

use super::{Args, excerpt, invalid, plain_text};
use crate::net::{Body, Caller, Request, Response};
use crate::{Context, Effects};

const UNCONFIGURED: &str = "NIKA-BUILTIN-NOTIFY-001";
/// Discord's limit, in UTF-16 units.
const MAX_DISCORD_LENGTH: usize = 2000;

pub(super) async fn notify(
    args: Args<'_>,
    effects: &Effects,
    context: &Context,
) -> Result<Value, Failure> {
    let url = Url::parse(args.required("target"))
        .map_err(|error| invalid(UNCONFIGURED, format!("`target` is not a URL: {error}")))?;
    let caller = Caller {
        permits: &context.permits,
        // Nothing is taken from the answer.
        may_fetch_code: true,
        code: "NIKA-BUILTIN-NOTIFY-002",
    };
    let request = Request {
        method: Method::POST,
        headers: HeaderMap::from_iter([(
            CONTENT_TYPE,
            HeaderValue::from_static("application/json"),
        )]),
        body: Body::Bytes(payload(args, &url).to_string().into()),
        url: url.clone(),
    };
    let response = effects.http.send(caller, request).await?;
    if response.status.is_success() {
        return Ok(Value::Null);
    }
    let failure = caller.status_failure(&response, &answer(&response, &url));
    Err(failure.uncertain(response.may_have_acted()))
}

/// What the receiver said, without any part of `target`, whose path or query is its credential.
fn answer(response: &Response, target: &Url) -> String {
    let parts = target[url::Position::BeforePath..].split(['/', '?', '&', '=']);
    let parts = parts.chain(target.password()).filter(|part| part.len() > 3);
    let said = String::from_utf8_lossy(&response.body).into_owned();
    excerpt(&parts.fold(said, |said, part| said.replace(part, "…")))
}

/// Slack and Discord refuse any body but their own, and would act on markup in the message.
fn payload(args: Args, target: &Url) -> Value {
    let severity = args.text("severity").unwrap_or("info");
    let message = args.required("message");
    let data = args.given("data");
    let text = || {
        let prefix = (severity != "info").then(|| format!("[{severity}] "));
        let context = data.map(|data| format!("\n{}", plain_text(data)));
        prefix.unwrap_or_default() + message + &context.unwrap_or_default()
    };
    let host = target.host_str().unwrap_or_default();
    let site = ["canary.", "ptb."]
        .iter()
        .find_map(|prefix| host.strip_prefix(prefix));
    let path: Vec<_> = target.path().trim_matches('/').split('/').collect();
    match (site.unwrap_or(host), path.as_slice()) {
        ("hooks.slack.com" | "hooks.slack-gov.com", ["services", ..]) => {
            let text = text()
                .replace('&', "&amp;")
                .replace('<', "&lt;")
                .replace('>', "&gt;");
            json!({"text": text, "mrkdwn": false})
        }
        (
            "discord.com" | "discordapp.com",
            ["api", "webhooks", _, _] | ["api", _, "webhooks", _, _],
        ) => {
            json!({"content": discord_text(&text()), "allowed_mentions": {"parse": []}})
        }
        _ => match data {
            Some(data) => json!({"message": message, "severity": severity, "data": data}),
            None => json!({"message": message, "severity": severity}),
        },
    }
}

/// `text` with its markup escaped outside bare URLs, cut to Discord's length.
fn discord_text(text: &str) -> String {
    let mut escaped = String::new();
    let (mut length, mut cut) = (0, 0);
    let (mut in_url, mut opens_line) = (false, true);
    for (at, character) in text.char_indices() {
        let rest = &text[at..];
        in_url = (in_url || rest.starts_with("https://") || rest.starts_with("http://"))
            && !character.is_whitespace()
            && !"<>[]".contains(character);
        let is_markup = "\\*_~`|[]<>".contains(character) || opens_line && "#-".contains(character);
        if is_markup && !in_url {
            escaped.push('\\');
            length += 1;
        }
        escaped.push(character);
        length += character.len_utf16();
        opens_line = character == '\n' || opens_line && character == ' ';
        if length < MAX_DISCORD_LENGTH {
            cut = escaped.len();
        } else if length > MAX_DISCORD_LENGTH {
            return format!("{}…", &escaped[..cut]);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use holdpoint_protocol::call::ToolCall;

    use super::*;

    fn body(target: &str, message: &str) -> Value {
        let args = json!({"message": message, "severity": "warning"});
        let call = ToolCall {
            tool: "nika:notify".into(),
            args: args.as_object().unwrap().clone(),
        };
        payload(Args::of(&call), &target.parse().unwrap())
    }

    #[test]
    fn chat_services_get_their_own_body_with_markup_as_text() {
        assert_eq!(
            body("https://hooks.slack.com/services/a/b/c", "<!channel> & co"),
            json!({"text": "[warning] &lt;!channel&gt; &amp; co", "mrkdwn": false})
        );
        assert_eq!(
            body(
                "https://ptb.discord.com/api/v10/webhooks/1/t",
                "a_b\n# <@1> https://a.test/x_y"
            ),
            json!({
                "content": "\\[warning\\] a\\_b\n\\# \\<@1\\> https://a.test/x_y",
                "allowed_mentions": {"parse": []},
            })
        );
        for other in [
            "https://hooks.slack.com/triggers/a",
            "https://discord.com/api/webhooks/1/t/slack",
        ] {
            assert_eq!(
                body(other, "hi"),
                json!({"message": "hi", "severity": "warning"})
            );
        }
    }

    #[test]
    fn a_long_discord_message_is_cut_between_escapes() {
        assert_eq!(discord_text(&"*".repeat(1000)), "\\*".repeat(1000));
        assert_eq!(discord_text(&"*".repeat(1001)), "\\*".repeat(999) + "…");
    }
}
