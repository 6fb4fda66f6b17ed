//! The journals that a run resumed, which are read only when the cursor goes back into them.

use std::path::Path;

use holdpoint_store::journal::Journals;

use super::Run;
use crate::Error;
use crate::point::Point;

impl Run {
    /// The run as the journal that the cursor is in has it.
    pub(crate) fn shown(&self) -> &Self {
        self.earlier.last().unwrap_or(self)
    }

    /// The run as the journal that `point` is in has it.
    pub(crate) fn at(&self, point: &Point) -> &Self {
        point.moment().map_or(self, |_| self.shown())
    }

    pub(crate) fn shows_earlier(&self) -> bool {
        !self.earlier.is_empty()
    }

    /// Shows the nearest earlier journal that has a step. False if there is none.
    pub(crate) fn show_earlier(&mut self, journals: Journals<'_>) -> Result<bool, Error> {
        let mut passed = Vec::new();
        let mut resumed = self.shown().resumed().map(Path::to_owned);
        // Only a made-up journal resumes itself.
        while let Some(path) = resumed.filter(|path| !passed.contains(path)) {
            // The project may have moved since.
            let name = Path::new(path.file_name().unwrap_or_default());
            let found = journals.resolve(name).unwrap_or_else(|_| path.clone());
            let earlier = Self::replay(journals, found)?;
            if earlier.timeline.beginning().is_some() {
                self.earlier.push(earlier);
                return Ok(true);
            }
            resumed = earlier.resumed().map(Path::to_owned);
            passed.push(path);
        }
        Ok(false)
    }

    /// Shows the journal that resumed the one that is shown.
    pub(crate) fn show_later(&mut self) {
        self.earlier.pop();
    }

    pub(crate) fn show_newest(&mut self) {
        self.earlier.clear();
    }

    fn resumed(&self) -> Option<&Path> {
        self.timeline.provenance()?.resumed_from.as_deref()
    }
}
