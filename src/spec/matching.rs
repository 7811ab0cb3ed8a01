//! Whether a spec, or a solved package, satisfies a constraint.

use super::{DepTypes, Edge, Link, Name, Node, Spec, Variant};
use crate::arch::targets_satisfy;

impl Variant {
    /// Whether a variant that has exactly `values` satisfies this one.
    pub fn accepts(&self, values: &[Name]) -> bool {
        self.values.iter().all(|wanted| values.contains(wanted)) && (!self.exact || values.len() == self.values.len())
    }

    fn satisfies(&self, wanted: &Variant) -> bool {
        wanted.accepts(&self.values) && (self.exact || !wanted.exact)
    }
}

impl Edge {
    fn accepts(&self, types: DepTypes, virtuals: &[Name]) -> bool {
        types.contains(self.types) && self.virtuals.iter().all(|name| virtuals.contains(name))
    }
}

impl Spec {
    /// Whether everything that this spec allows is allowed by `other`.
    pub fn satisfies(&self, other: &Spec) -> bool {
        let implies = |mine: &Option<Name>, theirs: &Option<Name>, test: fn(&str, &str) -> bool| {
            theirs.as_ref().is_none_or(|theirs| mine.as_ref().is_some_and(|mine| test(mine, theirs)))
        };
        let same = |a: &str, b: &str| a == b;
        implies(&self.name, &other.name, same)
            && implies(&self.namespace, &other.namespace, same)
            && implies(&self.platform, &other.platform, same)
            && implies(&self.os, &other.os, same)
            && implies(&self.target, &other.target, targets_satisfy)
            && implies(&self.hash, &other.hash, |a, b| a.starts_with(b))
            && self.versions.satisfies(&other.versions)
            && other.variants.iter().all(|wanted| self.satisfies_variant(wanted))
            && other
                .flags
                .iter()
                .all(|theirs| self.flags.iter().any(|f| f.kind == theirs.kind && f.word == theirs.word))
            && other.edges.iter().all(|wanted| self.satisfies_edge(wanted))
    }

    fn satisfies_variant(&self, wanted: &Variant) -> bool {
        if wanted.propagate {
            self.flatten().iter().filter_map(|spec| spec.variant(&wanted.name)).all(|mine| mine.satisfies(wanted))
        } else {
            // A propagated variant leaves open whether this package has it at all.
            self.variant(&wanted.name).is_some_and(|mine| !mine.propagate && mine.satisfies(wanted))
        }
    }

    fn satisfies_edge(&self, wanted: &Edge) -> bool {
        let matches = |mine: &Edge| {
            let applies = mine.when.as_ref().is_none_or(|when| wanted.when.as_ref().is_some_and(|w| w.satisfies(when)));
            let provides = wanted.spec.is_bare() && mine.virtuals.iter().any(|name| name == wanted.spec.name());
            applies
                && (mine.direct || !wanted.direct)
                && wanted.accepts(mine.types, &mine.virtuals)
                && (provides || mine.spec.satisfies(&wanted.spec))
        };
        wanted.when.as_ref().is_some_and(|when| !self.intersects(when)) || self.edges.iter().any(matches)
    }
}

impl Node {
    /// Whether this package satisfies `spec`. `^x` finds a direct dependency or one needed at run time.
    pub fn satisfies(&self, spec: &Spec) -> bool {
        if let Some(name) = spec.name.as_ref().filter(|name| **name != self.name) {
            // The version is the virtual package's, and the rest is asked of its provider.
            return self.provides.get(name).is_some_and(|versions| versions.intersects(&spec.versions))
                && self.satisfies(&Spec { name: None, versions: Default::default(), ..spec.clone() });
        }
        let is = |wanted: &Option<Name>, actual: &Name| wanted.as_ref().is_none_or(|wanted| wanted == actual);
        spec.versions.contains(&self.version)
            && is(&spec.namespace, &self.namespace)
            && is(&spec.platform, &self.arch.platform)
            && is(&spec.os, &self.arch.os)
            && spec.target.as_ref().is_none_or(|wanted| targets_satisfy(&self.arch.target, wanted))
            && spec.hash.as_ref().is_none_or(|start| self.hash.starts_with(start.as_str()))
            && spec.variants.iter().all(|wanted| self.satisfies_variant(wanted))
            && spec.flags.iter().all(|flag| self.flags.get(&flag.kind).is_some_and(|words| words.contains(&flag.word)))
            && spec.edges.iter().all(|wanted| self.satisfies_edge(wanted))
    }

    fn satisfies_variant(&self, wanted: &Variant) -> bool {
        let verdict = |node: &Node| node.variants.get(&wanted.name).map(|setting| wanted.accepts(setting.values()));
        if wanted.name == "patches" {
            wanted.values.iter().all(|start| self.patches.iter().any(|digest| digest.starts_with(start.as_str())))
        } else if wanted.propagate {
            let below = self.links_below(DepTypes::LINK_RUN);
            below.iter().map(|link| &*link.node).chain([self]).filter_map(verdict).all(|accepted| accepted)
        } else {
            verdict(self) == Some(true)
        }
    }

    fn satisfies_edge(&self, wanted: &Edge) -> bool {
        let matches = |link: &Link| {
            wanted.accepts(link.types, &link.virtuals)
                && wanted.spec.name.as_ref().is_none_or(|name| link.is_named(name))
                && link.node.satisfies(&wanted.spec)
        };
        wanted.when.as_ref().is_some_and(|when| !self.satisfies(when))
            || self.links.iter().any(matches)
            || !wanted.direct && self.links_below(DepTypes::LINK_RUN).into_iter().any(matches)
    }
}
