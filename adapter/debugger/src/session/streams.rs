//! Passes on models' tokens and commands' output, so that no line mixes two steps.
//!
//! One step at a time streams into the console. What others say waits for the end of its line.

use std::collections::BTreeMap;

use holdpoint_protocol::Step;
use holdpoint_runtime::Stream;

use super::{Channel, Session, Update};

/// A longer line is shown without waiting for its end.
const MAX_WAITING_BYTES: usize = 4096;

type Speaker = (Step, Channel);

#[derive(Default)]
pub(super) struct Streams {
    /// Whose line the console is in the middle of.
    speaker: Option<Speaker>,
    waiting: BTreeMap<Speaker, String>,
}

impl Session {
    pub(super) fn relay(&mut self, step: Step, stream: Stream, text: &str) {
        let speaker = match stream {
            Stream::Model | Stream::Stdout => (step, Channel::Stdout),
            Stream::Stderr => (step, Channel::Stderr),
        };
        let is_free = (self.streams.speaker.as_ref()).is_none_or(|other| *other == speaker);
        let waiting = self.streams.waiting.entry(speaker.clone()).or_default();
        waiting.push_str(text);
        if is_free || text.contains('\n') || waiting.len() > MAX_WAITING_BYTES {
            self.let_speak(speaker);
        }
    }

    /// Shows the rest of what the call of `step` said, now that it is over.
    pub(super) fn close_streams(&mut self, step: &Step) {
        for channel in [Channel::Stdout, Channel::Stderr] {
            let speaker = (step.clone(), channel);
            self.let_speak(speaker.clone());
            if self.streams.speaker == Some(speaker) {
                self.end_line();
            }
        }
    }

    pub(super) fn end_line(&mut self) {
        if let Some((step, channel)) = self.streams.speaker.take() {
            self.updates.push(Update::Output {
                channel,
                text: "\n".to_owned(),
                step: Some(step),
            });
        }
    }

    fn let_speak(&mut self, speaker: Speaker) {
        let waiting = self.streams.waiting.remove(&speaker);
        let Some(text) = waiting.filter(|text| !text.is_empty()) else {
            return;
        };
        if self.streams.speaker.as_ref() != Some(&speaker) {
            self.end_line();
        }
        self.streams.speaker = (!text.ends_with('\n')).then(|| speaker.clone());
        self.updates.push(Update::Output {
            channel: speaker.1,
            text,
            step: Some(speaker.0),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tokens_of_parallel_calls_are_not_mixed() {
        let mut session = Session::default();
        for (step, text) in [
            ("a", "al"),
            ("b", "be"),
            ("a", "pha"),
            ("c", "gam"),
            ("b", "ta"),
        ] {
            session.relay(step.into(), Stream::Model, text);
        }
        session.close_streams(&"b".into());
        session.relay("c".into(), Stream::Model, "ma");
        session.say("done");
        let shown = session
            .take_updates()
            .into_iter()
            .map(|update| match update {
                Update::Output { text, .. } => text,
                _ => String::new(),
            });
        assert_eq!(shown.collect::<String>(), "alpha\nbeta\ngamma\ndone\n");
    }
}
