//! What all the elements of a list are like, by which an element is judged that has no earlier self.

use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::text::json::type_name;

#[derive(Default)]
pub(super) struct ElementTypes<'v> {
    types: Vec<&'static str>,
    /// How many values, and how many of them were objects.
    count: usize,
    objects: usize,
    members: FxHashMap<&'v str, Self>,
    items: Option<Box<Self>>,
}

impl<'v> ElementTypes<'v> {
    pub fn of(values: impl Iterator<Item = &'v Value>) -> Self {
        let mut usual = Self::default();
        for value in values {
            usual.add(value);
        }
        usual
    }

    fn add(&mut self, value: &'v Value) {
        if !self.has_type_of(value) {
            self.types.push(type_name(value));
        }
        self.count += 1;
        self.objects += usize::from(value.is_object());
        for item in value.as_array().into_iter().flatten() {
            self.items.get_or_insert_default().add(item);
        }
        for (name, member) in value.as_object().into_iter().flatten() {
            self.members.entry(name).or_default().add(member);
        }
    }

    pub fn has_type_of(&self, value: &Value) -> bool {
        self.types.contains(&type_name(value))
    }

    /// Whether no value has told what type belongs here.
    pub fn is_only_null(&self) -> bool {
        self.types.iter().all(|name| *name == "null")
    }

    pub fn always_has(&self, name: &str) -> bool {
        self.member(name).is_some_and(|member| member.count == self.objects)
    }

    pub fn member(&self, name: &str) -> Option<&Self> {
        self.members.get(name)
    }

    pub fn item(&self) -> Option<&Self> {
        self.items.as_deref()
    }
}
