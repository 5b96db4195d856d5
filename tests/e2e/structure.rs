//! The shape of the code: imports point one way, and no type is spread over many files.

use std::collections::{BTreeMap, BTreeSet};

use syn::visit::{self, Visit};

use crate::support::{repository, tree};

type Path = Vec<String>;

/// What one file names, outside its tests.
#[derive(Default)]
struct Names {
    /// Each with whether it is only passed on, by `pub use`.
    imports: Vec<(Path, bool)>,
    paths: Vec<Path>,
    types_with_methods: BTreeSet<String>,
}

impl Names {
    fn import(&mut self, tree: &syn::UseTree, mut path: Path, is_passed_on: bool) {
        match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.to_string());
                self.import(&step.tree, path, is_passed_on);
            }
            syn::UseTree::Group(group) => {
                for item in &group.items {
                    self.import(item, path.clone(), is_passed_on);
                }
            }
            syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                path.extend((ident != "self").then(|| ident.to_string()));
                self.imports.push((path, is_passed_on));
            }
            syn::UseTree::Glob(_) => {}
        }
    }
}

impl Visit<'_> for Names {
    fn visit_item_mod(&mut self, _tests: &syn::ItemMod) {}

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&item.tree, vec![], !matches!(item.vis, syn::Visibility::Inherited));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let (None, syn::Type::Path(own)) = (&item.trait_, &*item.self_ty) {
            self.types_with_methods.extend(own.path.segments.last().map(|name| name.ident.to_string()));
        }
        visit::visit_item_impl(self, item);
    }
}

/// The files of a crate, by their module's path.
struct Crate(BTreeMap<Path, Names>);

impl Crate {
    fn read(name: &str) -> Self {
        let mut files = BTreeMap::new();
        for (file, text) in tree(&repository().join(name).join("src")) {
            let Some(stem) = file.strip_suffix(".rs").filter(|stem| !stem.ends_with("_tests")) else { continue };
            let module = stem.split('/').filter(|step| !["mod", "lib", "main"].contains(step));
            let mut names = Names::default();
            names.visit_file(&syn::parse_file(&text).unwrap());
            files.insert(module.map(str::to_owned).collect(), names);
        }
        Self(files)
    }

    /// The file that defines what a path in a module means. Nothing, for another crate's name or a module itself.
    fn definition(&self, module: &[String], path: &[String]) -> Option<Path> {
        let (first, rest) = path.split_first()?;
        let child = [module, std::slice::from_ref(first)].concat();
        match first.as_str() {
            "crate" => self.definition(&[], rest),
            "super" => self.definition(module.split_last()?.1, rest),
            _ if !rest.is_empty() && self.0.contains_key(&child) => self.definition(&child, rest),
            _ => {
                match self.0[module].imports.iter().find(|(import, _)| import.len() > 1 && import.last() == Some(first))
                {
                    Some((import, _)) if import[0] != *first => self.definition(module, &[import, rest].concat()),
                    _ => (!self.0.contains_key(&child)).then(|| module.to_vec()),
                }
            }
        }
    }

    fn used_by(&self, module: &Path) -> BTreeSet<Path> {
        let names = &self.0[module];
        let imports = names.imports.iter().filter(|(_, is_passed_on)| !is_passed_on).map(|(path, _)| path);
        imports
            .chain(&names.paths)
            .filter_map(|path| self.definition(module, path))
            .filter(|file| file != module)
            .collect()
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    for name in ["sendra-core", "sendra-cli"] {
        let code = Crate::read(name);
        let mut left: BTreeMap<_, _> = code.0.keys().map(|module| (module.clone(), code.used_by(module))).collect();
        assert!(left.values().map(BTreeSet::len).sum::<usize>() > left.len(), "the imports were not understood");
        // A file that uses none of the others, or that none of them uses, is in no circle.
        while let Some(free) = left
            .iter()
            .find(|(own, used)| {
                !used.iter().any(|file| left.contains_key(file)) || !left.values().any(|used| used.contains(*own))
            })
            .map(|(own, _)| own.clone())
        {
            left.remove(&free);
        }
        assert_eq!(left.keys().map(|module| module.join("/")).collect::<Vec<_>>(), [""; 0], "{name}");
    }
}

#[test]
fn no_type_has_methods_in_more_than_four_files() {
    let (code, mut files) = (Crate::read("sendra-core"), BTreeMap::<_, usize>::new());
    for (module, names) in &code.0 {
        for name in &names.types_with_methods {
            *files.entry((name, code.definition(module, std::slice::from_ref(name)))).or_default() += 1;
        }
    }
    assert!(files.values().any(|count| *count > 1), "the types were not understood");
    files.retain(|_, count| *count > 4);
    assert!(files.is_empty(), "{files:?}");
}
