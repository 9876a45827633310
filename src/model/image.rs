//! The parts of a container image reference: `registry:5000/team/app:1.2@sha256:...`.

pub struct Image<'a> {
    /// With its registry, if the reference names one.
    pub repository: &'a str,
    pub tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> Image<'a> {
    /// Splits any text, whether or not it is a valid reference.
    pub fn of(reference: &'a str) -> Self {
        let (tagged, digest) = reference.split_once('@').map_or((reference, None), |(rest, it)| (rest, Some(it)));
        // A colon before the last slash starts the registry's port.
        let tag = last_segment(tagged).split_once(':').map(|(_, tag)| tag);
        let repository = tag.map_or(tagged, |tag| &tagged[..tagged.len() - tag.len() - 1]);
        Self { repository, tag, digest }
    }

    /// The last segment of the repository, which a mirror keeps.
    pub fn name(&self) -> &'a str {
        last_segment(self.repository)
    }
}

fn last_segment(text: &str) -> &str {
    text.rsplit_once('/').map_or(text, |(_, last)| last)
}
