//! One suite's results on disk, so that a run can stop and go on.
//!
//! Each round has a numbered folder, and counts once its record is there. A later result of a case
//! replaces an earlier one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;
use tempfile::NamedTempFile;

const RECORD: &str = "round-v1.json";
/// `deqp-runner` also forgives a case that fails only sometimes. We do not.
const SETTLED: [&str; 4] = ["Pass", "Skip", "Warn", "ExpectedFail"];
const NOT_RUN: &str = "not run";

/// One run of `deqp-runner`.
#[derive(Default)]
pub struct Round {
    results: BTreeMap<String, String>,
    counts: BTreeMap<String, u64>,
}

impl Round {
    /// From the runner's `results.csv` and the statistics of `russet run`.
    pub fn new(csv: &str, statistics: &Value) -> Self {
        let result = |line: &str| {
            let mut fields = line.split(',').map(str::to_owned);
            fields.next().zip(fields.next())
        };
        let statistics = statistics.as_object().into_iter().flatten();
        Self {
            results: csv.lines().filter_map(result).collect(),
            counts: statistics
                .filter(|(name, _)| *name != "version")
                .filter_map(|(name, count)| Some((name.clone(), count.as_u64()?)))
                .collect(),
        }
    }

    pub fn surprises(&self) -> impl Iterator<Item = (&String, &String)> {
        let results = self.results.iter();
        results.filter(|(_, result)| !SETTLED.contains(&result.as_str()))
    }
}

pub struct Ledger {
    folder: PathBuf,
    rounds: usize,
    total: Round,
}

impl Ledger {
    /// Forgets the rounds that `folder` holds.
    pub fn create(folder: &Path) -> Result<Self> {
        for round in 0..Self::open(folder)?.rounds {
            fs::remove_dir_all(round_folder(folder, round))?;
        }
        Self::open(folder)
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let mut ledger = Self {
            folder: folder.to_owned(),
            rounds: 0,
            total: Round::default(),
        };
        while let Ok(bytes) = fs::read(ledger.next_folder().join(RECORD)) {
            let (results, counts) = serde_json::from_slice(&bytes)
                .with_context(|| format!("{} is damaged", ledger.next_folder().display()))?;
            ledger.merge(Round { results, counts });
        }
        Ok(ledger)
    }

    pub fn next_folder(&self) -> PathBuf {
        round_folder(&self.folder, self.rounds)
    }

    /// Saves a round, and rewrites `failures.csv` in the form of a baseline.
    pub fn add(&mut self, round: Round) -> Result<()> {
        let record = serde_json::to_vec(&(&round.results, &round.counts))?;
        replace(&self.next_folder(), RECORD, &record)?;
        self.merge(round);
        let line = |(case, result): (&String, &String)| format!("{case},{result}\n");
        let failures: String = self.total.surprises().map(line).collect();
        replace(&self.folder, "failures.csv", failures.as_bytes())
    }

    fn merge(&mut self, round: Round) {
        self.rounds += 1;
        self.total.results.extend(round.results);
        for (name, count) in round.counts {
            *self.total.counts.entry(name).or_default() += count;
        }
    }

    fn result(&self, case: &str) -> &str {
        self.total.results.get(case).map_or(NOT_RUN, String::as_str)
    }

    /// Those of `cases` that failed or have not run.
    pub fn unsettled<'a>(&self, cases: &[&'a str]) -> Vec<&'a str> {
        let unsettled = |case: &&str| !SETTLED.contains(&self.result(case));
        cases.iter().copied().filter(unsettled).collect()
    }

    pub fn gpu_worked(&self) -> bool {
        self.total.counts.get("instructions") > Some(&0)
    }

    /// Counts each result in each group, such as `dEQP-GLES3.functional.texture`.
    pub fn summary(&self, cases: &[&str]) -> String {
        let mut groups: BTreeMap<String, BTreeMap<&str, u64>> = BTreeMap::new();
        for case in cases {
            let group = case.split('.').take(3).collect::<Vec<_>>().join(".");
            for group in [group, "total".into()] {
                let counts = groups.entry(group).or_default();
                *counts.entry(self.result(case)).or_default() += 1;
            }
        }
        let rows = groups.iter().map(|(group, counts)| row(group, counts));
        rows.chain([row("the GPU, over all rounds", &self.total.counts)])
            .collect()
    }
}

fn row(title: &str, counts: &BTreeMap<impl std::fmt::Display, u64>) -> String {
    let counts = counts.iter().map(|(name, count)| format!("{count} {name}"));
    format!("{title:<56} {}\n", Vec::from_iter(counts).join(", "))
}

fn round_folder(folder: &Path, round: usize) -> PathBuf {
    folder.join(format!("round-{round}"))
}

fn replace(folder: &Path, name: &str, bytes: &[u8]) -> Result<()> {
    fs::create_dir_all(folder)?;
    let draft = NamedTempFile::new_in(folder)?;
    fs::write(&draft, bytes)?;
    draft.persist(folder.join(name))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const CASES: [&str; 4] = ["s.f.a.1", "s.f.a.2", "s.f.b.1", "s.f.b.2"];

    #[test]
    fn a_resumed_run_repeats_only_what_failed_or_never_ran() {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let add = |csv| {
            let round = Round::new(
                csv,
                &json!({ "version": 1, "gpu": "m4", "instructions": 5 }),
            );
            Ledger::open(folder).unwrap().add(round).unwrap();
            Ledger::open(folder).unwrap()
        };
        let ledger = add("s.f.a.1,Pass,0.1\ns.f.a.2,Flake,0.1\ns.f.b.1,Crash,0\n");
        assert_eq!(ledger.unsettled(&CASES), CASES[1..]);

        let ledger = add("s.f.a.2,Pass,0.1\n");
        assert_eq!(ledger.unsettled(&CASES), CASES[2..]);
        let failures = fs::read_to_string(folder.join("failures.csv")).unwrap();
        assert_eq!(failures, "s.f.b.1,Crash\n");
        let summary = ledger.summary(&CASES);
        assert!(summary.contains(" 1 Crash, 2 Pass, 1 not run\n"));
        assert!(summary.ends_with(" 10 instructions\n"));

        assert_eq!(Ledger::create(folder).unwrap().unsettled(&CASES), CASES);
    }
}
