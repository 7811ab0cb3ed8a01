//! The search: solving, grounding what cores ask for, and minimising one criterion after another.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Encoder, SlotId};
use crate::concretize::Solution;
use crate::concretize::cause::Cause;
use crate::concretize::criteria::Criterion;
use crate::concretize::universe::Universe;
use crate::diagnostic::Result;
use crate::error;
use crate::sat::{Lit, Refutation};
use crate::spec::{Edge, Spec};

enum Attempt {
    Solved,
    /// These assumptions cannot all hold, whatever is still ungrounded.
    Refuted(Vec<Lit>),
    /// The formula has grown.
    Undecided,
}

impl Encoder<'_> {
    /// One call of the engine. The formula must have caught up.
    fn attempt(&mut self, mut assumptions: Vec<Lit>) -> Result<Attempt> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        let frontier = self.frontier();
        assumptions.extend(self.assumed_guards());
        assumptions.extend(frontier.iter().map(|&slot| !self.slots[slot].present));
        let Err(Refutation { core, contradicted }) = self.formula.solve(&assumptions) else {
            return Ok(if self.accept_model(&assumptions) { Attempt::Solved } else { Attempt::Undecided });
        };
        if self.formula.has_given_up() {
            return Err(error!("the search was too long, and was given up").hint("ask for fewer packages at once"));
        }
        let named: FxHashSet<Lit> = core.iter().copied().collect();
        if frontier.iter().any(|&slot| named.contains(&!self.slots[slot].present)) {
            // Slots that the assumptions force in would each be named by a later core.
            let wanted: FxHashSet<Lit> = core.into_iter().chain(contradicted).collect();
            let wanted = frontier.into_iter().filter(|&slot| wanted.contains(&!self.slots[slot].present));
            wanted.collect_vec().into_iter().for_each(|slot| self.ground(slot));
            return Ok(Attempt::Undecided);
        }
        Ok(if self.tie_guards(&named) { Attempt::Undecided } else { Attempt::Refuted(core) })
    }

    /// Nothing if there is a graph under the assumptions, or else a core.
    fn refute(&mut self, assumptions: impl Fn(&Self) -> Vec<Lit>) -> Result<Option<Vec<Lit>>> {
        loop {
            self.catch_up();
            match self.attempt(assumptions(self))? {
                Attempt::Solved => return Ok(None),
                Attempt::Refuted(core) => return Ok(Some(core)),
                Attempt::Undecided => {}
            }
        }
    }

    fn is_possible(&mut self, lit: Lit) -> Result<bool> {
        Ok(self.refute(|_| vec![lit])?.is_none())
    }

    /// For a search whose answer is only a help, and not worth a long wait.
    pub fn with_little_effort(mut self) -> Self {
        self.formula.limit_conflicts(3000);
        self
    }

    /// Leaves only the graphs that build nothing, and pay nothing by the criteria that outrank that.
    pub fn without_builds(mut self) -> Self {
        self.objective.close(&mut self.formula, 0..Criterion::Builds.level() + 1);
        self
    }

    /// Whether there is any graph. The criteria only steer the search to a small one.
    pub fn has_graph(mut self) -> Result<bool> {
        Ok(self.minimise_some(0..Criterion::Builds.level())?.is_some())
    }

    pub fn optimise(mut self) -> Result<Option<Solution>> {
        let [builds, edges] = [Criterion::Builds, Criterion::EdgeCompilers].map(Criterion::level);
        if !self.minimise(0..builds)? {
            return Ok(None);
        }
        self.fix_unavoidable_costs(builds..edges)?;
        self.minimise(builds..edges)?;
        self.close_frontier();
        self.charge_edges();
        self.minimise(edges..Criterion::COUNT)?;
        self.break_ties()?;
        let cost = Criterion::all().map(|criterion| (criterion, self.objective.paid(criterion.level())));
        let cost = cost.filter(|&(_, paid)| paid > 0).collect();
        Ok(Some(Solution { roots: self.decode()?, answered: self.answered_requests(), cost, warnings: self.broken }))
    }

    /// Minimises these levels in order, and tells whether there is any graph.
    fn minimise(&mut self, mut levels: Range<usize>) -> Result<bool> {
        while !levels.is_empty() {
            let Some(settled) = self.minimise_some(levels.clone())? else { return Ok(false) };
            levels.start = settled;
            self.fix_unavoidable_costs(levels.clone())?;
        }
        Ok(true)
    }

    /// Minimises the first levels, as many as do not pull against each other, and gives the next one.
    fn minimise_some(&mut self, mut levels: Range<usize>) -> Result<Option<usize>> {
        loop {
            self.catch_up();
            let terms = self.objective.open_terms(&mut self.formula, levels.clone());
            match self.attempt(terms.into_iter().map(|term| !term).collect())? {
                Attempt::Undecided => {}
                Attempt::Refuted(core) if core.is_empty() => return Ok(None),
                Attempt::Refuted(core) => {
                    let costly = core.into_iter().map(|assumption| !assumption).collect_vec();
                    levels.end = self.objective.relax(&mut self.formula, &costly).err().unwrap_or(levels.end);
                }
                Attempt::Solved => {
                    self.objective.close(&mut self.formula, levels.clone());
                    return Ok(Some(levels.end));
                }
            }
        }
    }

    fn fix_unavoidable_costs(&mut self, levels: Range<usize>) -> Result<()> {
        let terms = self.objective.open_terms(&mut self.formula, levels);
        self.fix_unavoidable(terms)
    }

    /// Fixes those of `lits` that hold in every graph, if a few calls can show it. One by one they would take a
    /// call each. The last model must be a graph, and may be lost.
    fn fix_unavoidable(&mut self, mut lits: Vec<Lit>) -> Result<()> {
        const FEWEST_WORTH_A_CALL: usize = 4;
        const MOST_CALLS: usize = 4;
        for _ in 0..MOST_CALLS {
            lits.retain(|&lit| self.formula.fixed(lit).is_none() && self.formula.holds(lit));
            if lits.len() < FEWEST_WORTH_A_CALL {
                break;
            }
            let avoids_one = self.formula.variable();
            self.formula.rule([avoids_one], lits.iter().map(|&lit| !lit));
            let is_avoidable = self.is_possible(avoids_one)?;
            self.formula.clause([!avoids_one]);
            if !is_avoidable {
                lits.into_iter().for_each(|lit| self.formula.clause([lit]));
                break;
            }
        }
        Ok(())
    }

    /// The last criteria charge each package for the rank of each build tool and compiler that it uses.
    fn charge_edges(&mut self) {
        self.formula.propagate();
        let is_possible = |slot: &SlotId| self.formula.fixed(self.slots[*slot].present) != Some(false);
        let possible = self.grounded.iter().copied().filter(is_possible).collect_vec();
        let tools = possible.iter().filter(|&&slot| !self.slots[slot].version_costs.is_empty());
        for package in tools.map(|&slot| self.slots[slot].package).unique().collect_vec() {
            let is_language = self.packages[package].is_virtual;
            let criterion = if is_language { Criterion::EdgeCompilers } else { Criterion::EdgeVersions };
            let edge = Edge { spec: Spec::named(self.packages[package].name.clone()), direct: true, ..Edge::default() };
            for &parent in &possible {
                if self.package_of(parent).is_virtual {
                    continue;
                }
                for (tool, leads) in self.reach(parent, &edge, None) {
                    let counts = self.formula.and([leads, !self.slots[tool].root]);
                    for cost in self.slots[tool].version_costs.clone() {
                        let cost = cost.provided(&mut self.formula, counts);
                        self.charge(criterion, cost);
                    }
                }
            }
        }
    }

    /// Among graphs of equal cost, takes the one that is best for each package in turn, by name, and then the one
    /// that answers the earliest requests. So of requests for one package that nothing else needs, the first is taken.
    fn break_ties(&mut self) -> Result<()> {
        const MANY: usize = 40;
        let mut unwanted = Vec::new();
        for slot in self.grounded.iter().copied().sorted_by_key(|&slot| (self.name(slot), slot)) {
            let slot = &self.slots[slot];
            let variants_count = match self.universe.requests_are_optional && slot.root != Lit::FALSE {
                true => self.formula.or(slot.incoming.iter().map(|&edge| self.edges[edge].active)),
                false => Lit::TRUE,
            };
            unwanted.extend(slot.extras.iter().map(|&(_, lit)| lit));
            unwanted.extend(slot.versions.0.iter().skip(1).rev().map(|&(_, lit)| lit));
            unwanted.extend(slot.targets.0.iter().skip(1).rev().map(|&(_, lit)| lit));
            unwanted.extend(slot.outgoing.iter().rev().map(|&edge| self.edges[edge].active));
            let values = slot.variants.iter().flat_map(|variant| variant.values.iter().rev());
            unwanted.extend(values.map(|value| self.formula.and([variants_count, value.lit])));
            unwanted.extend(slot.chosen.values().rev());
        }
        unwanted.extend(self.answered.iter().map(|&lit| !lit));
        if self.universe.requests_are_optional {
            // The last model lacks the gates that were just made.
            self.is_possible(Lit::TRUE)?;
        }
        self.formula.propagate();
        unwanted.retain(|&lit| self.formula.fixed(lit).is_none());
        let values = |encoder: &Self| unwanted.iter().map(|&lit| encoder.formula.holds(lit)).collect_vec();
        let mut best = values(self);
        if best.iter().filter(|&&holds| holds).count() > MANY {
            self.fix_unavoidable(unwanted.clone())?;
            self.is_possible(Lit::TRUE)?;
            best = values(self);
        }
        for (index, &lit) in unwanted.iter().enumerate() {
            if best[index] && self.formula.fixed(lit).is_none() && self.is_possible(!lit)? {
                best = values(self);
            }
            self.formula.clause([if best[index] { lit } else { !lit }]);
            self.formula.propagate();
        }
        self.is_possible(Lit::TRUE).map(drop)
    }

    /// A minimal set of causes that rule out every graph. Nothing if there is a graph.
    pub fn causes(mut self, searched: &Universe) -> Result<Option<Vec<Cause>>> {
        const MANY_ROUTES: usize = 60;
        // What the earlier search had to look at will be asked for again.
        let mut slot = 0;
        while slot < self.slots.len() {
            if searched.has_read(&self.name(slot)) {
                self.ground(slot);
            }
            slot += 1;
        }
        let every = |encoder: &Self| encoder.selectors.iter().flat_map(|all| all.values().copied()).collect();
        let Some(core) = self.refute(every)? else { return Ok(None) };
        let causes: FxHashMap<Lit, &Cause> =
            self.selectors.iter().flatten().map(|(cause, &lit)| (lit, cause)).collect();
        let mut core = core.into_iter().sorted().collect_vec();
        // The roundabout routes to a package are told in one line, so no time is spent on making them few.
        let sums_up = core.len() > MANY_ROUTES && core.iter().any(|lit| causes[lit].is_about_reach());
        let is_requested = |name: &str| self.universe.requests.iter().any(|request| request.name() == name);
        let is_route = |lit: &mut Lit| sums_up && causes[lit].statement().is_some_and(|s| !is_requested(&s.package));
        let mut needed = core.extract_if(.., is_route).collect_vec();
        // Causes are dropped from the last, which is the farthest from the request.
        while let Some(lit) = core.pop() {
            // The core holds whatever is ungrounded, so the formula need not grow any more.
            match self.formula.solve(&[core.as_slice(), &needed].concat()) {
                Err(smaller) if !self.formula.has_given_up() => core.retain(|kept| smaller.core.contains(kept)),
                _ => needed.push(lit),
            }
        }
        let selectors = self.selectors.into_iter().flatten();
        Ok(Some(selectors.filter(|(_, lit)| needed.contains(lit)).map(|(cause, _)| cause).collect()))
    }
}
