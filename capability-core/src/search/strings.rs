//! Many short strings in one allocation.

#[derive(Debug, Default)]
pub(super) struct Strings {
    text: String,
    ends: Vec<usize>,
}

impl Strings {
    pub(super) fn with_capacity(words: usize) -> Self {
        Self { text: String::with_capacity(words * 4), ends: Vec::with_capacity(words) }
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn push(&mut self, string: &str) {
        self.text.push_str(string);
        self.ends.push(self.text.len());
    }

    pub(super) fn get(&self, index: usize) -> &str {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start..self.ends[index]]
    }

    /// Binary search, as [`slice::partition_point`].
    pub(super) fn partition_point(&self, passes: impl Fn(&str) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low.midpoint(high);
            if passes(self.get(middle)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    pub(super) fn bytes(&self) -> usize {
        self.text.len() + size_of_val(&self.ends[..])
    }
}

impl<'a> FromIterator<&'a str> for Strings {
    fn from_iter<I: IntoIterator<Item = &'a str>>(all: I) -> Self {
        let mut strings = Self::default();
        all.into_iter().for_each(|string| strings.push(string));
        strings.text.shrink_to_fit();
        strings.ends.shrink_to_fit();
        strings
    }
}
