//! The doctor's answer, as text and as JSON.

use std::fmt;

use serde_json::{Value, json};

use super::Cause;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    Possible,
    Likely,
    Certain,
}

impl Confidence {
    fn name(self) -> &'static str {
        match self {
            Self::Possible => "possible",
            Self::Likely => "likely",
            Self::Certain => "certain",
        }
    }
}

/// A redacted quotation, and what its numbers mean.
#[derive(Clone, Debug)]
pub struct Evidence {
    pub source: String,
    pub line: Option<usize>,
    pub text: String,
    pub meaning: Option<String>,
}

#[derive(Debug)]
pub struct Finding {
    pub cause: Cause,
    pub confidence: Confidence,
    pub evidence: Vec<Evidence>,
    pub notes: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Report {
    /// The first cause comes first.
    pub findings: Vec<Finding>,
    /// What was read but is no finding, and what the doctor does not know.
    pub notes: Vec<String>,
}

impl Report {
    pub fn to_json(&self) -> Value {
        let quote = |e: &Evidence| json!({"source": e.source, "line": e.line, "text": e.text, "meaning": e.meaning});
        let finding = |finding: &Finding| {
            json!({
                "cause": finding.cause.name(),
                "confidence": finding.confidence.name(),
                "summary": finding.cause.summary(),
                "evidence": finding.evidence.iter().map(quote).collect::<Value>(),
                "notes": finding.notes,
                "remedy": finding.cause.remedy(),
            })
        };
        json!({"findings": self.findings.iter().map(finding).collect::<Value>(), "notes": self.notes})
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.findings.is_empty() {
            writeln!(
                f,
                "No finding: nothing here matches a failure that the doctor knows."
            )?;
        }
        for (index, finding) in self.findings.iter().enumerate() {
            let heading = if index == 0 { "First cause" } else { "\nAlso" };
            writeln!(
                f,
                "{heading}: {} ({})",
                finding.cause.name(),
                finding.confidence.name()
            )?;
            writeln!(f, "  {}\n  Evidence:", finding.cause.summary())?;
            for evidence in &finding.evidence {
                let line = evidence
                    .line
                    .map(|line| format!(":{line}"))
                    .unwrap_or_default();
                writeln!(f, "    {}{line}: {}", evidence.source, evidence.text)?;
                if let Some(meaning) = &evidence.meaning {
                    writeln!(f, "      = {meaning}")?;
                }
            }
            for note in &finding.notes {
                writeln!(f, "  Note: {note}")?;
            }
            writeln!(f, "  Remedy: {}", finding.cause.remedy())?;
        }
        self.notes
            .iter()
            .try_for_each(|note| writeln!(f, "Note: {note}"))
    }
}
