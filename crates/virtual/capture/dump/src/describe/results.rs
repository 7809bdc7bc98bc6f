//! How a command ended, now and when it was recorded.

use std::hash::Hasher;

use russet_capture::{Command, Page};
use russet_replay::Outcome;
use rustc_hash::FxHasher;

use super::counted;
use crate::Error;
use crate::tree::{Node, Role};

/// Puts alerts first in the command's node and, with `details`, the recorded results last.
pub fn add_results(
    node: &mut Node,
    command: &Command,
    outcome: &Outcome,
    details: bool,
) -> Result<(), Error> {
    let alert =
        |name, summary: &dyn ToString| Node::new(Role::Alert, name).summarised(summary.to_string());
    let mut alerts = Vec::new();
    let is_blamed = node.children.iter().any(|child| child.role == Role::Alert);
    match (&outcome.fault, &command.fault) {
        (Some(fault), _) if !is_blamed => alerts.push(alert("fault", fault)),
        (Some(_), _) => {}
        (None, Some(recorded)) => alerts.push(alert("fault in the recording only", recorded)),
        (None, None) => {
            let differences = outcome.differences(command)?;
            alerts.extend(differences.first().map(|first| {
                let places = counted(differences.len(), "place");
                let summary = format!(
                    "this run and the recording differ in {places}, the first at {}",
                    first.va
                );
                alert("difference", &summary)
            }));
        }
    }
    alerts.extend(
        outcome
            .warnings
            .iter()
            .map(|warning| alert("warning", warning)),
    );
    node.children.splice(..0, alerts);
    if details {
        let mut hasher = FxHasher::default();
        for write in &command.results {
            hasher.write(&Page::bytes(write.page.as_ref())?);
        }
        let results = Node::new(Role::Line, "recorded results")
            .with_field("changed_pages", command.results.len())
            .with_field("checksum", format_args!("{:#018x}", hasher.finish()));
        node.children.push(results);
    }
    Ok(())
}
