//! jq's `delpaths`, on which `del` is built.
//!
//! jaq deletes one path after another, so `del(.[0, 2])` takes the wrong second item, and it moves
//! an object's last key into each gap. Here every path names a place in the original value.

use std::collections::BTreeMap;
use std::ops::Range;

use jaq_core::native::{Fun, run, unary, v};
use jaq_json::{Error, Rc, Val, ValR};
use jaq_std::ValT as _;

use super::Data;

type Path<'a> = &'a [Val];

pub(super) fn native() -> Fun<Data> {
    run::<Data>(("without_paths", v(1), |call| {
        unary(call, |input, paths| {
            let paths = items(&paths)?.iter().map(items);
            Ok(without(input, &paths.collect::<Result<Vec<_>, _>>()?)?.unwrap_or_default())
        })
    }))
}

/// Nothing if a path names `value` itself.
fn without(value: Val, paths: &[Path]) -> Result<Option<Val>, Error> {
    if paths.iter().any(|path| path.is_empty()) {
        return Ok(None);
    }
    Ok(Some(match value {
        _ if paths.is_empty() => value,
        Val::Null => Val::Null,
        Val::Arr(items) => from_array(Rc::unwrap_or_clone(items), paths)?,
        Val::Obj(entries) => {
            let mut below = BTreeMap::<&Val, Vec<Path>>::new();
            for path in paths {
                below.entry(&path[0]).or_default().push(&path[1..]);
            }
            let kept = Rc::unwrap_or_clone(entries)
                .into_iter()
                .map(|(key, value)| {
                    let value = without(value, below.get(&key).map_or(&[], Vec::as_slice))?;
                    Ok(value.map(|value| (key, value)))
                });
            Val::obj(
                kept.filter_map(Result::transpose)
                    .collect::<Result<_, Error>>()?,
            )
        }
        other => return Err(Error::str(format_args!("cannot delete a part of {other}"))),
    }))
}

fn from_array(items: Vec<Val>, paths: &[Path]) -> ValR {
    let mut below = vec![Vec::new(); items.len()];
    for path in paths {
        let (places, rest) = places(0..items.len(), path)?;
        below[places].iter_mut().for_each(|paths| paths.push(rest));
    }
    let kept = items.into_iter().zip(below);
    kept.filter_map(|(item, paths)| without(item, &paths).transpose())
        .collect()
}

/// The items among `within` that a path's slices and first index name, and the rest of the path.
fn places(within: Range<usize>, path: Path) -> Result<(Range<usize>, Path), Error> {
    // A negative index counts from the end.
    let place = |index: &Val| match index.as_isize() {
        Some(index @ ..0) => Ok(within.end.checked_add_signed(index)),
        Some(index) => Ok(within.start.checked_add_signed(index)),
        None => Err(Error::str(format_args!(
            "cannot index an array with {index}"
        ))),
    };
    match path {
        [] => Ok((within, path)),
        [Val::Obj(slice), rest @ ..] => {
            let bound = |name, usual| match slice.get(&Val::utf8_str(name)) {
                None | Some(Val::Null) => Ok::<_, Error>(usual),
                Some(index) => Ok(place(index)?.unwrap_or(0).clamp(within.start, within.end)),
            };
            let start = bound("start", within.start)?;
            places(start..bound("end", within.end)?.max(start), rest)
        }
        [index, rest @ ..] => {
            let place = place(index)?.filter(|place| within.contains(place));
            Ok((place.map_or(0..0, |place| place..place + 1), rest))
        }
    }
}

fn items(value: &Val) -> Result<&[Val], Error> {
    match value {
        Val::Arr(items) => Ok(items),
        other => Err(Error::str(format_args!("paths are arrays, not {other}"))),
    }
}
