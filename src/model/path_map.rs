//! Finds the paths in and around a path without looking at the others, since one object can have thousands.

use std::collections::BTreeMap;

use super::path::Path;

/// Like [`Path::contains`], it tells steps apart by their text alone. A path can have several values.
#[derive(Clone, Debug)]
pub struct PathMap<T = ()>(BTreeMap<String, Vec<T>>);

/// Ends each step, so that one key starts with another exactly if its path lies inside the other's.
const END: char = '\0';

fn key(path: &Path) -> String {
    path.steps().iter().fold(String::new(), |mut key, step| {
        key.push_str(step.text());
        key.push(END);
        key
    })
}

impl<T> PathMap<T> {
    pub fn insert(&mut self, path: &Path, value: T) {
        self.0.entry(key(path)).or_default().push(value);
    }

    /// The first value of exactly this path.
    pub fn get(&self, path: &Path) -> Option<&T> {
        if self.0.is_empty() { None } else { self.0.get(&key(path))?.first() }
    }

    /// The values of `path` and of the paths that contain it, the outermost first.
    pub fn around(&self, path: &Path) -> impl Iterator<Item = &T> + use<'_, T> {
        let key = if self.0.is_empty() { String::new() } else { key(path) };
        let found: Vec<_> = key.match_indices(END).filter_map(|(end, _)| self.0.get(&key[..=end])).collect();
        found.into_iter().flatten()
    }

    /// The values of the paths that lie inside `path`, without its own.
    fn inside(&self, path: &Path) -> impl Iterator<Item = &T> + use<'_, T> {
        use std::ops::Bound::{Excluded, Unbounded};
        let key = if self.0.is_empty() { String::new() } else { key(path) };
        let later = self.0.range::<str, _>((Excluded(key.as_str()), Unbounded));
        later.take_while(move |(other, _)| other.starts_with(&key)).flat_map(|(_, values)| values)
    }

    pub fn overlapping(&self, path: &Path) -> impl Iterator<Item = &T> + use<'_, T> {
        self.around(path).chain(self.inside(path))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, path: &Path) -> bool {
        self.get(path).is_some()
    }

    /// Whether `path` is one of the paths or lies inside one.
    pub fn covers(&self, path: &Path) -> bool {
        self.around(path).next().is_some()
    }

    pub fn overlaps(&self, path: &Path) -> bool {
        self.overlapping(path).next().is_some()
    }
}

impl<T> Default for PathMap<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<'a, T> FromIterator<(&'a Path, T)> for PathMap<T> {
    fn from_iter<I: IntoIterator<Item = (&'a Path, T)>>(entries: I) -> Self {
        let mut map = Self::default();
        entries.into_iter().for_each(|(path, value)| map.insert(path, value));
        map
    }
}

impl PathMap {
    pub fn of<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        paths.into_iter().map(|path| (path, ())).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::{path, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_finds_what_a_search_of_every_path_would(texts in prop::collection::vec(r"(a|ab|b)(\.(a|ab|b)){0,2}", 1..12)) {
            let paths: Vec<_> = texts.iter().map(|text| path(text)).collect();
            let (wanted, others) = paths.split_first().unwrap();
            let map: PathMap<_> = others.iter().map(|other| (other, other)).collect();
            prop_assert_eq!(map.has(wanted), others.contains(wanted));
            prop_assert_eq!(map.around(wanted).count(), others.iter().filter(|it| it.contains(wanted)).count());
            prop_assert_eq!(map.overlapping(wanted).count(), others.iter().filter(|it| it.overlaps(wanted)).count());
            prop_assert!(map.overlapping(wanted).all(|it| it.overlaps(wanted)));
        }
    }
}
