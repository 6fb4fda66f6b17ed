//! The media builtins, which Holdpoint checks but does not run.

use holdpoint_protocol::call::Impact;
use serde_json::Value;

use super::arguments::Call;
use super::{Access, Arg, Builtin, Kind, Place};

/// The start of each one's failure codes, and how many it has.
const FAILURES: [(&str, u8); 4] = [
    ("NIKA-BUILTIN-CHART-", 8),
    ("NIKA-BUILTIN-IMAGE_FX-", 6),
    ("NIKA-BUILTIN-IMAGE_GENERATE-", 7),
    ("NIKA-BUILTIN-TTS_GENERATE-", 7),
];

/// Whether a media builtin fails with `code` where it does run.
pub(crate) fn is_media_failure(code: &str) -> bool {
    FAILURES.iter().any(|&(start, count)| {
        let number = code.strip_prefix(start).and_then(|rest| rest.parse().ok());
        number.is_some_and(|number| (1..=count).contains(&number))
    })
}

#[rustfmt::skip]
pub(super) const MEDIA: &[Builtin] = &[
    Builtin {
        name: "nika:chart",
        doc: "Draws rows of data as an SVG chart.",
        args: &[
            Arg::required("data", Kind::Any, "The rows, or `{path}` of a JSON file that holds them."),
            Arg::required("chart", Kind::Object, "The chart's `type`, the fields for `x` and `y`, and its `title`."),
            Arg::required("out", Kind::String, "The `.svg` file to write.").names(&[Access::Write]),
            Arg::optional("semantics", Kind::Object, "What each field measures, such as `usd` or `timestamp`."),
            Arg::optional("compile_to", Kind::Enum(&["vega_lite"]), "Also write the chart in this format."),
        ],
        result: Kind::Object,
        result_doc: "The file's path, size and digests.",
        impact: Impact::SideEffect,
        place: Place::Media,
    },
    Builtin {
        name: "nika:image_generate",
        doc: "Makes or edits images with a model, and saves them.",
        args: &[
            Arg::required("prompt", Kind::String, "What to draw."),
            Arg::required("output_dir", Kind::String, "The folder to save into.").names(&[Access::WriteInto]),
            Arg::optional("provider", Kind::Enum(&["local", "openai", "gemini", "xai", "mock"]), "Who draws it, unless `model` tells."),
            Arg::optional("model", Kind::String, "The provider's model."),
            Arg::optional("mode", Kind::Enum(&["generate", "edit"]), "Start from nothing, or from `image` or `images`."),
            Arg::optional("image", Kind::String, "The file to edit.").names(&[Access::Read]),
            Arg::optional("images", Kind::Strings, "The files to edit.").names(&[Access::Read]),
            Arg::optional("mask", Kind::String, "An image that marks the region to edit.").names(&[Access::Read]),
            Arg::optional("n", Kind::Integer, "How many variants, from 1 to 10."),
            Arg::optional("aspect_ratio", Kind::Enum(&["1:1", "16:9", "9:16", "4:3", "3:4", "3:2", "2:3", "21:9"]), "Width to height."),
            Arg::optional("size", Kind::String, "`WIDTHxHEIGHT` or `auto`. It overrides `aspect_ratio`."),
            Arg::optional("quality", Kind::Enum(&["auto", "low", "medium", "high", "ultra"]), "How much effort to spend."),
            Arg::optional("format", Kind::Enum(&["png", "jpeg", "webp"]), "The file format."),
            Arg::optional("compression", Kind::Integer, "From 0 to 100, for JPEG and WebP."),
            Arg::optional("background", Kind::Enum(&["auto", "transparent", "opaque"]), "What lies behind the subject."),
            Arg::optional("seed", Kind::Integer, "A seed, where the provider takes one."),
            Arg::optional("provider_options", Kind::Object, "Settings for one provider."),
            Arg::optional("filename_prefix", Kind::String, "How the files' names start."),
            Arg::optional("save", Kind::Bool, "Must be `true`."),
            Arg::optional("manifest", Kind::Bool, "Also save a record of the request. Default: `true`."),
            Arg::optional("metadata", Kind::Object, "Anything to keep in that record."),
            Arg::optional("timeout_ms", Kind::Integer, "The time allowed for each request."),
            Arg::optional("debug", Kind::Bool, "Include the provider's reply in the output."),
        ],
        result: Kind::Object,
        result_doc: "The saved files, usage and warnings.",
        impact: Impact::SideEffect,
        place: Place::Media,
    },
    Builtin {
        name: "nika:image_fx",
        doc: "Applies a chain of repeatable effects to a PNG.",
        args: &[
            Arg::required("input", Kind::String, "The PNG to start from.").names(&[Access::Read]),
            Arg::required("out", Kind::String, "The file to write.").names(&[Access::Write]),
            Arg::required("ops", Kind::Array, "From 1 to 32 effects in order, each a map with one key."),
            Arg::optional("seed", Kind::Integer, "The seed for `grain` and `glitch`."),
        ],
        result: Kind::Object,
        result_doc: "The file's path, size and digests.",
        impact: Impact::SideEffect,
        place: Place::Media,
    },
    Builtin {
        name: "nika:tts_generate",
        doc: "Speaks text with a model, and saves the audio.",
        args: &[
            Arg::required("text", Kind::String, "What to say, in at most 4,096 characters."),
            Arg::required("output_dir", Kind::String, "The folder to save into.").names(&[Access::WriteInto]),
            Arg::optional("provider", Kind::Enum(&["local", "openai", "elevenlabs", "mock"]), "Who speaks it, unless `model` tells."),
            Arg::optional("model", Kind::String, "The provider's model."),
            Arg::optional("voice", Kind::String, "The provider's voice."),
            Arg::optional("format", Kind::Enum(&["mp3", "wav", "auto"]), "The file format."),
            Arg::optional("speed", Kind::Number, "From 0.25 to 4."),
            Arg::optional("filename_prefix", Kind::String, "How the file's name starts."),
            Arg::optional("manifest", Kind::Bool, "Also save a record of the request. Default: `true`."),
            Arg::optional("metadata", Kind::Object, "Anything to keep in that record."),
            Arg::optional("timeout_ms", Kind::Integer, "The time allowed for the request."),
        ],
        result: Kind::Object,
        result_doc: "The saved file and warnings.",
        impact: Impact::SideEffect,
        place: Place::Media,
    },
];

/// Judges which arguments go together, and their ranges.
pub(super) fn combinations(call: &mut Call) {
    match call.builtin.name {
        "nika:chart"
            if call
                .text("out")
                .is_some_and(|out| out.rsplit('.').next() != Some("svg")) =>
        {
            call.refuse(Some("out"), "`out` must end in `.svg`");
        }
        "nika:image_fx" => image_fx(call),
        "nika:image_generate" => image_generate(call),
        "nika:tts_generate" => within(call, "speed", 0.25, 4.0),
        _ => {}
    }
}

fn image_generate(call: &mut Call) {
    match call.word("mode", "generate") {
        Some("edit") if call.has("image") == call.has("images") => {
            call.refuse(
                Some("mode"),
                "`mode: edit` takes exactly one of `image` and `images`",
            );
        }
        Some("generate") => call.exclude(&["image", "images", "mask"], "`mode: generate`"),
        _ => {}
    }
    if call.known("save") == Some(&Value::Bool(false)) {
        call.refuse(Some("save"), "images are always saved");
    }
    if call.text("background") == Some("transparent") && call.text("format") == Some("jpeg") {
        call.refuse(Some("background"), "a JPEG cannot be transparent");
    }
    within(call, "n", 1.0, 10.0);
    within(call, "compression", 0.0, 100.0);
    within(call, "timeout_ms", 1000.0, 600_000.0);
}

fn image_fx(call: &mut Call) {
    const EFFECTS: [&str; 15] = [
        "resize",
        "crop",
        "levels",
        "grayscale",
        "palette_map",
        "dither",
        "duotone",
        "pixelate",
        "halftone",
        "grain",
        "vignette",
        "chromatic_aberration",
        "scanlines",
        "glitch",
        "ascii",
    ];
    let Some(Value::Array(ops)) = call.known("ops") else {
        return;
    };
    if !(1..=32).contains(&ops.len()) {
        call.refuse(Some("ops"), "`ops` has from 1 to 32 effects");
    }
    for (index, op) in ops.iter().enumerate() {
        let effect = op
            .as_object()
            .filter(|op| op.len() == 1)
            .and_then(|op| op.keys().next());
        let message = match effect.map(String::as_str) {
            _ if call.is_hole(op) => continue,
            Some("ascii") if index + 1 < ops.len() => "`ascii` must be the last effect".to_owned(),
            Some(effect) if EFFECTS.contains(&effect) => continue,
            _ => format!(
                "each of `ops` is a map with one key: `{}`",
                EFFECTS.join("`, `")
            ),
        };
        call.refuse(Some("ops"), message);
    }
}

fn within(call: &mut Call, name: &str, low: f64, high: f64) {
    let number = call.known(name).and_then(Value::as_f64);
    if number.is_some_and(|number| !(low..=high).contains(&number)) {
        call.refuse(Some(name), format!("`{name}` is from {low} to {high}"));
    }
}
