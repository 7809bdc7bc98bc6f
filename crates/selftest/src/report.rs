//! The report. It names no user, host, path, serial number or time.

use std::collections::BTreeSet;
use std::fmt;

use russet_isa::apple9::Apple9;
use russet_isa::{Arch, Evidence, FormName, Named};

use crate::bench::PATIENCE_S;
use crate::{Ending, Outcome};

#[derive(Clone, Debug)]
pub struct Report {
    pub gpu: String,
    pub outcomes: Vec<Outcome>,
    /// Unless set, the GPU stopped answering before the last step.
    pub is_complete: bool,
}

/// Every form that `Instruction::encode` can choose, which is the compiler's only way to bytes.
fn usable_forms() -> BTreeSet<FormName> {
    let forms = Apple9::table().forms();
    forms
        .filter(|form| form.evidence >= Evidence::Captured)
        .collect()
}

impl Report {
    pub fn passes(&self) -> bool {
        self.is_complete && self.outcomes.iter().all(Outcome::passes)
    }

    /// The forms open to the compiler that no step has run.
    pub fn untested_forms(&self) -> Vec<FormName> {
        let mut forms = usable_forms();
        forms.retain(|form| self.steps_with(&form.to_string()).next().is_none());
        Vec::from_iter(forms)
    }

    fn steps_with(&self, form: &str) -> impl Iterator<Item = &Outcome> {
        self.outcomes
            .iter()
            .filter(move |outcome| outcome.forms.contains(form))
    }

    fn is_confirmed(&self, form: &str) -> bool {
        self.steps_with(form).any(Outcome::passes)
    }

    fn write_step(&self, f: &mut fmt::Formatter<'_>, outcome: &Outcome) -> fmt::Result {
        write!(f, "\n{}: ", outcome.step)?;
        let (different, close) = (outcome.different_words, outcome.close_words);
        match &outcome.ending {
            Ending::Ran if different == 0 => writeln!(f, "passes; close words: {close}"),
            Ending::Ran if close == 0 => writeln!(f, "DIFFERS; different words: {different}"),
            Ending::Ran => writeln!(
                f,
                "DIFFERS; different words: {different}, close words: {close}"
            ),
            Ending::Begun => writeln!(f, "THE MACHINE STOPPED while the GPU had this step"),
            Ending::Faulted(cause) => writeln!(f, "FAULTS: {cause}"),
            Ending::Hung => writeln!(f, "HANGS: no answer in {PATIENCE_S} s"),
            Ending::Refused(cause) => writeln!(f, "NOT RUN, since the model refuses it: {cause}"),
        }?;
        let suspects = outcome.forms.iter().filter(|form| !self.is_confirmed(form));
        let suspects: Vec<_> = suspects.map(String::as_str).collect();
        if !suspects.is_empty() {
            writeln!(
                f,
                "  forms that no passing step has: {}",
                suspects.join(" ")
            )?;
        }
        outcome
            .listed
            .iter()
            .try_for_each(|line| writeln!(f, "  {line}"))?;
        match (different + close).saturating_sub(outcome.listed.len()) {
            0 => Ok(()),
            more => writeln!(f, "  and {more} more"),
        }
    }

    fn write_forms(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (forms, untested) = (usable_forms(), self.untested_forms());
        let confirmed = forms
            .iter()
            .filter(|form| self.is_confirmed(&form.to_string()));
        writeln!(
            f,
            "\nInstruction forms: {} of {} have run, and {} are in a step that passes.",
            forms.len() - untested.len(),
            forms.len(),
            confirmed.count()
        )?;
        let Some(weakest) = forms.first().map(|form| form.evidence) else {
            return Ok(());
        };
        writeln!(f, "These have the weakest evidence, `{}`:", weakest.name())?;
        for form in forms.iter().filter(|form| form.evidence == weakest) {
            let name = form.to_string();
            match self
                .steps_with(&name)
                .min_by_key(|outcome| !outcome.passes())
            {
                Some(outcome) if outcome.passes() => {
                    writeln!(f, "  {name:24}passes in {}", outcome.step)
                }
                Some(outcome) => writeln!(f, "  {name:24}FAILS in {}", outcome.step),
                None => writeln!(f, "  {name:24}has not run"),
            }?;
        }
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passing = self.outcomes.iter().filter(|outcome| outcome.passes());
        writeln!(
            f,
            "Russet self-test report 1, from version {}",
            env!("CARGO_PKG_VERSION")
        )?;
        writeln!(f, "GPU: {}", self.gpu)?;
        let verdict = if self.passes() { "PASS" } else { "FAIL" };
        writeln!(
            f,
            "Result: {verdict}; {} of {} steps pass",
            passing.count(),
            self.outcomes.len()
        )?;
        if !self.is_complete {
            writeln!(
                f,
                "The GPU no longer answers. Reboot and run the same command to go on."
            )?;
        }
        let is_notable = |outcome: &&Outcome| !outcome.passes() || outcome.close_words > 0;
        let mut notable: Vec<_> = self.outcomes.iter().filter(is_notable).collect();
        notable.sort_by_key(|outcome| outcome.passes());
        notable
            .into_iter()
            .try_for_each(|outcome| self.write_step(f, outcome))?;
        self.write_forms(f)
    }
}
