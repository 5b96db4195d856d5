//! Compares two replies.

use serde_json::Value;

use super::guide::guide;
use super::noise::Noise;
use super::rating::{Category, FailureInfo, Rating, Risk};
use super::reply::{Body, Reply};
use super::{body, headers};
use crate::openapi::{Document, Operation};

/// What a comparison found.
#[derive(Debug, Default)]
pub struct Comparison {
    /// Nothing, if the replies do not differ.
    pub change: Option<FailureInfo>,
    /// The noise rules that matched something in either reply.
    pub rules_used: Vec<String>,
}

/// Two replies as a unified diff, in which values that are noise do not differ.
pub fn diff(old: &Reply, new: &Reply, noise: &Noise) -> String {
    let [old, new] = [old, new].map(|reply| noise.blanked(reply).lines());
    crate::text::diff(&old, &new)
}

/// Compares two replies. The operation, if given, says which fields are optional, nullable or bound to a list.
pub fn compare(old: &Reply, new: &Reply, noise: &Noise, described: Option<(&Document, &Operation)>) -> Comparison {
    let (mut rating, mut rules_used) = (Rating::default(), Vec::new());
    if old.status != new.status {
        let recovery = if old.status >= 500 && new.status < 400 { ", which is a recovery" } else { "" };
        rating.because(Risk::High, Category::StatusCodeChanged, || {
            format!("the status went from {} to {}{recovery}", old.status, new.status)
        });
    }
    headers::compare(old, new, noise, &mut rating, &mut rules_used);
    let mut trees = |old: &Value, new: &Value, guide, rating: &mut Rating| {
        body::compare(old, new, &noise.marks([old, new], &mut rules_used), guide, rating);
    };

    match (&old.body, &new.body) {
        (Body::Json(before), Body::Json(after)) => {
            trees(before, after, guide(described, new.status, new.content_type()), &mut rating);
        }
        (Body::Text(before), Body::Text(after)) if before.is_empty() == after.is_empty() => {
            match (old.tree(), new.tree()) {
                (Some(before), Some(after)) => trees(&before, &after, None, &mut rating),
                (Some(_), None) => {
                    rating.because(Risk::High, Category::SchemaBroken, || "the body is no longer XML".into());
                }
                _ => trees(&before.concat().into(), &after.concat().into(), None, &mut rating),
            }
        }
        (Body::Sha256(before), Body::Sha256(after)) => {
            trees(&before.as_str().into(), &after.as_str().into(), None, &mut rating);
        }
        (Body::Text(before), _) if before.is_empty() => {
            rating.because(Risk::Low, Category::SchemaAdded, || "a body was added".into());
        }
        (_, Body::Text(after)) if after.is_empty() => {
            rating.because(Risk::High, Category::SchemaBroken, || "the body is gone".into());
        }
        _ => rating.because(Risk::High, Category::SchemaBroken, || "the body is of another kind".into()),
    }
    Comparison { change: rating.finish(), rules_used }
}
