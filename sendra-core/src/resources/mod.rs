//! What names say about an API's resources: which member is an id, which object is only an envelope, what an
//! operation does, and whether a value could name something that exists. Everything that needs to know asks here.

mod envelope;
mod names;
mod ownership;
mod verbs;

pub(crate) use envelope::{is_envelope_key, unwrap};
pub(crate) use names::{
    TELLING_APART, identifier, identifier_rank, identifies, is_caller, is_id, is_person, is_plural, is_unique_name,
    is_unspecific, kind, plain, split_name, words,
};
pub(crate) use ownership::{Role, could_exist, is_numeric, leaves_its_place, role_of, widens_a_filter};
pub(crate) use verbs::Verb;
