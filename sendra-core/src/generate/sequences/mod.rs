//! Short series of requests about one resource, one a file.

mod anonymous_access;
mod builder;
mod create_twice;
mod delete_twice;
mod patch_one_field;
mod put_twice;
mod put_without_a_field;
mod read_after_delete;
mod refused_update;
mod safe_get;
mod second_user;
mod undocumented_method;
mod without_credentials;
mod write_under_deleted;

use super::{Context, Draft, Generator, Observation, Step};
use crate::exchange::Intent;
use crate::generate::{fill, nominal};
use crate::openapi::Family;
pub(crate) use builder::Series;
use builder::SeriesBuilder;

pub(super) const SERIES: [Series; 13] = [
    read_after_delete::SERIES,
    put_twice::SERIES,
    safe_get::SERIES,
    delete_twice::SERIES,
    write_under_deleted::SERIES,
    create_twice::SERIES,
    refused_update::SERIES,
    patch_one_field::SERIES,
    put_without_a_field::SERIES,
    anonymous_access::SERIES,
    second_user::SERIES,
    without_credentials::SERIES,
    undocumented_method::SERIES,
];

/// The operations on an operation's resource that the plan allows.
fn planned_family(generator: &Generator, operation: usize) -> Family {
    let mut family = generator
        .document
        .resource(operation)
        .creates
        .clone()
        .filter(|_| !generator.document.resource(operation).is_item())
        .unwrap_or_default();
    let is_allowed = |index: &usize| generator.is_planned(generator.operation(*index));
    for member in [
        &mut family.list,
        &mut family.read,
        &mut family.head,
        &mut family.replace,
        &mut family.amend,
        &mut family.delete,
    ] {
        *member = member.filter(is_allowed);
    }
    family.children.retain(is_allowed);
    family
}

/// The series that can start with an operation, for a run that has this many users.
pub(crate) fn series_for(generator: &Generator, operation: usize, users: usize) -> Vec<&'static Series> {
    let (settings, family) = (&generator.config.settings, planned_family(generator, operation));
    let is_wanted =
        |series: &&Series| series.checks.is_empty() || series.checks.iter().any(|code| settings.checks.is_on(*code));
    let fits = |series: &&Series| {
        series.users <= users
            && (!series.follows_creation || generator.operation(operation).method == "POST")
            && (series.applies)(&family)
    };
    SERIES.iter().filter(fits).filter(is_wanted).filter(|series| settings.is_on("sequences", series.name)).collect()
}

/// A read of what an accepted write wrote. A value that is stored without harm may still break its reader.
pub(crate) fn read_back(
    generator: &Generator,
    write: &Step,
    observations: &[Observation],
    context: &mut Context,
) -> Option<Draft> {
    let (index, shape) = (write.draft.operation, &generator.document.resource(write.draft.operation).shape);
    let on_same_path = generator.document.operations.iter().find(|other| {
        other.method == "GET" && generator.document.resource(other.index).shape == *shape && generator.is_planned(other)
    });
    let mut builder = SeriesBuilder {
        generator,
        first: write,
        family: planned_family(generator, index),
        observations,
        context,
        steps: vec![],
    };
    let read = builder.draft(builder.family.read, 0.0).or_else(|| {
        nominal::generate_in(generator, on_same_path?, fill::address_of(generator, &write.draft), builder.context).ok()
    })?;
    Some(Draft { intent: Intent::Unknown, remark: "reads back what was written".into(), ..read })
}

/// The steps that follow `first`, which was accepted.
pub(crate) fn series(
    generator: &Generator,
    series: &Series,
    first: &Step,
    observations: &[Observation],
    context: &mut Context,
) -> Vec<Draft> {
    let optional_chance = context.optional_chance;
    let mut builder = SeriesBuilder {
        generator,
        first,
        family: planned_family(generator, first.draft.operation),
        observations,
        context,
        steps: vec![],
    };
    let steps = (series.steps)(&mut builder).map(|()| builder.steps).unwrap_or_default();
    context.optional_chance = optional_chance;
    steps.into_iter().map(|draft| Draft { series: Some(series.name), ..draft }).collect()
}
