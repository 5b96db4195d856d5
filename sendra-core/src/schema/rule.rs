//! The keywords that a value can keep or break.

/// One keyword of a schema, or one entry of a keyword that lists several.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is named after its keyword")]
pub enum Rule {
    /// The schema `false`.
    Never,
    Type,
    Boolean(bool),
    Enum,
    EnumValue(u32),
    Const,
    Minimum,
    ExclusiveMinimum,
    Maximum,
    ExclusiveMaximum,
    MultipleOf,
    MinLength,
    MaxLength,
    Pattern,
    Format,
    MinItems,
    MaxItems,
    UniqueItems,
    Contains,
    AdditionalItems,
    /// A declared property is present.
    Property(u32),
    Required(u32),
    DependentRequired(u32),
    MinProperties,
    MaxProperties,
    AdditionalProperties,
    PropertyNames,
    AnyOf,
    OneOf,
    Not,
}
