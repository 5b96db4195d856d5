//! What the words in an operation's path and name say that it does.

/// The strongest verb among some words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verb {
    /// It does something to many at once, and does not say what.
    Bulk,
    Read,
    Change,
    Remove,
}

const BULK: &str = "bulk batch all many mass multiple";
const READ: &str = "search query filter find lookup list get read fetch count paginate history validate verify check \
    preview render calculate compute evaluate estimate compare export download suggest autocomplete aggregate average \
    stats login signin authenticate";
const CHANGE: &str = "update edit patch modify change set mark replace overwrite rename move merge swap sync restore \
    import upsert archive unarchive close reopen approve reject enable disable activate deactivate lock unlock pause \
    resume stop start retry rollback revert migrate seed reindex rebuild recalculate assign unassign publish unpublish \
    complete transfer apply toggle increment decrement expire invalidate rotate regenerate process execute run";
const REMOVE: &str = "delete remove destroy purge clear reset wipe truncate flush erase drop prune cleanup clean empty \
    cancel revoke";

impl Verb {
    pub fn of(word: &str) -> Option<Self> {
        let lists = [(Self::Remove, REMOVE), (Self::Change, CHANGE), (Self::Read, READ), (Self::Bulk, BULK)];
        lists.into_iter().find(|(_, list)| list.split(' ').any(|known| known == word)).map(|(verb, _)| verb)
    }

    pub fn strongest(words: &[String]) -> Option<Self> {
        words.iter().filter_map(|word| Self::of(word)).max()
    }
}
