//! One check a file.

use super::Kind;

mod f100_internal_server_error;
mod f101_nonstandard_status;
mod f102_created_on_delete;
mod f103_created_on_get;
mod f104_created_on_patch;
mod f105_no_content_with_body;
mod f106_too_large_without_body;
mod f107_unsupported_type_without_body;
mod f108_not_modified_on_write;
mod f109_unauthorized_without_challenge;
mod f110_not_allowed_without_allow;
mod f111_reset_content_with_body;
mod f112_upgrade_required_without_upgrade;
mod f113_still_there_after_delete;
mod f114_refused_update_applied;
mod f115_created_twice_by_put;
mod f116_created_over_existing;
mod f117_put_keeps_old_fields;
mod f118_put_not_idempotent;
mod f119_patch_changes_other_fields;
mod f120_location_leads_nowhere;
mod f121_other_server_error;
mod f122_missing_after_creation;
mod f200_reply_off_schema;
mod f201_allow_differs_from_document;
mod f202_unauthorized_without_security;
mod f203_forbidden_without_unauthorized;
mod f204_not_acceptable_though_declared;
mod f205_not_implemented;
mod f206_invalid_data_accepted;
mod f207_valid_data_refused;
mod f304_existence_leaked;
mod f305_valid_user_told_unauthorized;
mod f306_inconsistent_write_rights;
mod f307_anonymous_outranks_user;
mod f308_anonymous_write_accepted;
mod f309_stack_trace_leaked;
mod f310_undocumented_method_works;
mod f311_declared_auth_not_enforced;
mod f312_no_reply_in_time;
mod f920_undeclared_status_code;
mod f921_undeclared_content_type;

/// Every kind of fault, by code.
pub const CATALOGUE: &[&Kind] = &[
    &f100_internal_server_error::KIND,
    &f101_nonstandard_status::KIND,
    &f102_created_on_delete::KIND,
    &f103_created_on_get::KIND,
    &f104_created_on_patch::KIND,
    &f105_no_content_with_body::KIND,
    &f106_too_large_without_body::KIND,
    &f107_unsupported_type_without_body::KIND,
    &f108_not_modified_on_write::KIND,
    &f109_unauthorized_without_challenge::KIND,
    &f110_not_allowed_without_allow::KIND,
    &f111_reset_content_with_body::KIND,
    &f112_upgrade_required_without_upgrade::KIND,
    &f113_still_there_after_delete::KIND,
    &f114_refused_update_applied::KIND,
    &f115_created_twice_by_put::KIND,
    &f116_created_over_existing::KIND,
    &f117_put_keeps_old_fields::KIND,
    &f118_put_not_idempotent::KIND,
    &f119_patch_changes_other_fields::KIND,
    &f120_location_leads_nowhere::KIND,
    &f121_other_server_error::KIND,
    &f122_missing_after_creation::KIND,
    &f200_reply_off_schema::KIND,
    &f201_allow_differs_from_document::KIND,
    &f202_unauthorized_without_security::KIND,
    &f203_forbidden_without_unauthorized::KIND,
    &f204_not_acceptable_though_declared::KIND,
    &f205_not_implemented::KIND,
    &f206_invalid_data_accepted::KIND,
    &f207_valid_data_refused::KIND,
    &f304_existence_leaked::KIND,
    &f305_valid_user_told_unauthorized::KIND,
    &f306_inconsistent_write_rights::KIND,
    &f307_anonymous_outranks_user::KIND,
    &f308_anonymous_write_accepted::KIND,
    &f309_stack_trace_leaked::KIND,
    &f310_undocumented_method_works::KIND,
    &f311_declared_auth_not_enforced::KIND,
    &f312_no_reply_in_time::KIND,
    &f920_undeclared_status_code::KIND,
    &f921_undeclared_content_type::KIND,
];
