//! Runs a list of checks in a worker. A check that crashes or hangs becomes a finding like any other.
//!
//! All checks share one worker, because on macOS each process may leak a protection domain.

use std::io::Write;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::Setup;
use crate::worker::{self, Ending, HANG_ADVICE, Worker};

const MAX_WORKERS: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
pub struct Finding {
    pub check: String,
    pub subject: String,
    pub ok: bool,
    pub detail: String,
}

#[derive(Serialize, Deserialize)]
enum Line {
    Began(Finding),
    Working,
    Ended(Finding),
}

/// Renews the deadline of a long check.
pub fn report_progress() {
    worker::report(&Line::Working);
}

pub struct Checklist {
    /// The checks that an earlier worker began.
    to_skip: usize,
}

impl Checklist {
    /// Makes one check, and tells whether those that depend on it are worth making.
    pub fn check(
        &mut self,
        check: &str,
        subject: &str,
        test: impl FnOnce() -> Result<String>,
    ) -> bool {
        if let Some(fewer) = self.to_skip.checked_sub(1) {
            self.to_skip = fewer;
            return true;
        }
        let finding = Finding {
            check: check.into(),
            subject: subject.into(),
            ok: false,
            detail: String::new(),
        };
        worker::report(&Line::Began(finding.clone()));
        let outcome = test();
        let ok = outcome.is_ok();
        worker::report(&Line::Ended(Finding {
            ok,
            detail: outcome.unwrap_or_else(|error| format!("{error:#}")),
            ..finding
        }));
        ok
    }
}

pub struct Plan {
    /// Whether to go on in a new worker after a crash.
    pub resumes: bool,
    /// Whether the findings amount to success.
    pub verdict: fn(&[Finding]) -> bool,
}

/// Prints the findings of `checks`, and gives the verdict.
pub fn run(setup: &Setup, plan: &Plan, checks: impl FnOnce(&mut Checklist)) -> Result<bool> {
    if let Some(to_skip) = worker::task() {
        checks(&mut Checklist { to_skip });
        return Ok(true);
    }
    let (mut findings, mut out) = (Vec::new(), std::io::stdout().lock());
    for _ in 0..if plan.resumes { MAX_WORKERS } else { 1 } {
        if !matches!(follow(setup, &mut findings)?, Ending::Crashed(_)) {
            break;
        }
    }
    let ok = (plan.verdict)(&findings);
    if setup.json {
        writeln!(
            out,
            "{:#}",
            serde_json::json!({ "link": setup.config.link.to_string(), "ok": ok, "findings": findings })
        )?;
        return Ok(ok);
    }
    let width = findings
        .iter()
        .map(|finding| finding.subject.len())
        .max()
        .unwrap_or(0);
    for Finding {
        check,
        subject,
        ok,
        detail,
    } in &findings
    {
        writeln!(
            out,
            "{:<5} {check:<13} {subject:<width$}  {detail}",
            if *ok { "ok" } else { "FAILS" }
        )?;
    }
    Ok(ok)
}

fn follow(setup: &Setup, findings: &mut Vec<Finding>) -> Result<Ending> {
    let mut worker = Worker::start(&findings.len())?;
    let between_checks = Finding {
        check: "worker".into(),
        subject: setup.config.link.to_string(),
        ok: false,
        detail: String::new(),
    };
    let mut current = None;
    let ending = loop {
        match worker.next(setup.patience()) {
            Ok(Line::Began(finding)) => current = Some(finding),
            Ok(Line::Working) => {}
            Ok(Line::Ended(finding)) => {
                findings.push(finding);
                current = None;
            }
            Err(ending) => break ending,
        }
    };
    let detail = match &ending {
        Ending::Finished => return Ok(ending),
        Ending::Crashed(how) => format!("the check {how}"),
        Ending::Silent => format!("no answer in {:.1?}: {HANG_ADVICE}", setup.patience()),
    };
    findings.push(Finding {
        detail,
        ..current.unwrap_or(between_checks)
    });
    Ok(ending)
}
