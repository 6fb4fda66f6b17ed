//! What the catalogue says belongs at a cursor.

use holdpoint_language::catalogue::{Context, Shape};

use super::callee::{Callee, Parameter};
use super::cursor::{Cursor, Step};

#[derive(Debug)]
pub(super) enum Expectation<'a> {
    Shape(Shape),
    /// The value of an entry of `after`.
    Predicate,
    Argument(Parameter<'a>),
    /// The fields of an object type, whose names the author picks.
    Fields,
    /// An item of a list of tools.
    ToolPattern,
    /// An item of a list of error codes.
    Code,
}

impl<'a> Cursor<'a> {
    pub(super) fn expectation(&self) -> Option<Expectation<'a>> {
        let top = Expectation::Shape(Shape::Block(Context::Workflow));
        let mut path = self.path.iter();
        path.try_fold(top, |outer, step| self.inside(&outer, *step))
    }

    fn inside(&self, outer: &Expectation, step: Step) -> Option<Expectation<'a>> {
        let shape = match outer {
            Expectation::Shape(shape) => *shape,
            Expectation::Fields => return Some(Expectation::Shape(Shape::Type)),
            _ => return None,
        };
        Some(match (shape, step) {
            (Shape::Block(block), Step::Key(name)) => Expectation::Shape(block.key(name)?.shape),
            (Shape::Map(block), Step::Key(_)) | (Shape::List(block), Step::Item(_)) => {
                Expectation::Shape(Shape::Block(block))
            }
            (Shape::After, Step::Key(_)) => Expectation::Predicate,
            (Shape::Args, Step::Key(name)) => {
                let mut parameters = Callee::of(self.task()?)?.parameters.into_iter();
                Expectation::Argument(parameters.find(|parameter| parameter.name == name)?)
            }
            (Shape::Tools, Step::Item(_)) => Expectation::ToolPattern,
            (Shape::Codes, Step::Item(_)) => Expectation::Code,
            (Shape::Type, Step::Key("object")) => Expectation::Fields,
            (Shape::Type, Step::Key("array" | "map" | "union" | "optional") | Step::Item(_)) => {
                Expectation::Shape(Shape::Type)
            }
            _ => return None,
        })
    }
}
